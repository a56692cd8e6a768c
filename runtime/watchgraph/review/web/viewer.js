// What the player shows for an event or a moment, and the words beneath it.

const LEAD_SECONDS = 2;
let wantsClips = () => true;
let titled = false; // Whether the title names something, or is the clock itself.

function caption({ title = "", reason = "", shares = {} }) {
  titled = Boolean(title);
  $("title").textContent = title;
  $("title").classList.toggle("named", titled);
  $("reason").textContent = reason;
  $("source").textContent = $("clock").textContent = "";
  remark("");
  const parts = Object.entries(shares).filter(([, share]) => share >= 0.005);
  parts.sort((a, b) => b[1] - a[1]);
  const bar = parts.map(([name, share]) => make("i", { style: `--key: ${termInk(name)}; flex: ${share}` }));
  const keys = parts.map(([name, share]) => key(`${name} ${Math.round(share * 100)}%`, termInk(name)));
  $("shares").replaceChildren(...(parts.length ? [make("div", { className: "bar" }, ...bar), ...keys] : []));
}

const remark = (words) => ($("remark").textContent = words);
const reveal = () => $("viewer").scrollIntoView({ block: "nearest", behavior: "smooth" });

function moveCursor(lane, time) {
  Object.assign(state, { lane, time });
  const [file, hole] = [playing?.file ?? fileAt(lane, time), holeAt(lane, time)];
  const clock = `${timeText(lane, time)} · ${lane.name}`;
  if (!titled) $("title").textContent = clock;
  $("clock").textContent = titled && lane.clock ? clock : "";
  $("source").textContent = file ? `${file.name} at ${offsetText(time - file.zero + 0.001)}` : "";
  $("blind").textContent = hole?.state === "blind" ? `Not analysed: ${holeText(hole)}` : "";
  $("original").hidden = !state.event || Boolean(playing?.file);
  lane.view?.draw();
}

function select(event, lane, time) {
  state.event?.card.removeAttribute("aria-current");
  Object.assign(state, { event, lane, time, move: null });
  if (event) {
    event.card.ariaCurrent = "true";
    if (event.near_miss) $("near-misses").open = true;
    // scrollIntoView would move the whole page as well.
    const list = event.item.parentElement;
    const [outer, item] = [list, event.item].map((element) => element.getBoundingClientRect());
    list.scrollTop += Math.min(0, item.top - outer.top) || Math.max(0, item.bottom - outer.bottom);
  }
  $("original").hidden = true;
  $("blind").textContent = "";
  if (lane) moveCursor(lane, time);
  drawLanes();
  announce("chosen");
}

// A little before `time`, if that is footage too.
function leadIn(lane, time) {
  return Math.min(time, nextFootage(lane, time - LEAD_SECONDS) ?? time);
}

// A `preview` is the page's choice and not the reviewer's: it stands still, and J has yet to visit it.
function showEvent(event, { time, preview = false, original = false } = {}) {
  const { lane, card, clip_span: clip } = event;
  const picture = card.querySelector("img")?.getAttribute("src");
  const inClip = clip && !original && wantsClips() && (time === undefined || within([clip], time));
  if (inClip) playClip(event, time, !preview);
  else if (preview && picture && !served) screen({ picture });
  else playFootage(lane, time ?? (preview ? event.start : leadIn(lane, event.start)), !preview);
  caption({
    title: `${event.near_miss ? "Near miss: " : ""}${event.kind.replaceAll("_", " ")} at ${timeText(lane, event.start)}`,
    reason: card.querySelector(".reason").textContent,
    shares: event.shares,
  });
  if (inClip && (clip[0] > event.start + 1 || clip[1] < event.end - 1)) {
    remark("The clip shows only the part around the peak.");
  }
  state.visited = preview ? null : event;
  select(event, lane, time ?? event.start);
}

function showMoment(lane, time, { start = true, title, reason } = {}) {
  playFootage(lane, time, start);
  caption({ title, reason: reason ?? (within(lane.movement, time) ? "Something moved." : "") });
  select(null, lane, time);
}

function showWords(title, words) {
  screen({ words });
  caption({ title });
  select(null, null, null);
}

function showRoutes(lane, [time, picture]) {
  screen({ picture });
  caption({
    title: `Routes · ${lane.name}`,
    reason: "Busier routes are brighter. A track is red while it takes part in an event.",
  });
  select(null, lane, time);
}

function playOrPause() {
  // A file that is still being opened starts or not once it is at its place.
  if (playing && (playing.zero === undefined || playing.winding)) playing.start = !playing.start;
  else if (playing) {
    playing.start = player.paused;
    player.paused ? resume() : player.pause();
  } else if (state.event) showEvent(state.event);
  else if (state.lane) showMoment(state.lane, state.time);
}

$("original").onclick = () => showEvent(state.event, { original: true });
$("still").onclick = () => state.event && showEvent(state.event);
player.addEventListener("play", () => (state.visited = state.event ?? state.visited));
