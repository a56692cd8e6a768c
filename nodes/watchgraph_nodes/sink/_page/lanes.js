// The timelines. Only the lanes in view are unpacked and drawn.

const LANES_AT_ONCE = 6;
const rankedLanes = lanes.toSorted((a, b) => (b.events[0]?.score ?? 0) - (a.events[0]?.score ?? 0));
let lanesWanted = LANES_AT_ONCE;

function drawLanes() {
  const matching = rankedLanes.filter(
    (lane) => !filters.camera.value || lane.camera === filters.camera.value,
  );
  const shown = matching.slice(0, lanesWanted);
  if (matching.includes(state.lane) && !shown.includes(state.lane)) shown.unshift(state.lane);
  const elements = shown.map((lane) => (lane.view ??= new LaneView(lane)).element);
  const { children } = $("lanes");
  if (elements.length !== children.length || elements.some((element, at) => element !== children[at])) {
    $("lanes").replaceChildren(...elements);
  }
  $("timelines").hidden = !lanes.length;
  $("more-lanes").hidden = shown.length === matching.length;
  $("more-lanes").textContent = `Show more of the ${matching.length.toLocaleString("en")} timelines`;
  $("zoom-out").hidden = !shown.some((lane) => chosenTimes(lane).some(Number.isFinite));
  for (const lane of shown) lane.view.draw();
}

function termKey(name) {
  const button = Object.assign(key(name, termInk(name), "button"), {
    ariaPressed: "true",
    title: "Show or hide",
  });
  button.onclick = () => {
    if (!hiddenTerms.delete(name)) hiddenTerms.add(name);
    button.ariaPressed = String(!hiddenTerms.has(name));
    drawLanes();
  };
  return button;
}

const scored = lanes.some((lane) => lane.series.length);
const legend = [
  scored && key("score", "var(--area)"),
  ...[...termNames].map(termKey),
  scored &&
    key(
      "threshold",
      "repeating-linear-gradient(90deg, var(--alert) 0 4px, #0000 0 6px) center / 100% 2px no-repeat",
    ),
  events.length && key("event", "var(--alert)"),
  lanes.some((lane) => lane.movement.length) && key("movement", "var(--movement)"),
  lanes.some((lane) => lane.unread.length) &&
    key("not read", "repeating-linear-gradient(135deg, var(--warn) 0 3px, #0000 0 4px)"),
  $("not-recorded") &&
    key("not recorded", "repeating-linear-gradient(135deg, var(--soft) 0 1px, #0000 0 3px)"),
];
$("legend").append(...legend.filter(Boolean));
$("more-lanes").onclick = () => ((lanesWanted *= 3), drawLanes());
$("zoom-out").onclick = () => {
  for (const input of lanes.flatMap(timeInputs)) input.value = input.defaultValue;
  applyFilters();
};
addEventListener("resize", drawLanes);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawLanes);
