// Keeping up with the folder: a live run's cameras and alerts, and results that grow or are replaced.

const POLL_MILLISECONDS = 1000;
const CAMERA_WORDS = { silent: "no pictures", gone: "not running" };
let liveShown = "";

// The page is made in one place, the server, so take the parts that change from a new copy of it.
async function takeNewResults() {
  const fresh = new DOMParser().parseFromString(await (await request("")).text(), "text/html");
  const scrolled = $("list").scrollTop;
  const zooms = lanes.map(({ key, zoom }) => [key, zoom]);
  const open = [...document.querySelectorAll("header details[open]")].map(
    (details) => details.parentElement.id,
  );
  const focused = state.shown.find(({ card }) => card === document.activeElement);
  for (const part of ["header", "#list", "#near", "#data"]) {
    document.querySelector(part).replaceChildren(...fresh.querySelector(part).childNodes);
  }
  for (const id of open) $(id)?.querySelector("details")?.setAttribute("open", "");
  document.title = fresh.title;
  loadData();

  const again = (event) => (event && events.find(({ id }) => id === event.id)) ?? null;
  for (const [key, zoom] of zooms) if (zoom && laneWith(key)) laneWith(key).zoom = zoom;
  const lane = (state.lane && laneWith(state.lane.key)) ?? null;
  if (playing && lane) {
    playing.lane = lane;
    playing.file &&= lane.files.find(({ name }) => name === playing.file.name) ?? playing.file;
  }
  Object.assign(state, { lane, event: again(state.event), visited: again(state.visited), move: null });
  if (state.event) state.event.card.ariaCurrent = "true";
  showData();
  again(focused)?.card.focus({ preventScroll: true });
  $("list").scrollTop = scrolled;
}

const wallTime = (iso) => Date.parse(`${iso.replace(/(Z|[+-]\d\d:?\d\d)$/, "")}Z`) / 1000;

function cameraItem({ camera, state: name, detail, since, frames_dropped, alerts_waiting }) {
  const words = [
    (CAMERA_WORDS[name] ?? name) +
      (name === "watching" ? "" : ` since ${isoText(wallTime(since)).replace("T", " ")}`),
    name !== "watching" && detail,
    frames_dropped && `${counted(frames_dropped, "frame")} dropped`,
    alerts_waiting && `${counted(alerts_waiting, "alert")} not yet delivered`,
  ];
  return make(
    "li",
    { className: name },
    make("bdi", { className: "name" }, camera),
    ` ${words.filter(Boolean).join(" · ")}`,
  );
}

function alertItem(alert) {
  const [start, kind] = [wallTime(alert.start_time), alert.kind.replaceAll("_", " ")];
  const time = timeText({ clock: true }, start);
  const picture = alert.picture && alert.picture.split("/").map(encoded).join("/");
  const tag = make("span", { className: "score" }, alert.score?.toFixed(2) ?? "");
  const where = `${alert.camera} · ${alert.state === "end" ? "over" : "going on"}`;
  const onclick = () => {
    screen({ picture, words: picture ? "" : "Its footage can be played in a moment." });
    caption({ title: `${kind} at ${time}`, reason: alert.reason });
    select(null, laneWith([true, alert.camera]) ?? null, start);
    reveal();
  };
  return cardItem({ kind, time, tag, words: alert.reason, where, picture, onclick });
}

function showLive(cameras) {
  // An alert's event is listed with the file in which it ends, so it is new until the footage gets that far.
  const isNew = ({ camera, end_time }) =>
    !end_time || !(wallTime(end_time) <= laneWith([true, camera])?.files.at(-1)?.end);
  const isListed = ({ camera, start_time }) =>
    laneWith([true, camera])?.events.some(({ start }) => Math.abs(start - wallTime(start_time)) < 1);
  const alerts = cameras
    .flatMap((camera) => camera.events ?? [])
    .filter((alert) => isNew(alert) && !isListed(alert));
  alerts.sort((a, b) => b.start_time.localeCompare(a.start_time));
  $("live").hidden = !cameras.length;
  $("cameras").replaceChildren(...cameras.map(cameraItem));
  $("just-now").hidden = !alerts.length;
  if (liveShown !== (liveShown = JSON.stringify(alerts)))
    $("alerts").replaceChildren(...alerts.map(alertItem));
}

async function keepUp() {
  try {
    const now = await get("state");
    if (now.version !== version) await takeNewResults();
    showLive(now.cameras);
    $("trouble").hidden = true;
  } catch (error) {
    $("trouble").hidden = false;
    $("trouble").textContent = `This page is no longer kept up to date: ${error.message}`;
  }
  setTimeout(keepUp, POLL_MILLISECONDS);
}
addEventListener("loaded", keepUp, { once: true });
