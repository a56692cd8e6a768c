// Which events are listed, and what an empty list means.

const timeInputs = (lane) =>
  lane.clock ? [filters.clockFrom, filters.clockTo] : [filters.offsetFrom, filters.offsetTo];
const offsetSeconds = (text) => text.split(":").reduce((sum, part) => sum * 60 + parseFloat(part), 0);

// The typed times, for lanes like this one. "To" includes all of the second that it names.
function typedTimes(lane) {
  const seconds = (text) => (lane.clock ? Date.parse(`${text}Z`) / 1000 : offsetSeconds(text));
  const [from, to] = timeInputs(lane).map((input) =>
    isUntouched(input) || !input.validity.valid ? null : seconds(input.value),
  );
  return [from ?? -Infinity, to === null ? Infinity : to + (Number.isInteger(to) ? 0.9999 : 0)];
}

// The stretch that is left of a lane. Cameras share the clock; a file without one has a zoom of its own.
function chosenTimes(lane, [from, to] = typedTimes(lane)) {
  return lane.zoom ? [Math.max(from, lane.zoom[0]), Math.min(to, lane.zoom[1])] : [from, to];
}

// The lanes that the camera and time filters leave, each with its stretch.
function chosenLanes() {
  const typed = [false, true].map((clock) => typedTimes({ clock }));
  // Asked for a clock time, footage with no clock is no answer.
  const byClock = typed[1].some(Number.isFinite);
  const camera = filters.camera.value;
  const left = lanes.filter((lane) => (!camera || lane.camera === camera) && (lane.clock || !byClock));
  return new Map(left.map((lane) => [lane, chosenTimes(lane, typed[Number(lane.clock)])]));
}

function placeFilter() {
  const chosen = chosenLanes();
  return ({ lane, start, end }) => {
    const [from, to] = chosen.get(lane) ?? [Infinity, -Infinity];
    return from <= to && end >= from && start <= to;
  };
}

function zoom(lane, from, to) {
  if (!lane.clock) lane.zoom = [from, to];
  else [filters.clockFrom.value, filters.clockTo.value] = [from, to - 0.001].map(isoText);
  applyFilters();
}

function zoomOut() {
  for (const lane of lanes) delete lane.zoom;
  for (const input of [true, false].flatMap((clock) => timeInputs({ clock })))
    input.value = input.defaultValue;
  applyFilters();
}

function applyFilters() {
  const words = filters.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const inPlace = placeFilter();
  const lowest = filters.score.value === filters.score.min ? -Infinity : filters.score.valueAsNumber;
  const matches = (event) =>
    (!filters.kind.value || event.kind === filters.kind.value) &&
    (!filters.mark.value || (event.mark?.verdict ?? "none") === filters.mark.value) &&
    Number(event.score.toFixed(2)) >= lowest &&
    inPlace(event) &&
    words.every((word) => `${event.card.textContent} ${event.video}`.toLowerCase().includes(word));
  for (const event of events) event.item.hidden = !matches(event);
  state.shown = ordered().filter(({ item }) => !item.hidden);

  const [shown, all] = [state.shown, events].map((some) => some.filter((event) => !event.near_miss).length);
  const narrowed = [...chosenLanes().values()].flat().some(Number.isFinite) || filters.camera.value;
  $("count").textContent = shown === all ? "" : `${numberText(shown)} of ${numberText(all)} shown`;
  $("reset").hidden = state.shown.length === events.length && !narrowed;
  $("list").hidden = !shown;
  $("near-misses").hidden = state.shown.length === shown;
  if (!shown) $("near-misses").open = true;
  $("empty").hidden = Boolean(shown);
  if (!shown) $("empty").replaceChildren(...whyEmpty(all).map((line) => make("p", {}, line)));
  filters.least.value = filters.score.valueAsNumber.toFixed(2);

  if (state.visited?.item.hidden) state.visited = null;
  if (state.event ? state.event.item.hidden : !state.lane) showFirst();
  drawLanes();
  announce("filtered");
}

function showFirst() {
  if (state.shown.length) return showEvent(state.shown[0], { preview: true });
  if (!lanes.some((lane) => lane.files.length)) return;
  const moved = $("next-movement").hidden ? "" : ", or press M for the next movement";
  showWords(
    events.length ? "No event matches" : "No events",
    `Click the timeline to play any moment${moved}.`,
  );
}

const MOST_LANES_EXPLAINED = 8;

// No events is only good news for footage that was analysed.
function whyEmpty(eventCount) {
  const chosen = [...chosenLanes()];
  if (!lanes.some((lane) => lane.files.length)) return ["There is no analysed footage to show."];
  if (!chosen.length) return ["This footage has no clock, so a clock time finds nothing in it."];
  if (chosen.every(([, [from, to]]) => from > to)) return ["“From” is later than “To”."];
  const inRange = chosen.filter(([lane, [from, to]]) => from < lane.end && to > lane.start);
  if (!inRange.length) {
    const [[lane]] = chosen;
    const alike = chosen.map(([other]) => other).filter((other) => other.clock === lane.clock);
    const [from, to] = [least(alike.map(({ start }) => start)), most(alike.map(({ end }) => end))];
    return [
      `These times are out of range: the footage runs from ${timeText(lane, from)} to ${timeText(lane, to)}.`,
    ];
  }
  const accounts = chosen
    .filter((pair) => pair[0].clock || inRange.includes(pair))
    .map((pair) => accountOf(...pair));
  const lines = accounts.filter(({ lost }) => lost.length).map(({ text }) => text);
  const unread = unplaced.filter(([camera]) => [camera, ""].includes(filters.camera.value));
  const names =
    unread
      .slice(0, 3)
      .map(([, name]) => name)
      .join(", ") + (unread[3] ? ", …" : "");
  if (names) lines.unshift(`Not read at all, and of unknown length: ${names}`);
  const none = eventCount ? "No event matches." : "No events.";
  if (!lines.length) return [`${none} All of this time was analysed.`];
  const more = lines.length - MOST_LANES_EXPLAINED;
  return [
    accounts.some(({ analysed }) => analysed > 0.05)
      ? `${none} But not all of this time was seen:`
      : "None of this time was analysed, so anything may have happened:",
    ...lines.slice(0, MOST_LANES_EXPLAINED),
    ...(more > 0 ? [`and ${numberText(more)} more`] : []),
  ];
}

function accountOf(lane, [from, to]) {
  [from, to] = [Number.isFinite(from) ? from : lane.start, Number.isFinite(to) ? to : lane.end];
  const shared = (start, end) => Math.max(0, Math.min(end, to) - Math.max(start, from));
  const seconds = { "out of range": to - from - shared(lane.start, lane.end) };
  for (const { start, end, state } of lane.holes) seconds[state] = (seconds[state] ?? 0) + shared(start, end);
  const analysed = to - from - Object.values(seconds).reduce((a, b) => a + b);
  // "To" runs on to the end of its second, which may be past the last frame.
  const lost = Object.entries(seconds).filter(
    ([state, length]) => length > (state === "out of range" ? 1 : 0.05),
  );
  const parts = [...(analysed > 0.05 ? [["analysed", analysed]] : []), ...lost];
  const text = `${lane.name}: ${parts.map(([state, length]) => `${lengthText(length)} ${state}`).join(", ")}`;
  return { analysed, lost, text };
}

// A date field leaves out seconds that are zero.
const isUntouched = ({ value, defaultValue = "" }) =>
  ["", defaultValue, defaultValue.replace(/:00$/, "")].includes(value.trim());

// An empty date field does nothing until every part of it is typed, so the fields start at the footage's ends.
function offerClockRange(...inputs) {
  if (!Number.isFinite(clockStart)) return;
  [clockStart, Math.ceil(clockEnd)].map(isoText).forEach((value, end) => {
    const input = inputs[end];
    if (input.defaultValue === value) return;
    const follows = isUntouched(input);
    input.defaultValue = value;
    if (follows) input.value = value;
  });
}

function fitFilters() {
  offerClockRange(filters.clockFrom, filters.clockTo);
  const scores = events.filter((event) => !event.near_miss).map(({ score }) => Number(score.toFixed(2)));
  const atLowest = filters.score.value === filters.score.min;
  if (scores.length)
    Object.assign(filters.score, { min: least(scores), max: most(scores), defaultValue: least(scores) });
  if (atLowest) filters.score.value = filters.score.min;
  const offered = {
    kind: new Set(events.map(({ kind }) => kind)),
    camera: new Set(lanes.map(({ camera }) => camera)),
  };
  for (const [name, values] of Object.entries(offered)) {
    offer(
      filters[name],
      [...values].sort(),
      "All",
      name === "kind" ? (kind) => kind.replaceAll("_", " ") : String,
    );
  }
  const wanted = {
    kind: events.length,
    camera: offered.camera.size > 1,
    score: least(scores) < most(scores),
    order: events.length,
    words: events.length,
    mark: served && events.length,
    clockFrom: lanes.some((lane) => lane.clock),
    clockTo: lanes.some((lane) => lane.clock),
    offsetFrom: lanes.some((lane) => !lane.clock),
    offsetTo: lanes.some((lane) => !lane.clock),
  };
  for (const [name, isWanted] of Object.entries(wanted)) filters[name].closest("label").hidden = !isWanted;
}

function offer(menu, values, none, text = String) {
  const chosen = menu.value;
  menu.replaceChildren(new Option(none, ""), ...values.map((value) => new Option(text(value), value)));
  menu.value = values.includes(chosen) ? chosen : "";
}

$("filters").oninput = applyFilters;
$("filters").onsubmit = () => false;
$("reset").onclick = () => {
  const order = filters.order.value;
  $("filters").reset();
  filters.order.value = order;
  zoomOut();
};
