// The timelines. Only the lanes in view are unpacked and drawn.

const LANES_AT_ONCE = 8;
let lanesWanted = LANES_AT_ONCE;

function drawLanes() {
  const matching = lanes
    .filter((lane) => !filters.camera.value || lane.camera === filters.camera.value)
    .sort((a, b) => (b.events[0]?.score ?? 0) - (a.events[0]?.score ?? 0));
  const shown = matching.slice(0, lanesWanted);
  if (matching.includes(state.lane) && !shown.includes(state.lane)) shown.unshift(state.lane);
  const elements = shown.map((lane) => (lane.view ??= new LaneView(lane)).element);
  const { children } = $("lanes");
  if (elements.length !== children.length || elements.some((element, at) => element !== children[at])) {
    $("lanes").replaceChildren(...elements);
  }
  $("timelines").hidden = !lanes.length;
  $("more-lanes").hidden = shown.length === matching.length;
  $("more-lanes").textContent = `Show more of the ${numberText(matching.length)} timelines`;
  $("zoom-out").hidden = !shown.some((lane) => chosenTimes(lane).some(Number.isFinite));
  for (const lane of shown) lane.view.draw();
}

function termKey(name) {
  const button = Object.assign(key(name, termInk(name), "button"), {
    ariaPressed: String(!hiddenTerms.has(name)),
    title: "Show or hide",
  });
  button.onclick = () => {
    if (!hiddenTerms.delete(name)) hiddenTerms.add(name);
    button.ariaPressed = String(!hiddenTerms.has(name));
    drawLanes();
  };
  return button;
}

function drawLegend() {
  const scored = lanes.some((lane) => lane.series.length);
  const dashes =
    "repeating-linear-gradient(90deg, var(--alert) 0 4px, #0000 0 6px) center / 100% 2px no-repeat";
  const holeKey = ([name, { ink }]) =>
    lanes.some((lane) => lane.holes.some(({ state }) => state === name)) &&
    key(name, `repeating-linear-gradient(135deg, var(--${ink}) 0 2px, #0000 0 4px)`);
  const legend = [
    scored && key("score", "var(--area)"),
    ...[...termNames].map(termKey),
    scored && key("threshold", dashes),
    events.some((event) => !event.near_miss) && key("event", "var(--alert)"),
    events.some((event) => event.near_miss) && key("near miss", "var(--soft)"),
    lanes.some((lane) => lane.movement.length) && key("movement", "var(--movement)"),
    ...Object.entries(HOLE_LOOKS).map(holeKey),
  ];
  $("legend").replaceChildren(...legend.filter(Boolean));
}

$("more-lanes").onclick = () => ((lanesWanted *= 3), drawLanes());
$("zoom-out").onclick = () => zoomOut();
addEventListener("resize", drawLanes);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawLanes);
