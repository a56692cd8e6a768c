// Any file's footage, which the server turns into H.264 a stretch at a time as it is watched.

const STRETCH_SECONDS = 20;
const AHEAD_SECONDS = 8;
const FORMAT = 'video/mp4; codecs="avc1.42C01F"';

async function openStream(mine, time, start) {
  const source = new MediaSource();
  const url = (player.src = URL.createObjectURL(source));
  mine.close = () => {
    mine.stream?.stop();
    URL.revokeObjectURL(url);
  };
  mine.start = start;
  await once(source, "sourceopen");
  if (playing !== mine) return;
  mine.stream = new Stream(source, mine.file);
  mine.zero = mine.file.zero;
  player.currentTime = time - mine.zero;
  mine.stream.fill();
  if (mine.start) resume();
}

class Stream {
  constructor(source, file) {
    Object.assign(this, { source, file, length: file.end - file.zero, queue: Promise.resolve() });
    source.duration = this.length;
    this.buffer = source.addSourceBuffer(FORMAT);
  }

  stop() {
    this.loading?.stopper.abort();
    this.loading = null;
  }

  // Ask for what comes after the pictures at hand, unless it is on its way.
  fill() {
    const { buffered } = this.buffer;
    const { lane, zero } = this.file;
    const now = Math.min(player.currentTime, this.length - 0.02);
    let reached = now;
    for (let at = 0; at < buffered.length; at++) {
      if (buffered.start(at) - 0.01 <= now && now < buffered.end(at)) reached = buffered.end(at);
    }
    if (this.loading && this.loading.from - 0.01 <= reached && reached <= this.loading.reached() + 1) return;
    const hole = lane.holes.find((hole) => hasNoPictures(hole) && hole.end > zero + reached + 0.01);
    // The player needs pictures a little way into a hole, to get there and be sent on.
    const until = Math.min(this.length, hole ? Math.max(hole.start - zero, now) + 1 : Infinity);
    if (reached - now > AHEAD_SECONDS || reached > until - 0.01 || reached === this.failedAt) return;
    this.stop();
    const loading = { from: reached, stopper: new AbortController(), reached: () => this.endOf(reached) };
    this.loading = loading;
    this.queue = this.queue.then(() => this.load(loading, Math.min(reached + STRETCH_SECONDS, until)));
  }

  endOf(time) {
    const { buffered } = this.buffer;
    const ends = Array.from({ length: buffered.length }, (_, at) =>
      buffered.start(at) <= time + 0.01 ? buffered.end(at) : 0,
    );
    return Math.max(time, ...ends);
  }

  async load({ from, stopper: { signal } }, to) {
    const { source, buffer, file } = this;
    try {
      const answer = await request(address("footage", { video: file.name, start: from, end: to }), {
        signal,
      });
      if (source.readyState === "open") buffer.abort();
      buffer.timestampOffset = from;
      const reader = answer.body.getReader();
      for (let part; !(part = await reader.read()).done;) {
        buffer.appendBuffer(part.value);
        await once(buffer, "updateend");
      }
      if (to === this.length) source.endOfStream();
    } catch (error) {
      if (signal.aborted) return;
      this.failedAt = from;
      this.failure = error;
    }
    if (signal.aborted) return;
    this.loading = null;
    this.check();
  }

  check() {
    if (!(Math.abs(player.currentTime - this.failedAt) < 0.5)) return this.fill();
    screen({ words: `This footage cannot be played. ${this.failure.message}` });
  }
}

for (const change of ["seeking", "timeupdate", "waiting"]) {
  player.addEventListener(change, () => playing?.stream?.check());
}
