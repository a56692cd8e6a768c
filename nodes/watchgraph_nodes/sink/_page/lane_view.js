// One timeline, drawn on a canvas.

const REACH_PIXELS = 6;
const TICK_SECONDS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
].concat([1, 2, 7, 14, 30, 90, 365, 3650].map((days) => days * 86400));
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
    this.canvas = make("canvas", { className: this.series.length ? "" : "flat", role: "img" });
    this.canvas.ariaLabel = `Timeline of ${lane.name}`;
    const heading = make("h3", {}, make("bdi", {}, lane.name), this.readout);
    this.element = make(
      "div",
      { className: "lane" },
      make("div", { className: "plot" }, heading, this.canvas),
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
  time = (x) => this.from + (Math.min(Math.max(x, 0), this.width) / this.width) * (this.to - this.from);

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
    if (Math.abs(x - pressed) > REACH_PIXELS) {
      const ends = [Math.floor(this.time(Math.min(x, pressed))), Math.ceil(this.time(Math.max(x, pressed)))];
      timeInputs(lane).forEach(
        (input, end) => (input.value = (lane.clock ? isoText : offsetText)(ends[end])),
      );
      return applyFilters();
    }
    const time = this.time(x);
    const distance = ([start, end]) => Math.max(this.x(start) - x, x - this.x(end), 0);
    const nearest = (items, span) =>
      items
        .filter((item) => distance(span(item)) <= REACH_PIXELS)
        .sort((a, b) => distance(span(a)) - distance(span(b)))[0];
    // At a week's width a pixel is a quarter of an hour, so a click on a thin mark means its start.
    const moment = ([start, end]) =>
      this.x(end) - this.x(start) > 2 * REACH_PIXELS ? Math.min(Math.max(time, start), end) : start;
    const event = nearest(
      lane.events.filter(({ item }) => !item.hidden),
      ({ start, end }) => [start, end],
    );
    const movement = nearest(lane.movement, (span) => span);
    if (event) showEvent(event, { time: moment([event.start, event.end]) });
    else showMoment(lane, movement ? moment(movement) : time);
    reveal();
  }

  draw() {
    const { canvas, lane } = this;
    if (!canvas.isConnected) return;
    const whole = lane.clock ? [clockStart, clockEnd] : [lane.start, lane.end];
    const [from, to] = chosenTimes(lane).map((time) => Math.min(Math.max(time, whole[0]), whole[1]));
    [this.from, this.to] = from < to ? [from, to] : whole;
    const [width, height] = [(this.width = canvas.clientWidth), canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const floor = height - 26;

    this.bands([[this.from, this.to]], 4, floor + 8, hatching(pen, theme("rule")));
    this.bands(
      lane.files.map((file) => [file.start, file.end]),
      4,
      floor + 8,
      theme("page"),
      1,
    );
    this.bands(lane.paused, 4, floor + 8, hatching(pen, theme("rule")));
    const shown = lane.events.filter(({ item }) => !item.hidden).map(({ start, end }) => [start, end]);
    pen.globalAlpha = this.series.length ? 0.14 : 1;
    this.bands(shown, 4, floor, theme("alert"));
    pen.globalAlpha = 1;
    this.curves(12, floor);
    this.bands(shown, 4, 9, theme("alert"));
    this.bands(lane.movement, floor + 2, floor + 8, theme("movement"), 1);
    this.bands(lane.unread, 4, floor + 8, theme("warn-ground"), 4);
    this.bands(lane.unread, 4, floor + 8, hatching(pen, theme("warn"), 4), 4);
    this.axis(floor + 8);
    if (state.lane === lane) this.bands([[state.time, state.time]], 0, floor + 12, theme("accent"));
    pen.globalAlpha = 0.3;
    if (this.pointer !== undefined) {
      const ends = [this.pointer, this.pressed ?? this.pointer].sort((a, b) => a - b);
      this.bands([ends.map(this.time)], 4, floor + 8, theme("accent"));
    }
    this.readout.textContent = this.describe();
    if (this.routes && this.routes.getAttribute("src") !== this.route()[1]) this.routes.src = this.route()[1];
  }

  bands(spans, top, bottom, ink, least = 2) {
    this.pen.fillStyle = ink;
    for (const [start, end] of spans) {
      if (end < this.from || start > this.to) continue;
      const left = Math.min(Math.floor(Math.max(0, this.x(start))), this.width - least);
      this.pen.fillRect(
        left,
        top,
        Math.max(least, Math.ceil(Math.min(this.width, this.x(end))) - left),
        bottom - top,
      );
    }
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
      const [from, to] = [this.from, this.to].map((time) => timeText(lane, time).slice(0, 16));
      return lane.clock ? `${from} to ${to.slice(0, 10) === from.slice(0, 10) ? to.slice(11) : to}` : "";
    }
    const time = this.time(pointer);
    const level = this.series.length && this.level(this.series[0][1], pointer);
    let what = level ? `score ${(((level - 1) / 254) * lane.top).toFixed(2)}` : "";
    if (!fileAt(lane, time) || within(lane.paused, time)) what = "not recorded";
    if (within(lane.unread, time)) what = "not read";
    return [timeText(lane, time), what].filter(Boolean).join(" · ");
  }
}

function hatching(pen, ink, thickness = 2) {
  const tile = make("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = ink;
  for (let x = 0; x < 6; x++) for (const wrap of [0, 6]) tile.fillRect(x - wrap, 5 - x, thickness, 1);
  return pen.createPattern(tile.canvas, "repeat");
}
