// Drawing a zone or a line on the picture, and moving its points.

let shape = null; // The one that the search asks about: its kind, lane, points, and name if it is saved.
let isDrawing = false;
let dragged = null;

const isComplete = () => shape?.points.length >= (shape?.kind === "lines" ? 2 : 3);

function setShape(next, drawing = false) {
  [shape, isDrawing] = [next, drawing];
  $("overlay").classList.toggle("drawing", drawing);
  player.controls = !drawing;
  $("drawing").hidden = !drawing;
  $("drawing-done").disabled = !isComplete();
  $("drawing-undo").disabled = !shape?.points.length;
  $("drawing-hint").textContent =
    shape?.kind === "lines"
      ? "Click the two ends of the line, where feet cross it."
      : "Click the corners of the zone, on the ground: objects count by their feet.";
  drawOverlay();
  announce("shape");
}

// Hold a picture of this camera still, keeping the moment if it is on the screen already.
function showCamera(lane) {
  const here = state.lane === lane ? state.time : -Infinity;
  const time = nextFootage(lane, here) ?? nextFootage(lane, -Infinity);
  if (playing?.file?.lane === lane) player.pause();
  else showMoment(lane, time ?? lane.start, { start: false });
  reveal();
}

function startDrawing(kind, lane) {
  showCamera(lane);
  setShape({ kind, lane, points: [] }, true);
}

function pointAt({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform($("overlay").getScreenCTM().inverse());
  return [x, y].map((value, axis) => Number(clamp(value / playing.file.shape[axis], 0, 1).toFixed(3)));
}

$("overlay").onpointerdown = (pointer) => {
  if (pointer.button || !playing?.file || !shape) return;
  const { at } = pointer.target.dataset;
  if (at !== undefined) {
    dragged = { at: Number(at), moved: false };
    return $("overlay").setPointerCapture(pointer.pointerId);
  }
  const points = [...shape.points, pointAt(pointer)];
  if (isDrawing) setShape({ ...shape, points }, shape.kind === "zones" || points.length < 2);
};
$("overlay").onpointermove = (pointer) => {
  if (!dragged || !playing?.file) return;
  dragged.moved = true;
  setShape({ ...shape, name: undefined, points: shape.points.with(dragged.at, pointAt(pointer)) }, isDrawing);
};
$("overlay").onpointerup = $("overlay").onpointercancel = () => {
  // A click on a corner, as in a double click, closes the zone.
  if (dragged && !dragged.moved && isComplete()) setShape(shape);
  dragged = null;
};
$("drawing-done").onclick = () => setShape(shape);
$("drawing-cancel").onclick = () => setShape(null);
$("drawing-undo").onclick = () => setShape({ ...shape, points: shape.points.slice(0, -1) }, true);

const stopDrawing = () => isDrawing && setShape(isComplete() ? shape : null);
addEventListener("keydown", ({ key }) => isDrawing && key === "Escape" && setShape(null));
addEventListener("tab", stopDrawing);
addEventListener("chosen", () => state.lane !== shape?.lane && stopDrawing());
