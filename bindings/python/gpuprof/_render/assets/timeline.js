// The timeline's view and selection, and how the pointer and the keyboard change them.

const LEAST_VIEW_NS = 100;
const REACH = 3; // in pixels, from the pointer to a slice

class Timeline {
  constructor(section, data, tooltip) {
    Object.assign(this, { section, data, tooltip });
    this.canvas = section.querySelector("canvas");
    this.status = section.querySelector(".status");
    this.usage = this.status.textContent;
    this.model = new Lanes(data);
    this.painter = new Painter(this.canvas, this.model);
    this.view = [...this.model.span];
    this.selected = null; // a lane, and a place in it
    this.listenToPointer();
    this.listenToKeys();
    this.painter.draw(this.view);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  redraw() {
    this.painter.measure(this.view);
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.painter.draw(this.view, this.selected);
    });
  }

  get length() {
    return this.view[1] - this.view[0];
  }

  show(from, length) {
    const [first, last] = this.model.span;
    length = Math.min(Math.max(length, LEAST_VIEW_NS), last - first);
    from = clamp(from, first, last - length);
    this.view = [from, from + length];
    this.canvas.setAttribute("aria-label", `Timeline: ${timeText(length)} from ${timeText(from)}`);
    this.redraw();
  }

  /** Keeps `time` where it is: by default the selection if that is in view, or else the middle. */
  zoom(factor, time) {
    const selected = this.selected?.lane.from[this.selected.at];
    const isInView = selected >= this.view[0] && selected <= this.view[1];
    time ??= isInView ? selected : this.view[0] + this.length / 2;
    factor = Math.max(factor, LEAST_VIEW_NS / this.length);
    this.show(time - (time - this.view[0]) * factor, this.length * factor);
  }

  move(share) {
    this.show(this.view[0] + share * this.length, this.length);
  }

  fit() {
    if (!this.selected) return;
    const { lane, at } = this.selected;
    const length = Math.max(3 * (lane.to[at] - lane.from[at]), LEAST_VIEW_NS);
    this.show((lane.from[at] + lane.to[at] - length) / 2, length);
  }

  describe({ lane, at }) {
    return lane.describe(lane.ids[at], lane.from[at], lane.to[at]);
  }

  select(slice) {
    this.selected = slice;
    this.redraw();
    if (!slice) return this.status.replaceChildren(this.usage);
    const { title, facts, view, origin } = this.describe(slice);
    const line = origin?.location ? linkTo(origin.view, origin.location) : "";
    const text = facts.filter(Boolean).join(" \u00b7 ");
    this.status.replaceChildren(linkTo(view, title), element("span", {}, text), line);
    const from = slice.lane.from[slice.at];
    if (slice.lane.to[slice.at] < this.view[0] || from > this.view[1]) {
      this.show(from - this.length / 2, this.length);
    }
  }

  /** Selects the longest slice of these lanes whose id passes the test, and zooms to it. */
  selectLongest(type, passes = () => true) {
    let [longest, length] = [null, -1];
    for (const lane of this.model.lanes.filter((each) => each.type === type)) {
      for (let at = 0; at < lane.count; at++) {
        if (lane.to[at] - lane.from[at] <= length || !passes(lane.ids[at])) continue;
        [longest, length] = [{ lane, at }, lane.to[at] - lane.from[at]];
      }
    }
    this.select(longest);
    this.fit();
  }

  showKernel(row) {
    this.selectLongest("events", (id) => this.model.kindOf(id).kernel_row === row);
    this.section.scrollIntoView();
    this.canvas.focus({ preventScroll: true });
  }

  /** `matches` is a test for a text, or null to end the search. Gives the number of events. */
  search(matches) {
    const { kinds, ranges, events } = this.data;
    const found = kinds.map((kind) => matches?.(searchText(kind)));
    let count = 0;
    for (const lane of this.model.lanes) {
      if (!matches) {
        lane.found = null;
      } else if (lane.type === "events") {
        lane.found = lane.subset((id) => found[events.kind[id]]);
        count += lane.found.count;
      } else if (lane.type !== "track") {
        const foundRanges = ranges.map((range) => lane.type === "ranges" && matches(range.path));
        lane.found = lane.subset((row) => foundRanges[row]);
      }
    }
    this.redraw();
    return count;
  }

  sliceUnder({ offsetX: x, offsetY: y }) {
    const { painter } = this;
    const lane = this.model.lanes.find((each) => y >= each.top && y <= each.top + each.height);
    if (!lane || x < painter.left) return null;
    const at = lane.sliceAt(painter.timeAt(x), REACH * painter.perPixel);
    return at < 0 ? null : { lane, at };
  }

  hover(event) {
    const slice = this.sliceUnder(event);
    if (!slice) return this.tooltip.hide();
    const { title, facts, origin } = this.describe(slice);
    this.tooltip.show(event, { title, facts: [...facts, origin?.location] });
  }

  /** In the lanes a drag moves the view. In the overview it chooses one, and a click moves it. */
  drag(start, event) {
    const { left, right } = this.painter;
    const [first, last] = this.model.span;
    if (start.y > OVERVIEW_HEIGHT) {
      return this.show(start.from - (event.offsetX - start.x) * this.painter.perPixel, this.length);
    }
    const timeAt = (x) => first + clamp((x - left) / (right - left), 0, 1) * (last - first);
    const [a, b] = [timeAt(start.x), timeAt(event.offsetX)];
    if (start.hasMoved) this.show(Math.min(a, b), Math.abs(b - a));
    else this.show(a - this.length / 2, this.length);
  }

  listenToPointer() {
    const on = (name, handle) => this.canvas.addEventListener(name, handle, { passive: false });
    let start = null;
    on("pointerdown", (event) => {
      if (event.button) return;
      start = { x: event.offsetX, y: event.offsetY, from: this.view[0], hasMoved: false };
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      if (!start) return this.hover(event);
      start.hasMoved ||= Math.abs(event.offsetX - start.x) > REACH;
      if (!start.hasMoved) return;
      this.tooltip.hide();
      this.drag(start, event);
    });
    on("pointerup", (event) => {
      if (start?.y <= OVERVIEW_HEIGHT) this.drag(start, event);
      else if (start && !start.hasMoved) this.select(this.sliceUnder(event));
      start = null;
    });
    on("pointercancel", () => (start = null));
    on("pointerleave", () => this.tooltip.hide());
    on("dblclick", () => this.fit());
    on("wheel", (event) => {
      const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey) {
        // A pinch on a touchpad comes as many small turns with Ctrl.
        const factor = Math.exp(clamp(event.deltaY, -40, 40) / 100);
        this.zoom(factor, this.painter.timeAt(event.offsetX));
      } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        this.move(sideways / (this.painter.right - this.painter.left));
      } else {
        return; // the page scrolls
      }
      event.preventDefault();
    });
  }

  /** Moves the selection along its lane, or across to another. */
  step(along, across) {
    const lanes = this.model.lanes.filter((lane) => lane.count);
    if (!this.selected) {
      const lane = lanes.find((each) => each.type === "events" && each.group !== "host");
      return this.select({ lane, at: lane.sliceAt(this.view[0], Infinity) });
    }
    const { lane, at } = this.selected;
    if (along) return this.select({ lane, at: clamp(at + along, 0, lane.count - 1) });
    const other = lanes[clamp(lanes.indexOf(lane) + across, 0, lanes.length - 1)];
    const middle = clamp((lane.from[at] + lane.to[at]) / 2, ...this.view);
    this.select({ lane: other, at: other.sliceAt(middle, Infinity) });
  }

  listenToKeys() {
    const buttons = {
      in: () => this.zoom(1 / 2),
      out: () => this.zoom(2),
      all: () => this.show(-Infinity, Infinity),
      gap: () => this.selectLongest("gaps"),
    };
    const keys = {
      w: buttons.in,
      "+": buttons.in,
      s: buttons.out,
      "-": buttons.out,
      0: buttons.all,
      a: () => this.move(-1 / 5),
      d: () => this.move(1 / 5),
      f: () => this.fit(),
      arrowleft: () => this.step(-1, 0),
      arrowright: () => this.step(1, 0),
      arrowup: () => this.step(0, -1),
      arrowdown: () => this.step(0, 1),
      enter: () => this.status.querySelector("button")?.click(),
      escape: () => this.select(null),
    };
    for (const button of this.section.querySelectorAll("[data-do]")) {
      button.addEventListener("click", buttons[button.dataset.do]);
    }
    this.canvas.addEventListener("keydown", (event) => {
      const action = keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }
}

