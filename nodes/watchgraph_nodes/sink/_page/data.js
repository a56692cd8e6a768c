// What the page's scripts share. They are joined into one module, in the order that report.html lists.
// A time is in seconds along a lane: the camera's clock read as UTC, or else the time in the recording.

const $ = (id) => document.getElementById(id);
const { events, lanes } = JSON.parse($("data").textContent);
const filters = $("filters").elements;
const state = { shown: events, event: null, lane: null, time: null };

for (const lane of lanes) {
  lane.events = [];
  lane.files = lane.files.map(([start, end, zero, name, source]) => ({ start, end, zero, name, source }));
  const spans = [...lane.files.map((file) => [file.start, file.end]), ...lane.unread];
  lane.start = spans.reduce((least, span) => Math.min(least, span[0]), Infinity);
  lane.end = spans.reduce((most, span) => Math.max(most, span[1]), lane.start + 0.1);
}
const clockLanes = lanes.filter((lane) => lane.clock);
const clockStart = clockLanes.reduce((least, lane) => Math.min(least, lane.start), Infinity);
const clockEnd = clockLanes.reduce((most, lane) => Math.max(most, lane.end), -Infinity);
events.forEach((event, rank) => {
  event.item = $("list").children[rank];
  event.card = event.item.firstElementChild;
  event.lane = lanes[event.lane];
  event.lane.events.push(event);
});

const TERM_INKS = ["#3b82f6", "#e8930c", "#a855f7", "#65a30d", "#ec4899", "#06b6d4", "#a8744f", "#7c83db"];
const termNames = new Set(lanes.flatMap((lane) => lane.series.slice(1).map(([name]) => name)));
const inkedTerms = [
  ...new Set([...termNames, ...events.flatMap((event) => event.shares.map(([name]) => name))]),
];
const termInk = (name) => TERM_INKS[inkedTerms.indexOf(name) % TERM_INKS.length];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function key(text, ink, tag = "span") {
  return make(tag, { className: "key", style: `--key: ${ink}` }, text);
}

const isoText = (time) => new Date(time * 1000).toISOString().slice(0, 19);

function offsetText(time) {
  const whole = Math.floor(Math.max(0, time) + 1e-6);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return whole < 3600
    ? `${Math.floor(whole / 60)}:${two(whole)}`
    : `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

const timeText = (lane, time) => (lane.clock ? isoText(time).replace("T", " ") : offsetText(time));
const fileAt = (lane, time) => lane.files.findLast((file) => file.start - 0.001 <= time && time <= file.end);
const within = (spans, time) => spans.some(([start, end]) => start <= time && time <= end);
const timeInputs = (lane) =>
  lane.clock ? [filters.clockFrom, filters.clockTo] : [filters.offsetFrom, filters.offsetTo];

// The stretch that the time filter leaves of a lane. It is the timeline's zoom as well.
function chosenTimes(lane) {
  const seconds = (text) =>
    lane.clock
      ? Date.parse(`${text}Z`) / 1000
      : text.split(":").reduce((sum, part) => sum * 60 + parseFloat(part), 0);
  const [from, to] = timeInputs(lane).map(({ value, defaultValue, validity }) => {
    if (!value || !validity.valid || seconds(value) === seconds(defaultValue)) return null;
    return seconds(value);
  });
  return [from ?? -Infinity, to ?? Infinity];
}
