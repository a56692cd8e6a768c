// The player: a clip, or a camera's footage from any moment on, through its files and past its holes.

const player = $("player");
const NEXT_FILE_SECONDS = 1; // Names give whole seconds, so a smaller hole between files is none.
const OVERSHOOT_SECONDS = 0.25;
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
  if (playing?.file !== file || playing.zero === undefined || playing.winding) {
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
  player.src = file.source;
  const shown = new Promise((found) =>
    player.requestVideoFrameCallback((_, frame) => found(frame.mediaTime)),
  );
  await new Promise((loaded) => player.addEventListener("loadeddata", loaded, { once: true }));
  // A page in the background shows no frames.
  const late = new Promise((found) => setTimeout(() => found(null), document.hidden ? 0 : 3000));
  file.first ??= await Promise.race([shown, late]);
  if (playing !== mine) return;
  mine.zero = file.zero - (file.first ?? player.currentTime);
  player.currentTime = from - mine.zero;
  if (from < time) await windTo(mine, time);
  if (playing !== mine) return;
  player.classList.remove("searching");
  mine.start ? resume() : player.pause();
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
  mine.winding = true;
  player.requestVideoFrameCallback(note);
  for (let haste = 2; playing === mine; haste /= 2) {
    resume();
    while (playing === mine && !player.ended && left() > 0 && !hasOvershot()) {
      player.playbackRate = clamp(haste * left(), 0.25, 16);
      await new Promise((later) => setTimeout(later, 25));
    }
    if (playing !== mine || !hasOvershot() || haste < 0.1) break;
    [player.currentTime, shown] = [mine.from - mine.zero, -Infinity];
  }
  if (playing === mine) player.playbackRate = 1;
  mine.winding = false;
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
