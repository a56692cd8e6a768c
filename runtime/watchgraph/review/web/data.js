// What the page's scripts share. They are joined into one module, in the order that report.html lists.
// A time is in seconds along a lane: the camera's clock read as UTC, or else the time in the file.

const $ = (id) => document.getElementById(id);
const served = document.body.classList.contains("served");
const filters = $("filters").elements;
const state = {
  shown: [], // The events and near misses that pass the filters, in the list's order.
  event: null, // The one in the player.
  visited: null, // The one from which J and K go on.
  move: null, // The movement from which M goes on.
  lane: null,
  time: null, // The cursor, on that lane.
};
let events, lanes, version, unplaced, termNames, inkedTerms, clockStart, clockEnd;

const announce = (what) => dispatchEvent(new Event(what));
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function loadData() {
  ({ events, lanes, version, unplaced } = JSON.parse($("data").textContent));
  for (const lane of lanes) {
    lane.events = [];
    lane.files = lane.files.map(([start, end, zero, name, source, shape]) => {
      return { start, end, zero, name, source, shape: lane.shapes[shape], lane };
    });
    lane.holes = lane.holes.map(([start, end, state, file, cause]) => ({ start, end, state, file, cause }));
    const spans = [...lane.files, ...lane.holes];
    lane.start = least(spans.map(({ start }) => start));
    lane.end = Math.max(most(spans.map(({ end }) => end)), lane.start + 0.1);
  }
  const clockLanes = lanes.filter((lane) => lane.clock);
  clockStart = least(clockLanes.map((lane) => lane.start));
  clockEnd = most(clockLanes.map((lane) => lane.end));
  const items = [...$("list").children, ...$("near").children];
  events.forEach((event, rank) => {
    event.item = items[rank];
    event.card = event.item.firstElementChild;
    event.lane = lanes[event.lane];
    event.lane.events.push(event);
  });
  termNames = new Set(lanes.flatMap((lane) => lane.series.slice(1).map(([name]) => name)));
  inkedTerms = [...new Set([...termNames, ...events.flatMap((event) => Object.keys(event.shares))])];
}

const TERM_INKS = ["#3b82f6", "#e8930c", "#a855f7", "#65a30d", "#ec4899", "#06b6d4", "#a8744f", "#7c83db"];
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
const numberText = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${numberText(number)} ${noun}${number === 1 ? "" : "s"}`;

function offsetText(time) {
  const whole = Math.floor(Math.max(0, time) + 1e-6);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return whole < 3600
    ? `${Math.floor(whole / 60)}:${two(whole)}`
    : `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

function lengthText(seconds) {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const parts = hours ? { h: hours, min: minutes } : { min: minutes, s: whole % 60 };
  return Object.entries(parts)
    .flatMap(([unit, count]) => (count ? [`${count} ${unit}`] : []))
    .join(" ");
}

const timeText = (lane, time) => (lane.clock ? isoText(time).replace("T", " ") : offsetText(time));
const fileAt = (lane, time) => lane.files.findLast((file) => file.start - 0.001 <= time && time <= file.end);
const holeAt = (lane, time) => lane.holes.find((hole) => hole.start <= time && time < hole.end);
const within = (spans, time) => spans.some(([start, end]) => start <= time && time <= end);
const holeText = ({ state, file, cause }) => [state, file, cause].filter(Boolean).join(" · ");

// The order of moments: all that has a clock by the clock, then each other file by its name.
const byTime = (a, b) =>
  b.lane.clock - a.lane.clock ||
  (a.lane.clock ? 0 : a.lane.name.localeCompare(b.lane.name, "en", { numeric: true })) ||
  a.start - b.start ||
  a.lane.name.localeCompare(b.lane.name);
