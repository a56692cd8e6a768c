// The list of events: filters, selection and keys.

const byTime = (a, b) =>
  b.lane.clock - a.lane.clock ||
  (a.lane.clock ? 0 : a.lane.name.localeCompare(b.lane.name, "en", { numeric: true })) ||
  a.start - b.start ||
  a.lane.name.localeCompare(b.lane.name);
let ordered = events;

// Whether a stretch of a lane passes the camera and time filters, which events and movement share.
function placeFilter() {
  const camera = filters.camera.value;
  const oneOfEach = new Map(lanes.map((lane) => [lane.clock, lane]));
  const times = new Map([...oneOfEach].map(([clock, lane]) => [clock, chosenTimes(lane)]));
  // Asked for a clock time, footage with no clock is no answer.
  if (times.get(true)?.some(Number.isFinite)) times.set(false, [Infinity, -Infinity]);
  return ({ lane, start, end }) => {
    const [from, to] = times.get(lane.clock);
    return (!camera || lane.camera === camera) && end >= from && start <= to;
  };
}

function applyFilters() {
  const words = filters.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const inPlace = placeFilter();
  const matches = (event) => {
    event.words ??= `${event.card.textContent} ${event.file}`.toLowerCase();
    return (
      (!filters.kind.value || event.kind === filters.kind.value) &&
      Number(event.score.toFixed(2)) >= filters.score.valueAsNumber &&
      inPlace(event) &&
      words.every((word) => event.words.includes(word))
    );
  };
  for (const event of events) event.item.hidden = !matches(event);
  state.shown = ordered.filter(({ item }) => !item.hidden);
  const all = state.shown.length === events.length;
  $("count").textContent = all
    ? ""
    : `${state.shown.length.toLocaleString("en")} of ${events.length.toLocaleString("en")} shown`;
  $("reset").hidden = all;
  filters.least.value = filters.score.valueAsNumber.toFixed(2);
  if (state.event?.item.hidden && state.shown.length) showEvent(state.shown[0], { start: false });
  else select(state.event, state.lane, state.time);
}

function select(event, lane, time) {
  state.event?.card.removeAttribute("aria-current");
  Object.assign(state, { event, lane, time });
  if (event) {
    state.last = event;
    event.card.ariaCurrent = "true";
    // scrollIntoView would move the whole page as well.
    const [list, item] = [$("list"), event.item].map((element) => element.getBoundingClientRect());
    if (!event.item.hidden)
      $("list").scrollTop += Math.min(0, item.top - list.top) || Math.max(0, item.bottom - list.bottom);
  }
  if (events.length) [$("previous").disabled, $("next").disabled] = [!neighbour(-1), !neighbour(1)];
  drawLanes();
}

const neighbour = (step) => state.shown[state.shown.indexOf(state.last) + step];
const reveal = () => $("viewer").scrollIntoView({ block: "nearest", behavior: "smooth" });

function step(by) {
  const event = neighbour(by);
  if (!event) return;
  showEvent(event);
  if ($("list").contains(document.activeElement)) event.card.focus({ preventScroll: true });
}

// Calm is not empty: movement is stepped through in order of time, within the camera and time filters.
function stepMovement(by) {
  const moves = lanes
    .flatMap((lane) => lane.movement.map(([start, end]) => ({ lane, start, end })))
    .filter(placeFilter())
    .sort((a, b) => by * byTime(a, b));
  const move = moves.find((move) => !state.move || by * byTime(move, state.move) > 0) ?? moves[0];
  if (!move) return;
  state.move = move;
  showMoment(move.lane, move.start);
}

const SHORTCUTS = {
  m: (press) => stepMovement(press.shiftKey ? -1 : 1),
  j: () => step(1),
  k: () => step(-1),
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  ArrowRight: () => step(1),
  ArrowLeft: () => step(-1),
  "/": () => filters.words.focus(),
  " ": () => {
    if (playing) player.paused ? resume() : player.pause();
    else if (state.event) playOriginalEvent();
  },
  Enter: () => document.activeElement.click(),
};

addEventListener("keydown", (press) => {
  const { target } = press;
  const name = press.key.length === 1 ? press.key.toLowerCase() : press.key;
  if (name === "Escape" || (name === "Enter" && target.matches("input"))) return target.blur();
  if (press.ctrlKey || press.metaKey || press.altKey || target.matches("input, select")) return;
  if (name === "Enter" && !target.matches(".card")) return;
  if (name === " " && target.matches("button, summary, video")) return;
  if (name.startsWith("Arrow") && (!events.length || target.matches("video, .graph"))) return;
  if (!Object.hasOwn(SHORTCUTS, name)) return;
  press.preventDefault();
  SHORTCUTS[name](press);
});

// A button or slider that kept the focus after a click would take Space and the other keys for itself.
addEventListener("click", ({ detail, target }) => detail && target.closest("button, [type=range]")?.blur());

for (const event of events) {
  event.card.onclick = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    showEvent(event);
    reveal();
  };
}
filters.order.oninput = () => {
  ordered = filters.order.value === "time" ? events.toSorted(byTime) : events;
  $("list").append(...ordered.map(({ item }) => item));
};
$("filters").oninput = applyFilters;
$("filters").onsubmit = () => false;
$("reset").onclick = () => {
  const order = filters.order.value;
  $("filters").reset();
  filters.order.value = order;
  applyFilters();
};

$("next-movement").hidden = !lanes.some((lane) => lane.movement.length);
$("next-movement").onclick = () => (stepMovement(1), reveal());

if (clockLanes.length) {
  // An empty date field does nothing until every part of it is typed.
  filters.clockFrom.defaultValue = isoText(clockStart);
  filters.clockTo.defaultValue = isoText(Math.ceil(clockEnd));
}
if (events.length) {
  const [highest, lowest] = [events[0], events.at(-1)].map(({ score }) => score.toFixed(2));
  Object.assign(filters.score, { min: lowest, max: highest, defaultValue: lowest });
  $("previous").onclick = () => step(-1);
  $("next").onclick = () => step(1);
  showEvent(events[0], { start: false });
} else if (lanes.some((lane) => lane.files.length)) {
  const moved = $("next-movement").hidden ? "" : ", or press M for the next movement";
  screen({ words: `Click the timeline to play any moment${moved}.` });
  caption({ title: "No events" });
}
applyFilters();
