// The player, and the words beneath it.

const player = $("player");
let playing = null; // The lane in the player, and its time at the start of the clip or file.

function screen({ video, picture, words }) {
  player.pause();
  playing = null;
  $("viewer").hidden = false;
  player.hidden = !video;
  $("still").hidden = Boolean(video) || !picture;
  $("blank").hidden = Boolean(video || picture);
  $("blank").textContent = words ?? "";
  if (video) {
    if (picture) player.poster = picture;
    else player.removeAttribute("poster");
    player.src = video;
  } else if (picture) $("still").src = picture;
}

function play(lane, zero, time, start) {
  playing = { lane, zero };
  if (time > zero) player.currentTime = time - zero;
  if (start) resume();
}

// Playing is refused when the next event is chosen first, or for a file that the error handler explains.
const resume = () => player.play().catch(() => {});

function caption({ title, reason = "", shares = [], source = "", original = false }) {
  $("title").textContent = title;
  $("reason").textContent = reason;
  $("source").textContent = source;
  $("original").hidden = !original;
  const parts = shares.filter(([, share]) => share >= 0.005);
  const bar = parts.map(([name, share]) => make("i", { style: `--key: ${termInk(name)}; flex: ${share}` }));
  const keys = parts.map(([name, share]) => key(`${name} ${Math.round(share * 100)}%`, termInk(name)));
  $("shares").replaceChildren(...(parts.length ? [make("div", { className: "bar" }, ...bar), ...keys] : []));
}

function showEvent(event, { time = -Infinity, start = true } = {}) {
  const { lane, card, clip } = event;
  if (clip && time > event.start && !within([clip], time)) return showMoment(lane, time);
  const picture = card.querySelector("img")?.getAttribute("src");
  screen({ video: card.getAttribute("href"), picture, words: "This run wrote no picture of the event." });
  if (clip) play(lane, clip[0], time, start);
  const cut = clip && (clip[0] > event.start + 1 || clip[1] < event.end - 1);
  caption({
    title: `${event.kind.replaceAll("_", " ")} at ${timeText(lane, event.start)}`,
    reason: card.querySelector(".reason").textContent,
    shares: event.shares,
    source: event.file + (cut ? ". The clip shows only the part around the peak." : ""),
    original: true,
  });
  select(event, lane, Math.max(time, event.start));
}

function playOriginal(lane, time) {
  const file = fileAt(lane, time);
  if (within(lane.unread, time)) screen({ words: "This stretch could not be read." });
  else if (!file || within(lane.paused, time)) screen({ words: "Nothing was recorded at this time." });
  else {
    screen({ video: file.source });
    play(lane, file.zero, time, true);
  }
}

function playOriginalEvent() {
  const { lane, start } = state.event;
  playOriginal(lane, Math.max(start - 2, fileAt(lane, start)?.start ?? start));
}

function showMoment(lane, time) {
  const file = fileAt(lane, time);
  playOriginal(lane, time);
  caption({
    title: `${timeText(lane, time)} · ${lane.name}`,
    reason: within(lane.movement, time) ? "Something moved." : "",
    source: file ? `${file.name} at ${offsetText(time - file.zero)}` : "",
  });
  select(null, lane, time);
}

function showRoutes(lane, [time, picture]) {
  screen({ picture });
  caption({
    title: `Routes · ${lane.name}`,
    reason: "Busier routes are brighter. A track is red while it takes part in an event.",
    source: lane.clock ? `The recording from ${timeText(lane, time)}` : "",
  });
  select(null, lane, time);
}

function cannotPlay() {
  screen({
    words: "The browser cannot play this file, or it has been moved. Open it in a player, at the time below.",
  });
}

player.addEventListener("error", cannotPlay);
player.addEventListener("loadedmetadata", () => player.videoWidth || cannotPlay());
player.addEventListener("timeupdate", () => {
  if (!playing) return;
  state.time = playing.zero + player.currentTime;
  playing.lane.view?.draw();
});
$("original").addEventListener("click", playOriginalEvent);
