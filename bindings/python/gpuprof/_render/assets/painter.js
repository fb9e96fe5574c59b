// Draws the timeline on a canvas: an overview of the whole span, a ruler, and the lanes.

const OVERVIEW_HEIGHT = 26;
const RULER_HEIGHT = 24;
const LANE_HEIGHTS = { events: 26, gaps: 20, ranges: 17, track: 28 };
const LEAST_SLICE = 2; // in pixels. Narrower ones are drawn together, as a bar of their share

class Painter {
  constructor(canvas, model) {
    this.canvas = canvas;
    this.model = model;
    this.context = canvas.getContext("2d");
    let [y, group] = [OVERVIEW_HEIGHT + RULER_HEIGHT, null];
    for (const lane of model.lanes) {
      lane.opensGroup = lane.group !== group;
      group = lane.group;
      lane.top = y + (lane.opensGroup ? 8 : 0);
      lane.height = LANE_HEIGHTS[lane.type];
      y = lane.top + lane.height + 3;
    }
    this.height = y + 5;
    canvas.style.height = `${this.height}px`;
  }

  /** `view` is the span that is shown. The lanes have the pixels from `left` to `right`. */
  measure(view) {
    this.view = view;
    this.width = this.canvas.clientWidth;
    this.isNarrow = this.width < 600;
    this.left = this.isNarrow ? 74 : 176;
    this.right = Math.max(this.width - 8, this.left + 1);
    this.perPixel = (view[1] - view[0]) / (this.right - this.left);
  }

  xOf(time) {
    return this.left + (time - this.view[0]) / this.perPixel;
  }

  timeAt(x) {
    return this.view[0] + (x - this.left) * this.perPixel;
  }

  draw(view, selected) {
    const { canvas, context, model } = this;
    const style = getComputedStyle(canvas);
    this.ink = style.color;
    this.font = `11px ${style.fontFamily}`;
    this.measure(model.span);
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    context.font = this.font;

    this.drawOverview(view);
    this.measure(view);
    this.drawNames();
    context.beginPath();
    context.rect(this.left, OVERVIEW_HEIGHT, this.right - this.left, this.height);
    context.clip();
    this.drawRuler();
    context.font = `11px ${style.getPropertyValue("--mono")}`;
    for (const lane of model.lanes) this.drawLane(lane);
    this.drawMissing();
    if (selected) this.drawOutline(selected.lane, selected.at);
  }

  fill(color, alpha, x, y, width, height) {
    this.context.fillStyle = color;
    this.context.globalAlpha = alpha;
    this.context.fillRect(x, y, width, height);
  }

  /** Cuts the text to the width. */
  write(text, color, alpha, x, y, width) {
    const { context } = this;
    let shown = text.slice(0, Math.max(0, width / 3));
    const needed = context.measureText(shown).width;
    if (needed > width || shown !== text) {
      const fitting = Math.floor(shown.length * Math.min(1, width / needed));
      shown = fitting > 3 ? `${shown.slice(0, fitting - 1)}\u2026` : "";
    }
    context.fillStyle = color;
    context.globalAlpha = alpha;
    context.fillText(shown, x, y);
  }

  /** How much work each pixel of the whole span has, with a frame around the view. */
  drawOverview(view) {
    const { work } = this.model;
    const [top, height] = [6, OVERVIEW_HEIGHT - 8];
    this.fill(this.ink, 0.05, this.left, top, this.right - this.left, height);
    const until = (x) => work.reduce((sum, lane) => sum + lane.coveredUntil(this.timeAt(x)), 0);
    for (let x = this.left; x < this.right; x++) {
      const bar = (height * (until(x + 1) - until(x))) / this.perPixel / work.length;
      this.fill(WORK_COLORS[0], 0.75, x, top + height - bar, 1, bar);
    }
    const x = this.xOf(view[0]);
    const width = Math.max(2, this.xOf(view[1]) - x);
    this.context.globalAlpha = 0.7;
    this.context.strokeStyle = this.ink;
    const isZoomed = width < this.right - this.left - 1;
    if (isZoomed) this.context.strokeRect(x, top - 1.5, width, height + 3);
    this.write("all work", this.ink, 0.62, 10, top + height / 2, this.left - 14);
    const shown = timeText(view[1] - view[0]) + (this.isNarrow ? "" : " shown");
    this.write(shown, this.ink, 0.62, 10, OVERVIEW_HEIGHT + RULER_HEIGHT / 2, this.left - 14);
  }

  drawNames() {
    const x = this.isNarrow ? 10 : 58;
    for (const lane of this.model.lanes) {
      const y = lane.top + lane.height / 2;
      const showsGroup = lane.opensGroup && (!this.isNarrow || this.model.work.length > 1);
      if (lane.opensGroup) this.fill(this.ink, 0.12, 0, lane.top - 6, this.width, 1);
      this.context.font = `600 ${this.font}`;
      if (showsGroup) this.write(lane.group, this.ink, 1, 10, y, 48);
      this.context.font = this.font;
      if (showsGroup && this.isNarrow) continue;
      this.write(lane.name, this.ink, 0.62, x, y, this.left - x - 4);
    }
  }

  /** Ticks are 1, 2 or 5 times a power of ten apart, and have the digits that tell them apart. */
  drawRuler() {
    const least = Math.max(1, 110 * this.perPixel);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
    const unit = clamp(Math.floor(Math.log10(Math.max(1, this.view[1])) / 3), 0, 3);
    const digits = clamp(3 * unit - Math.floor(Math.log10(step)), 0, 9);
    const first = Math.floor(this.view[0] / step);
    for (let tick = 0; tick <= (this.view[1] - this.view[0]) / step + 1; tick++) {
      const time = (first + tick) * step;
      const x = Math.round(this.xOf(time));
      const text = `${(time / 1000 ** unit).toFixed(digits)} ${TIME_UNITS[unit]}`;
      this.fill(this.ink, 0.09, x, OVERVIEW_HEIGHT + 6, 1, this.height);
      if (x < this.left || x + 5 + this.context.measureText(text).width > this.right) continue;
      this.write(text, this.ink, 0.62, x + 5, OVERVIEW_HEIGHT + RULER_HEIGHT / 2, 110);
    }
  }

  /** During a search the lane is faint, and what was found is drawn over it. */
  drawLane(lane) {
    if (lane.type === "track") return this.drawTrack(lane);
    const alpha = lane.type === "gaps" ? 0.8 : 1;
    this.drawSlices(lane, lane, lane.found ? 0.2 : alpha, 1);
    if (lane.found) this.drawSlices(lane.found, lane, alpha, lane.height / 2);
  }

  drawSlices(slices, { top, height }, alpha, leastBar) {
    const { from, to, ids, sums } = slices;
    const isWide = (at) => to[at] - from[at] >= LEAST_SLICE * this.perPixel;
    let at = Math.max(0, firstAbove(to, this.view[0]) - 1);
    while (at < slices.count && from[at] <= this.view[1]) {
      const x = Math.max(this.xOf(from[at]), this.left - LEAST_SLICE);
      if (isWide(at)) {
        const width = Math.min(this.xOf(to[at]), this.right + LEAST_SLICE) - x;
        const { color, label } = slices.look(ids[at++]);
        if (width <= 0) continue;
        this.fill(color, alpha, x, top, width - (width > 4 ? 0.5 : 0), height);
        if (width > 28) this.write(label, LABEL_COLOR, alpha, x + 5, top + height / 2, width - 9);
        continue;
      }
      // All the narrow slices that begin in this pixel, in the colour of the one at their middle.
      const pixel = Math.floor(x);
      let end = Math.max(at + 1, firstAbove(from, this.timeAt(pixel + 1), at));
      if (end - 1 > at && isWide(end - 1)) end--;
      const middle = clamp(firstAbove(sums, (sums[at] + sums[end]) / 2, at) - 1, at, end - 1);
      const pixels = (sums[end] - sums[at]) / this.perPixel;
      const bar = clamp(height * pixels, leastBar, height);
      const { color } = slices.look(ids[middle]);
      this.fill(color, alpha, pixel, top + height - bar, Math.max(1, pixels), bar);
      at = end;
    }
  }

  /** Each pixel has the mean level of its time. */
  drawTrack(lane) {
    const areaUntil = (time) => {
      const at = firstAbove(lane.to, time);
      const inside = at < lane.count ? Math.max(0, time - lane.from[at]) : 0;
      return lane.areas[at] + (inside && inside * lane.levels[lane.ids[at]]);
    };
    for (let x = this.left; x < this.right; x++) {
      const [from, to] = [this.timeAt(x), this.timeAt(x + 1)];
      const sampled = lane.coveredUntil(to) - lane.coveredUntil(from);
      if (sampled <= 0) continue;
      const bar = lane.height * clamp((areaUntil(to) - areaUntil(from)) / sampled / 100, 0, 1);
      this.fill(this.ink, 0.04, x, lane.top, 1, lane.height);
      this.fill(WORK_COLORS[1], 0.8, x, lane.top + lane.height - bar, 1, bar);
    }
  }

  /** Shades where max_launches dropped rows. */
  drawMissing() {
    const { span, kept } = this.model;
    const top = OVERVIEW_HEIGHT + RULER_HEIGHT;
    const parts = kept[0] < kept[1] ? [[span[0], kept[0]], [kept[1], span[1]]] : [span];
    this.context.font = this.font;
    for (const part of parts) {
      const [x, end] = part.map((time) => clamp(this.xOf(time), this.left, this.right));
      if (end <= x) continue;
      this.fill(this.ink, 0.09, x, top + 3, end - x, this.height);
      this.write("rows are missing", this.ink, 0.62, x + 8, this.height - 16, end - x - 12);
    }
  }

  drawOutline(lane, at) {
    const edge = (time) => clamp(this.xOf(time), this.left - 4, this.right + 4);
    const x = edge(lane.from[at]);
    Object.assign(this.context, { globalAlpha: 1, strokeStyle: this.ink, lineWidth: 1.5 });
    this.context.strokeRect(x, lane.top, Math.max(1, edge(lane.to[at]) - x), lane.height);
  }
}

