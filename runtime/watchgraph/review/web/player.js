// The player: a clip, or a camera's footage from any moment on, through its files and past its holes.

const player = $("player");
const NEXT_FILE_SECONDS = 1; // Names give whole seconds, so a smaller hole between files is none.
const OVERSHOOT_SECONDS = 0.25;
const PATIENCE_MS = 3000;
let playing = null; // The lane, the file unless it is a clip, and `zero`: the lane's time at the player's 0.

function screen({ video = false, picture, words = "" }) {
  player.pause();
  playing?.close?.();
  playing = null;
  $("viewer").hidden = false;
  player.hidden = !video;
  player.classList.remove("searching");
  $("still").hidden = video || !picture;
  $("blank").hidden = Boolean(video || picture) && !words;
  $("blank").textContent = words;
  if (video && picture) player.poster = picture;
  else player.removeAttribute("poster");
  if (!video && picture) $("still").src = picture;
  announce("screen");
}

// Playing is refused when something else is chosen first, or for a file that the error handler explains.
const resume = () => player.play().catch(() => {});

const after = (ms) => new Promise((later) => setTimeout(later, ms));
const once = (target, what) =>
  new Promise((happened) => target.addEventListener(what, happened, { once: true }));

function playClip(event, time, start) {
  screen({ video: true, picture: event.card.querySelector("img")?.getAttribute("src") });
  player.src = event.card.getAttribute("href");
  playing = { lane: event.lane, zero: event.clip_span[0] };
  if (time > playing.zero) player.currentTime = time - playing.zero;
  if (start) resume();
}

const hasNoPictures = (hole) => hole && hole.state !== "blind";

function playFootage(lane, time, start = true) {
  const [file, hole] = [fileAt(lane, time), holeAt(lane, time)];
  if (hole?.state === "unreadable") {
    return screen({
      words: `This stretch could not be read. ${[hole.file, hole.cause].filter(Boolean).join(": ")}`,
    });
  }
  if (!file || hasNoPictures(hole)) return screen({ words: "Nothing was recorded at this time." });
  const isOpen = playing?.file === file && playing.zero !== undefined && !playing.winding;
  if (!isOpen || (!served && time - playing.zero > player.duration)) {
    screen({ video: true });
    playing = { lane, file };
    return (served ? openStream : openOriginal)(playing, time, start);
  }
  player.currentTime = time - playing.zero;
  playing.wanted = time;
  start ? resume() : player.pause();
}

// The first moment from `time` on of which there are pictures.
function nextFootage(lane, time) {
  for (;;) {
    const file = lane.files.find((file) => file.end > time + 0.01);
    if (!file) return null;
    time = Math.max(time, file.start);
    const hole = holeAt(lane, time);
    if (!hasNoPictures(hole)) return time;
    time = hole.end;
  }
}

function playOn(time) {
  const { lane } = playing;
  const next = nextFootage(lane, time);
  if (next === null) {
    player.pause();
    return remark("The footage of this camera ends here.");
  }
  playFootage(lane, next);
  const hole = holeAt(lane, (time + next) / 2);
  if (hole || next - time > NEXT_FILE_SECONDS) {
    remark(`Skipped ${lengthText(next - time)}: ${hole ? holeText(hole) : "not recorded"}`);
  }
}

// A file's first timestamp may be anything, and browsers differ in what they make of it. So ask the player.
async function openOriginal(mine, time, start, from = time) {
  const { file } = mine;
  Object.assign(mine, { zero: undefined, wanted: time, start, from });
  player.classList.add("searching");
  player.playbackRate = player.defaultPlaybackRate;
  const isLoaded = player.getAttribute("src") === file.source && player.readyState && !player.error;
  if (!isLoaded || file.first === undefined) await load(mine);
  if (playing !== mine) return;
  mine.zero = file.zero - (file.first ?? player.currentTime);
  mine.winding = true;
  await seekTo(mine, from);
  if (from < time && playing === mine) await windTo(mine, time);
  mine.winding = false;
  if (playing !== mine) return;
  player.classList.remove("searching");
  if (!mine.start) player.pause();
  else player.ended ? playOn(file.end) : resume();
}

async function load(mine) {
  player.src = mine.file.source;
  const shown = new Promise((found) =>
    player.requestVideoFrameCallback((_, frame) => found(frame.mediaTime)),
  );
  await once(player, "loadeddata");
  // A page in the background shows no frames.
  const first = await Promise.race([shown, after(document.hidden ? 0 : PATIENCE_MS)]);
  if (playing === mine) mine.file.first ??= first;
}

// Chromium takes an MP4's length for its end, even if it begins late, and seeks no further than that or than it
// has read. Each seek makes it read on by some seconds.
async function seekTo(mine, time) {
  const target = time - mine.zero;
  for (let reached; playing === mine; ) {
    player.currentTime = target;
    if (target <= player.duration || reached === player.duration) return;
    reached = player.duration;
    const isFar = target - reached > 10;
    if (isFar) remark(`Winding forward: ${lengthText(target - reached)} to go.`);
    await once(player, "seeked").then(() => after(10));
    if (reached === player.duration) await Promise.race([once(player, "durationchange"), after(PATIENCE_MS)]);
    if (isFar && playing === mine) remark("");
  }
}

// Play up to `time`, ever more slowly. At speed, the clock of a busy machine may overshoot, and Chromium's
// pictures may run seconds ahead of its clock. Then begin again with less haste.
async function windTo(mine, time) {
  let shown = -Infinity;
  const note = (_, frame) => {
    if (!player.seeking) shown = frame.mediaTime;
    if (playing === mine && mine.winding) player.requestVideoFrameCallback(note);
  };
  const left = () => time - mine.zero - player.currentTime;
  const hasOvershot = () => mine.zero + Math.max(player.currentTime, shown) > time + OVERSHOOT_SECONDS;
  player.requestVideoFrameCallback(note);
  for (let haste = 2; playing === mine; haste /= 2) {
    resume();
    while (playing === mine && !player.ended && left() > 0 && !hasOvershot()) {
      player.playbackRate = clamp(haste * left(), 0.25, 16);
      await after(25);
    }
    if (playing !== mine || !hasOvershot() || haste < 0.1) break;
    [player.currentTime, shown] = [mine.from - mine.zero, -Infinity];
  }
  if (playing === mine) player.playbackRate = 1;
}

// Chromium cannot begin at some keyframes of an open GOP, though it plays through them. Begin earlier.
function recover() {
  const { lane, file, wanted, from, zero } = playing ?? {};
  if (served || zero === undefined || !file || player.error?.code !== MediaError.MEDIA_ERR_DECODE)
    return cannotPlay();
  const earlier = playing.retried === wanted ? from : wanted;
  if (earlier <= file.zero && playing.retried === wanted) return cannotPlay();
  const start = playing.winding ? playing.start : playing.start || !player.paused;
  playing = { lane, file, retried: wanted };
  openOriginal(playing, wanted, start, Math.max(file.zero, wanted - 2 - 3 * (wanted - earlier)));
}

function cannotPlay() {
  if (!playing) return;
  if (!playing.file)
    return screen({ words: "The clip cannot be played: it may have been moved or removed." });
  screen({
    words:
      "The browser cannot play this file, or it has been moved. " +
      "The command “watchgraph review” on this folder plays every format.",
  });
}

player.addEventListener("error", recover);
player.addEventListener("loadedmetadata", () => player.videoWidth || cannotPlay());
// The player's own bar can seek too.
player.addEventListener("seeking", () => {
  if (playing?.zero !== undefined && !playing.winding) playing.wanted = playing.zero + player.currentTime;
});
player.addEventListener("ended", () => playing?.file && !playing.winding && playOn(playing.file.end));
player.addEventListener("timeupdate", () => {
  if (playing?.zero === undefined || playing.winding || player.error) return;
  const { lane, file } = playing;
  const time = playing.zero + player.currentTime;
  moveCursor(lane, time);
  if (!file || player.paused || player.seeking) return;
  if (time > file.end + 0.05 || hasNoPictures(holeAt(lane, time))) playOn(Math.min(time, file.end));
});
