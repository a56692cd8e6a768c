// The gallery of objects and the chart of counts, for the filters of `watchgraph find`.

const OBJECTS_AT_ONCE = 60;
const asking = $("search").elements;
const search = { like: null, limit: OBJECTS_AT_ONCE, busy: false, answered: null };
let chosenTrack = null;
let places = [];

function searchWords() {
  const names = ["camera", "label", "color", "hours", "from", "to", "for", "direction"];
  const typed = names.filter((name) => !asking[name].closest("label").hidden && !isUntouched(asking[name]));
  const words = Object.fromEntries(typed.map((name) => [name, asking[name].value.trim()]));
  if (isComplete()) words[shape.kind === "zones" ? "in" : "cross"] = shape.points.flat().join(",");
  return words;
}

// One question at a time, and then the newest: dragging a corner asks many.
async function ask() {
  const question = JSON.stringify({ words: searchWords(), like: search.like?.track, limit: search.limit });
  if (search.busy || $("objects").hidden || search.answered === version + question) return;
  [search.busy, search.answered] = [true, version + question];
  $("gallery").ariaBusy = "true";
  try {
    showAnswer(await post("search", JSON.parse(question)));
  } catch (error) {
    showAnswer({ total: 0, objects: [], counts: [], unseen: [] });
    $("found").textContent = "";
    $("found-how").replaceChildren(fault(error));
  }
  search.busy = false;
  $("gallery").ariaBusy = "false";
  ask();
}

function showAnswer({ total, objects, counts, unseen }) {
  $("found").textContent = search.like ? `Most like that ${nameOf(search.like)}` : counted(total, "object");
  const sum = (name) => counts.reduce((all, row) => all + (row[name] ?? 0), 0);
  const crossings = counts.some((row) => "forward" in row)
    ? `Crossings: ${numberText(sum("forward"))} with the arrow, ${numberText(sum("backward"))} against it`
    : "";
  $("found-how").textContent = search.like ? "By looks alone: this identifies nobody" : crossings;
  $("unlike").hidden = !search.like;
  $("unseen").hidden = !unseen.length;
  $("unseen").replaceChildren(...unseen.map((line) => make("p", {}, line)));
  $("gallery").replaceChildren(...objects.map(objectItem));
  $("more-objects").hidden = objects.length >= total || search.limit >= 5000;
  drawChart(search.like ? [] : counts);
}

const nameOf = ({ label, class_name }) => class_name || (label === "unknown" ? "object" : label);

function objectItem(object) {
  const file = filesByName.get(object.video);
  const [lane, time] = [file?.lane, file?.zero + object.start_s];
  const [name, { color }] = [nameOf(object), object];
  const title = sentence(
    !color ? name : object.label === "person" ? `${name} in ${color}` : `${color} ${name}`,
  );
  const picture =
    object.picture || address("frame", { video: object.video, time: Math.max(0, object.start_s) });
  const play = make(
    "button",
    { className: "object", disabled: !file, title: `Play track ${object.track}` },
    make("img", { src: picture, alt: "", loading: "lazy" }),
    make("b", {}, title),
    make("span", {}, file ? timeText(lane, time) : ""),
    make("span", {}, `${lane?.name ?? object.video} · ${lengthText(object.seconds)}`),
  );
  const like = make("button", { className: "link" }, "More like this");
  const item = make("li", { ariaCurrent: object.track === chosenTrack ? "true" : null }, play, like);
  play.onclick = () => {
    $("gallery").querySelector("[aria-current]")?.removeAttribute("aria-current");
    [item.ariaCurrent, chosenTrack] = ["true", object.track];
    showMoment(lane, leadIn(lane, time), { title: `${title} at ${timeText(lane, time)}`, reason: "" });
    reveal();
  };
  like.onclick = () => {
    Object.assign(search, { like: object, limit: OBJECTS_AT_ONCE });
    $("gallery").scrollTop = 0;
    ask();
  };
  return item;
}

// An hour that was not fully analysed is striped, since its count may be too low.
function drawChart(counts) {
  const timed = counts.filter(({ period }) => /^\d{4}-/.test(period));
  const hours = [...Map.groupBy(timed, ({ period }) => period.slice(0, 13))].sort(([a], [b]) =>
    a.localeCompare(b),
  );
  const totals = hours.map(([, rows]) => rows.reduce((all, { count }) => all + (count ?? 0), 0));
  const hourText = (hour) => `${hour.replace("T", " ")}:00`;
  const columns = hours.map(([hour, rows], at) => {
    const notes = new Set(
      rows.filter(({ note }) => note).map(({ camera, note }) => `${camera} ${note}`.trim()),
    );
    const count = notes.size ? (totals[at] ? `at least ${totals[at]}` : "not known") : totals[at];
    const title = [`${hourText(hour)}: ${count}`, ...notes].join("\n");
    const onclick = () => {
      [asking.from.value, asking.to.value] = [0, 3600].map((later) =>
        isoText(Date.parse(`${hour}:00Z`) / 1000 + later),
      );
      askAnew();
    };
    const bar = make("i", { style: `height: ${(100 * totals[at]) / (most(totals) || 1)}%` });
    return make(
      "button",
      {
        className: notes.size ? "partial" : "",
        title,
        ariaLabel: title,
        tabIndex: hours.length > 24 ? -1 : 0,
        onclick,
      },
      bar,
    );
  });
  $("chart").hidden = !hours.length;
  if (!hours.length) return;
  const [caption, plot, ends] = $("chart").children;
  const striped = columns.some(({ className }) => className) ? " Striped hours were not fully analysed." : "";
  caption.textContent = `By hour, up to ${numberText(most(totals))}.${striped}`;
  plot.replaceChildren(...columns);
  ends.replaceChildren(
    ...[...new Set([hours[0], hours.at(-1)])].map(([hour]) => make("span", {}, hourText(hour))),
  );
}

function fitSearchForm() {
  const clock = lanes.some((lane) => lane.clock);
  const cameras = [...new Set(lanes.filter((lane) => lane.named).map((lane) => lane.camera))].sort();
  offer(asking.camera, cameras, "All");
  if (shape?.lane.named) asking.camera.value = shape.lane.camera;
  for (const input of [asking.from, asking.to]) {
    if (clock) input.type = "datetime-local";
    else Object.assign(input, { placeholder: "m:ss", className: "short" });
  }
  offerClockRange(asking.from, asking.to);
  places = lanes
    .filter((lane) => !asking.camera.value || lane.camera === asking.camera.value)
    .flatMap(savedShapes);
  let chosen = places.findIndex(
    ({ kind, name, lane }) => kind === shape?.kind && name === shape.name && lane === shape.lane,
  );
  if (shape && chosen < 0) chosen = places.push(shape) - 1;
  const placeText = ({ kind, name, lane }) =>
    `${kind === "zones" ? "In" : "Across"} ${name ?? `the drawn ${kind.slice(0, -1)}`}${lanes.length > 1 ? ` (${lane.name})` : ""}`;
  asking.place.replaceChildren(
    new Option("Anywhere", ""),
    ...places.map((place, at) => new Option(placeText(place), at)),
  );
  asking.place.selectedIndex = chosen + 1;
  const wanted = {
    camera: cameras.length > 1,
    hours: clock,
    from: clock || lanes.length === 1,
    to: clock || lanes.length === 1,
    direction: shape?.kind === "lines" && isComplete(),
  };
  for (const [name, isWanted] of Object.entries(wanted)) asking[name].closest("label").hidden = !isWanted;
  const isNew = isComplete() && !shape.name;
  saving.shape.hidden = !isNew;
  saving.shape.textContent = shape?.kind === "lines" ? "Save the line" : "Save the zone";
  $("saving").hidden = !Object.keys(ruleWords()).some((word) => word !== "camera");
  listSiteEntries();
}

function askAnew() {
  search.limit = OBJECTS_AT_ONCE;
  fitSearchForm();
  ask();
}

asking.place.onchange = () => {
  const place = places[asking.place.value] ?? null;
  if (place) showCamera(place.lane);
  setShape(place);
};
asking.camera.onchange = () => shape?.lane.named && setShape(null);
for (const kind of ["zones", "lines"]) {
  asking[kind].onclick = () => {
    const offered = lanes.filter(
      ({ camera, files }) => files.length && (!asking.camera.value || camera === asking.camera.value),
    );
    if (offered.length) startDrawing(kind, offered.includes(state.lane) ? state.lane : offered[0]);
  };
}
asking.clear.onclick = () => {
  $("search").reset();
  search.like = null;
  setShape(null);
};
$("search").onchange = askAnew;
$("search").onsubmit = () => false;
$("unlike").onclick = () => ((search.like = null), askAnew());
$("more-objects").onclick = () => ((search.limit = Math.min(5000, search.limit * 3)), ask());
addEventListener("shape", () => ($("saved").replaceChildren(), askAnew()));
addEventListener("tab", ask);
addEventListener("loaded", async () => {
  if (shape) shape.lane = laneWith(shape.lane.key) ?? shape.lane;
  try {
    site = await get("site");
    offer(asking.label, site.labels, "Any");
    offer(asking.color, site.colors, "Any");
  } catch (error) {
    $("saved").replaceChildren(fault(error));
  }
  fitSearchForm();
  announce("site");
  ask();
});
