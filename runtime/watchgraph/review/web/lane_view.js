// One timeline, drawn on a canvas.

const SNAP_PIXELS = 6;
const TICK_SECONDS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
].concat([1, 2, 7, 14, 30, 90, 365, 3650].map((days) => days * 86400));
const HOLE_LOOKS = {
  "not recorded": { ink: "faint", ground: "panel", stripe: 1 },
  blind: { ink: "blind", ground: "blind-ground", stripe: 3 },
  unreadable: { ink: "warn", ground: "warn-ground", stripe: 4 },
};
const hiddenTerms = new Set();
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

class LaneView {
  constructor(lane) {
    this.lane = lane;
    this.series = lane.series.map(([name, text]) => [
      name,
      Uint8Array.from(atob(text), (c) => c.charCodeAt(0)),
    ]);
    this.readout = make("span");
    this.canvas = make("canvas", {
      className: this.series.length ? "" : "flat",
      role: "slider",
      tabIndex: 0,
    });
    this.canvas.ariaLabel = `Timeline of ${lane.name}. Arrows move, Enter plays, plus and minus zoom.`;
    this.canvas.onkeydown = (press) => this.press(press);
    // A click leaves the focus alone, so that the arrows still step through the events.
    this.canvas.onmousedown = (click) => (click.preventDefault(), document.activeElement.blur());
    const heading = make("h3", {}, make("bdi", {}, lane.name), this.readout);
    this.element = make(
      "div",
      { className: "lane" },
      make("div", { className: "plot" }, heading, this.canvas, $("timeline-keys").content.cloneNode(true)),
    );
    if (lane.routes.length) {
      this.routes = make("img", { alt: "" });
      const onclick = () => (showRoutes(lane, this.route()), reveal());
      this.element.append(make("button", { className: "routes", onclick }, this.routes, "Routes"));
    }
    this.canvas.onpointerdown = (pointer) => {
      if (pointer.button) return;
      this.pressed = pointer.offsetX;
      this.canvas.setPointerCapture(pointer.pointerId);
    };
    this.canvas.onpointermove = (pointer) => this.point(pointer.offsetX);
    this.canvas.onpointerup = (pointer) => this.release(pointer.offsetX);
    this.canvas.onpointerleave = this.canvas.onpointercancel = () => this.point((this.pressed = undefined));
  }

  x = (time) => ((time - this.from) / (this.to - this.from)) * this.width;
  time = (x) => this.from + (clamp(x, 0, this.width) / this.width) * (this.to - this.from);

  // The picture of the recording that the cursor is in.
  route() {
    const { routes } = this.lane;
    return (state.lane === this.lane && routes.findLast(([start]) => start <= state.time)) || routes[0];
  }

  point(x) {
    this.pointer = x;
    this.draw();
  }

  release(x) {
    const { pressed, lane } = this;
    this.pressed = undefined;
    if (pressed === undefined) return;
    if (Math.abs(x - pressed) > SNAP_PIXELS) {
      return zoom(
        lane,
        Math.floor(this.time(Math.min(x, pressed))),
        Math.ceil(this.time(Math.max(x, pressed))),
      );
    }
    const time = this.time(x);
    const distance = ([start, end]) => Math.max(this.x(start) - x, x - this.x(end), 0);
    const nearest = (items, span) =>
      items
        .filter((item) => distance(span(item)) <= SNAP_PIXELS)
        .sort((a, b) => distance(span(a)) - distance(span(b)))[0];
    // At a week's width a pixel is a quarter of an hour, so a click on a thin mark means its start.
    const moment = ([start, end]) =>
      this.x(end) - this.x(start) > 2 * SNAP_PIXELS ? clamp(time, start, end) : start;
    const event = nearest(
      lane.events.filter(({ item }) => !item.hidden),
      ({ start, end }) => [start, end],
    );
    const movement = nearest(lane.movement, (span) => span);
    const hole = !event && !movement && nearest(lane.holes, ({ start, end }) => [start, end]);
    const isThin =
      hole && this.x(hole.end) - this.x(hole.start) < SNAP_PIXELS && hole.state !== "not recorded";
    if (event) showEvent(event, { time: moment([event.start, event.end]) });
    else showMoment(lane, movement ? moment(movement) : isThin ? hole.start : time);
    reveal();
  }

  press(press) {
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    const { lane, from, to } = this;
    const [time, span] = [state.lane === lane ? clamp(state.time, from, to) : from, to - from];
    const stride = Math.max(1, span / (press.shiftKey ? 10 : 100));
    const go = (target) => showMoment(lane, clamp(target, from, to - 0.05), { start: false });
    const scale = (by) => {
      const [start, end] = [time - (span * by) / 2, time + (span * by) / 2];
      const [first, last] = this.whole();
      if (end - start >= last - first) zoomOut();
      else zoom(lane, Math.floor(Math.max(first, start)), Math.ceil(Math.min(last, end)));
    };
    const play = () => (state.lane === lane ? playOrPause() : showMoment(lane, time));
    const action = {
      ArrowRight: () => go(time + stride),
      ArrowLeft: () => go(time - stride),
      Home: () => go(Math.max(from, lane.files[0]?.start ?? from)),
      End: () => go(lane.files.at(-1)?.end - 1 || to),
      Enter: play,
      " ": play,
      "+": () => scale(1 / 2),
      "=": () => scale(1 / 2),
      "-": () => scale(2),
      0: zoomOut,
    }[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }

  whole() {
    return this.lane.clock ? [clockStart, clockEnd] : [this.lane.start, this.lane.end];
  }

  draw() {
    const { canvas, lane } = this;
    if (!canvas.isConnected) return;
    const whole = this.whole();
    const [from, to] = chosenTimes(lane).map((time) => clamp(time, ...whole));
    [this.from, this.to] = from < to ? [from, to] : whole;
    const [width, height] = [(this.width = canvas.clientWidth), canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const floor = height - 26;

    const spans = (items) => items.map(({ start, end }) => [start, end]);
    const holes = (name) => {
      const { ink, ground, stripe } = HOLE_LOOKS[name];
      const some = spans(lane.holes.filter(({ state }) => state === name));
      for (const paint of [theme(ground), hatching(pen, theme(ink), stripe)])
        this.bands(some, 4, floor + 8, paint, stripe + 1);
    };
    this.bands(spans([lane]), 4, floor + 8, theme("page"));
    holes("not recorded");
    const listed = lane.events.filter(({ item }) => !item.hidden);
    const [shown, near] = [false, true].map((near) =>
      spans(listed.filter((event) => event.near_miss === near)),
    );
    pen.globalAlpha = this.series.length ? 0.14 : 1;
    this.bands(shown, 4, floor, theme("alert"));
    pen.globalAlpha = 1;
    this.curves(12, floor);
    holes("blind");
    holes("unreadable");
    this.bands(near, 4, 9, theme("soft"), 4);
    this.bands(shown, 4, 9, theme("alert"));
    this.bands(lane.movement, floor + 2, floor + 8, theme("movement"), 1);
    this.axis(floor + 8);
    if (state.lane === lane) this.bands([[state.time, state.time]], 0, floor + 12, theme("accent"));
    pen.globalAlpha = 0.3;
    if (this.pointer !== undefined) {
      const ends = [this.pointer, this.pressed ?? this.pointer].sort((a, b) => a - b);
      this.bands([ends.map(this.time)], 4, floor + 8, theme("accent"));
    }
    this.readout.textContent = this.readout.title = this.describe();
    const cursor = state.lane === lane ? state.time : this.from;
    const values = { Min: this.from, Max: this.to, Now: cursor, Text: timeText(lane, cursor) };
    for (const [name, value] of Object.entries(values)) canvas[`ariaValue${name}`] = value;
    if (this.routes && this.routes.getAttribute("src") !== this.route()[1]) this.routes.src = this.route()[1];
  }

  bands(spans, top, bottom, ink, least = 2) {
    this.pen.fillStyle = ink;
    this.pen.beginPath();
    for (const [start, end] of spans) {
      if (end < this.from || start > this.to) continue;
      const left = Math.min(Math.floor(Math.max(0, this.x(start))), this.width - least);
      this.pen.rect(
        left,
        top,
        Math.max(least, Math.ceil(Math.min(this.width, this.x(end))) - left),
        bottom - top,
      );
    }
    this.pen.fill();
  }

  // The highest level under a column of pixels; 0 is no value.
  level(levels, x) {
    const [first, last] = [x, x + 1].map((edge) =>
      Math.floor((this.time(edge) - this.lane.from) / this.lane.step),
    );
    let highest = 0;
    for (let bin = Math.max(0, first); bin <= last && bin < levels.length; bin++)
      highest = Math.max(highest, levels[bin]);
    return highest;
  }

  curves(top, floor) {
    const { pen, lane } = this;
    if (!this.series.length) return;
    const y = (share) => floor - share * (floor - top);
    const trace = (levels, ink, fill) => {
      pen.beginPath();
      pen.strokeStyle = pen.fillStyle = ink;
      for (let x = 0, before = 0; x < this.width; x++) {
        const level = this.level(levels, x);
        const height = y((level - 1) / 254);
        if (level && fill) pen.fillRect(x, height, 1, floor - height + 1);
        else if (level) pen[before ? "lineTo" : "moveTo"](x + 0.5, height);
        before = level;
      }
      pen.stroke();
    };
    const [[, score], ...terms] = this.series;
    pen.lineJoin = "round";
    trace(score, theme("area"), true);
    for (const [name, levels] of terms) if (!hiddenTerms.has(name)) trace(levels, termInk(name));
    if (lane.threshold === null) return;
    pen.fillStyle = theme("alert");
    const threshold = Math.round(y(lane.threshold / lane.top));
    for (let x = 0; x < this.width; x += 8) pen.fillRect(x, threshold, 4, 1);
    pen.fillText(Number(lane.threshold.toPrecision(2)), 3, threshold - 3);
  }

  axis(top) {
    const { pen, lane } = this;
    const step = TICK_SECONDS.find((seconds) => this.x(this.from + seconds) >= 72) ?? Infinity;
    pen.fillStyle = theme("soft");
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const day = {
        timeZone: "UTC",
        weekday: step < 7 * 86400 ? "short" : undefined,
        day: "numeric",
        month: "short",
      };
      let text = lane.clock ? isoText(time).slice(11, step < 60 ? 19 : 16) : offsetText(time);
      if (lane.clock && time % 86400 === 0) text = new Date(time * 1000).toLocaleDateString("en-GB", day);
      const { width } = pen.measureText(text);
      pen.fillRect(Math.min(Math.round(this.x(time)), this.width - 1), top, 1, 4);
      pen.fillText(text, Math.min(Math.max(0, this.x(time) - width / 2), this.width - width), top + 15);
    }
  }

  describe() {
    const { lane, pointer } = this;
    if (pointer === undefined) {
      const [from, to] = [this.from, this.to].map((time) =>
        timeText(lane, time).slice(0, this.to - this.from < 600 ? 19 : 16),
      );
      return lane.clock ? `${from} to ${to.slice(0, 10) === from.slice(0, 10) ? to.slice(11) : to}` : "";
    }
    const time = this.time(pointer);
    const level = this.series.length && this.level(this.series[0][1], pointer);
    const hole = lane.holes.find(
      ({ start, end }) => this.x(start) - 2 <= pointer && pointer <= this.x(end) + 2,
    );
    const score = level ? `score ${(((level - 1) / 254) * lane.top).toFixed(2)}` : "";
    const what = hole ? holeText(hole) : score;
    return [timeText(lane, time), what].filter(Boolean).join(" · ");
  }
}

function hatching(pen, ink, thickness = 2) {
  const tile = make("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = ink;
  for (let x = 0; x < 6; x++) for (const wrap of [0, 6]) tile.fillRect(x - wrap, 5 - x, thickness, 1);
  return pen.createPattern(tile.canvas, "repeat");
}
