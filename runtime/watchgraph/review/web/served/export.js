// The button for `watchgraph export`.

const EXPORT_SECONDS = { aroundEvent: 5, aroundMoment: 30 };
const exporting = $("export-form").elements;
let exportedLane = null;

// It offers the event in the player, or else the stretch that is zoomed to, or else the minute at the cursor.
$("export").onclick = () => {
  const { lane, time, event } = state;
  const zoomed = chosenTimes(lane);
  let [from, to] = [time - EXPORT_SECONDS.aroundMoment, time + EXPORT_SECONDS.aroundMoment];
  if (event) [from, to] = [event.start - EXPORT_SECONDS.aroundEvent, event.end + EXPORT_SECONDS.aroundEvent];
  else if (zoomed.every(Number.isFinite)) [from, to] = zoomed;
  const ends = [Math.floor(Math.max(from, lane.start)), Math.ceil(Math.min(to, lane.end))];
  [exporting.start, exporting.end].forEach((input, at) => {
    input.type = lane.clock ? "datetime-local" : "text";
    input.value = (lane.clock ? isoText : offsetText)(ends[at]);
  });
  exportedLane = lane;
  $("export-camera").textContent = lane.name;
  $("exported").replaceChildren();
  $("exporting").showModal();
};
exporting.close.onclick = () => $("exporting").close();

$("export-form").onsubmit = async (submit) => {
  submit.preventDefault();
  exporting.go.disabled = true;
  $("exported").textContent = "Cutting…";
  try {
    const times = { start: exporting.start.value, end: exporting.end.value };
    const { folder, files, holes } = await post("export", {
      camera: exportedLane.key[1] || "camera",
      ...times,
    });
    $("exported").replaceChildren(
      make("p", {}, "Saved in ", make("code", {}, folder), ". Click to download:"),
      ...files.map((name) => make("a", { href: address("exported", { name }), download: name }, name)),
      ...holes.map((hole) => make("p", { className: "notice bad" }, `Hole: ${hole}`)),
    );
  } catch (error) {
    $("exported").replaceChildren(fault(error));
  }
  exporting.go.disabled = false;
};
