// Boxes, zones and lines over the player. They are not in the pictures, so they can be switched off.

const BOX_SECONDS = 30;
const boxesKept = new Map();
let site = { shapes: {}, rules: [], unnamed: {} };

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The tracks around a time in a file, each a list of points. None, until the server has answered.
function tracksAt(file, time) {
  const start = Math.floor(Math.max(0, time) / BOX_SECONDS) * BOX_SECONDS;
  const name = `${version} ${start} ${file.name}`;
  if (!boxesKept.has(name)) {
    if (boxesKept.size > 20) boxesKept.delete(boxesKept.keys().next().value);
    boxesKept.set(name, []);
    get("boxes", { video: file.name, start, end: start + BOX_SECONDS }).then(
      (rows) => (boxesKept.set(name, [...Map.groupBy(rows, ({ track }) => track).values()]), drawBoxes()),
      () => {},
    );
  }
  return boxesKept.get(name);
}

function boxAt(points, time) {
  const later = points.findIndex(({ time_s }) => time_s >= time - 0.002);
  if (later < 0 || points[0].time_s > time + 0.002) return null;
  const [before, after] = [points[Math.max(0, later - 1)], points[later]];
  const share = (time - before.time_s) / (after.time_s - before.time_s || Infinity);
  return [..."xywh"].map((side) => before[side] + (after[side] - before[side]) * share);
}

function drawBoxes() {
  const file = playing?.zero !== undefined && $("show-boxes").checked && playing.file;
  if (!file) return $("boxes").replaceChildren();
  const { event } = state;
  const time = player.currentTime;
  const drawn = (name, [x, y, width, height], involved) =>
    svg(
      "g",
      { class: involved ? "involved" : "" },
      svg("rect", { x, y, width, height }),
      svg("text", { x, y, dy: "-0.3em" }, name),
    );
  tracksAt(file, time + 3);
  const boxes = tracksAt(file, time).flatMap((points) => {
    const [box, [{ track, label }]] = [boxAt(points, time), points];
    return box ? [drawn(label === "unknown" ? "" : label, box, track === chosenTrack)] : [];
  });
  // An event's place is known at its peak only.
  if (event?.box && Math.abs(file.zero + time - event.peak) <= 1) boxes.push(drawn("", event.box, true));
  $("boxes").replaceChildren(...boxes);
}

// The zones and lines of a lane's camera in the site file, in fractions of the picture.
function savedShapes(lane) {
  const own = site.shapes[lane.named ? lane.camera : site.unnamed[lane.key[1]]] ?? {};
  const size = lane.shapes[0] ?? [1, 1];
  return ["zones", "lines"].flatMap((kind) =>
    Object.entries(own[kind] ?? {}).map(([name, points]) => {
      const inPixels = most(points.flat()) > 2;
      return {
        kind,
        name,
        lane,
        points: points.map((point) => point.map((value, axis) => (inPixels ? value / size[axis] : value))),
      };
    }),
  );
}

function shapeElement({ kind, name, points }, [width, height], isChosen) {
  const corners = points.map(([x, y]) => [x * width, y * height]);
  const group = svg("g", { class: isChosen ? "chosen" : "" }, svg("polygon", { points: corners.join(" ") }));
  const unit = Math.max(width, height) / 70;
  if (kind === "lines" && corners.length === 2) {
    const [[x1, y1], [x2, y2]] = corners;
    const turn = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    const transform = `translate(${(x1 + x2) / 2} ${(y1 + y2) / 2}) rotate(${turn}) scale(${unit})`;
    group.append(svg("path", { d: "M0 0V3M-1 2L0 3L1 2", transform }));
  }
  if (name) {
    const [x, y] = corners.toSorted((a, b) => a[1] - b[1])[0];
    group.append(
      svg(
        "text",
        { x: Math.min(x + unit, width - name.length * unit), y: Math.max(y - unit / 2, 2 * unit) },
        name,
      ),
    );
  }
  if (isChosen)
    group.append(...corners.map(([cx, cy], at) => svg("circle", { cx, cy, r: unit * 0.8, "data-at": at })));
  return group;
}

function drawOverlay() {
  const file = playing?.file;
  $("shapes").replaceChildren();
  drawBoxes();
  if (!file) return;
  $("overlay").setAttribute("viewBox", `0 0 ${file.shape.join(" ")}`);
  $("overlay").style.setProperty("--text", `${(13 * file.shape[0]) / $("overlay").clientWidth}px`);
  const chosen = shape?.lane === file.lane && !$("objects").hidden && shape;
  const saved = $("show-boxes").checked ? savedShapes(file.lane) : [];
  const others = saved.filter(({ kind, name }) => kind !== chosen.kind || name !== chosen.name);
  $("shapes").append(...others.map((other) => shapeElement(other, file.shape, false)));
  if (chosen) $("shapes").append(shapeElement(chosen, file.shape, true));
}

(function eachFrame() {
  player.requestVideoFrameCallback(() => (drawBoxes(), eachFrame()));
})();
player.addEventListener("seeked", drawBoxes);
player.addEventListener("loadstart", drawOverlay);
for (const change of ["screen", "chosen", "tab", "site", "resize"]) addEventListener(change, drawOverlay);

// A clip has its boxes in its pictures, so the footage takes its place.
$("show-boxes").onchange = () => {
  if (playing && !playing.file && !wantsClips()) playFootage(state.lane, state.time, !player.paused);
  if (state.lane) moveCursor(state.lane, state.time);
  drawOverlay();
};
wantsClips = () => $("show-boxes").checked;
