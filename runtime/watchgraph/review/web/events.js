// Stepping through events and movement, by mouse and by keys.

function ordered() {
  const sorted = filters.order.value === "time" ? events.toSorted(byTime) : events;
  return [false, true].flatMap((near) => sorted.filter((event) => event.near_miss === near));
}

function listInOrder() {
  for (const event of ordered()) $(event.near_miss ? "near" : "list").append(event.item);
}

const neighbour = (by) => state.shown[state.shown.indexOf(state.visited) + by];

function step(by) {
  const event = neighbour(by);
  if (!event) return;
  showEvent(event);
  if (document.activeElement.matches(".card")) event.card.focus({ preventScroll: true });
}

// Calm is not empty: movement is stepped through in order of time, within the camera and time filters.
function stepMovement(by) {
  const moves = lanes
    .flatMap((lane) => lane.movement.map(([start, end]) => ({ lane, start, end })))
    .filter(placeFilter())
    .sort(byTime);
  if (!moves.length) return remark("Nothing moved in what was analysed of the chosen cameras and times.");
  const isPreview = state.event && state.event !== state.visited;
  const cursor = state.lane && !isPreview && { lane: state.lane, start: state.time };
  // While one camera plays, the cursor passes the others' movements without showing them.
  const isNext = (move) => {
    const from =
      state.move && (by < 0 || move.lane !== state.lane || state.time < state.move.start)
        ? state.move
        : cursor;
    return !from || by * byTime(move, from) > 0;
  };
  const found = by > 0 ? moves.findIndex(isNext) : moves.findLastIndex(isNext);
  const index = found >= 0 ? found : by > 0 ? 0 : moves.length - 1;
  const move = moves[index];
  showMoment(move.lane, move.start, {
    reason: `Something moved: ${numberText(index + 1)} of ${numberText(moves.length)}.`,
  });
  state.move = move;
}

const eventOf = (element) => events.find(({ card }) => card === element.closest(".card"));

const shortcuts = {
  m: (press) => stepMovement(press.shiftKey ? -1 : 1),
  j: () => step(1),
  k: () => step(-1),
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  ArrowRight: () => step(1),
  ArrowLeft: () => step(-1),
  "/": () => filters.words.focus(),
  " ": ({ target }) => {
    target.matches(".card") && target !== state.event?.card ? target.click() : playOrPause();
  },
  Enter: () => document.activeElement.click(),
};

addEventListener("keydown", (press) => {
  const { target } = press;
  const name = press.key.length === 1 ? press.key.toLowerCase() : press.key;
  if (press.defaultPrevented || target.closest("dialog")) return;
  if (name === "Escape" || (name === "Enter" && target.matches("#filters input"))) return target.blur();
  if (press.ctrlKey || press.metaKey || press.altKey || target.matches("input, select")) return;
  if (name === "Enter" && !target.matches(".card")) return;
  if (name === " " && target.matches("button, summary, video")) return;
  if (name.startsWith("Arrow") && (!events.length || $("events").hidden || target.matches("video, .graph")))
    return;
  if (!Object.hasOwn(shortcuts, name)) return;
  press.preventDefault();
  shortcuts[name](press);
});

// A control that kept the focus after a click would take Space and the other keys for itself.
addEventListener("click", ({ detail, target }) => {
  if (detail) target.closest("button, .card, [type=range], [type=checkbox]")?.blur();
});

$("events").onclick = (click) => {
  const event = eventOf(click.target);
  if (!event || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  showEvent(event);
  reveal();
};
filters.order.oninput = () => {
  state.visited = null;
  listInOrder();
  $("list").scrollTop = 0;
};
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("next-movement").onclick = () => (stepMovement(1), reveal());

function enableSteps() {
  $("previous").hidden = $("next").hidden = !events.length;
  [$("previous").disabled, $("next").disabled] = [!neighbour(-1), !neighbour(1)];
}
for (const change of ["chosen", "filtered"]) addEventListener(change, enableSteps);
player.addEventListener("play", enableSteps);

function showData() {
  $("next-movement").hidden = !lanes.some((lane) => lane.movement.length);
  fitFilters();
  drawLegend();
  if (filters.order.value === "time") listInOrder();
  applyFilters();
  announce("loaded");
}
