// The flame graph: the kernel time of all launches, by stack, module or range.

const FLAME_ROW = 21; // pixels
const LEAST_FLAME_SHARE = 0.002; // of the width. Narrower boxes show once their parent is zoomed
const MOST_FLAME_LEVELS = 256;
const LAUNCHER = /^<frozen |\/runpy\.py$|\/gpuprof\/(_\w+\.py$|_capture\/|cli\/)/;

const newNode = (parent, step) => ({ ...step, parent, time: 0, launches: 0, children: new Map() });

/**
 * The library names the innermost frame of each origin that is the user's. The files of the frames
 * inside that one are therefore frameworks', wherever else they stand on a stack. The frames that
 * start the program are never inside, so they are known by name.
 */
function frameworkFiles({ origins, frames }) {
  const files = new Set(frames.map(({ file }) => file).filter((file) => LAUNCHER.test(file)));
  for (const origin of origins.filter((each) => each.file)) {
    const inner = [];
    let frame = frames[origin.stack];
    for (; frame && frame.file !== origin.file; frame = frames[frame.caller]) inner.push(frame);
    if (frame) inner.forEach((each) => files.add(each.file));
  }
  for (const origin of origins) files.delete(origin.file);
  return files;
}

/** The steps from the root to a launch's operator. Siblings with one key are one box. */
function flameSteps(data, by, hiddenFiles, origin, range) {
  const steps = [];
  if (by === "ranges") {
    for (; range; range = data.ranges[range.parent]) {
      steps.push({ key: range.path, label: range.name, facts: [range.path], type: "own" });
    }
  } else if (by === "modules") {
    // Numbered layers are folded together, as in the table.
    const names = origin.module?.split(".").map((name) => name.replace(/^\d+$/, "*")) ?? [];
    for (const name of names.reverse()) steps.push({ key: name, label: name, type: "own" });
  } else {
    for (let frame = data.frames[origin.stack]; frame; frame = data.frames[frame.caller]) {
      const isFramework = hiddenFiles.has(frame.file);
      if (isFramework && by === "your code") continue;
      const place = frame.file ? `${frame.file}:${frame.line ?? ""}` : "";
      steps.push({
        key: `${frame.function} ${place}`,
        label: [frame.function, place.slice(place.lastIndexOf("/") + 1)].filter(Boolean).join(" "),
        facts: [place],
        type: isFramework ? "framework" : "own",
      });
    }
  }
  if (!steps.length) {
    const label = { ranges: "no range", modules: "no module" }[by] ?? "no stack";
    steps.push({ key: null, label, type: "framework" });
  }
  steps.reverse().splice(MOST_FLAME_LEVELS);
  for (const name of [origin.backward, origin.op].filter(Boolean)) {
    steps.push({ key: `op ${name}`, label: name, type: "op" });
  }
  return steps;
}

function flameTree(data, by) {
  const root = newNode(null, { label: "all kernels", type: "framework" });
  const hiddenFiles = frameworkFiles(data);
  const childOf = (node, step) => remember(node.children, step.key, () => newNode(node, step));
  const callers = new Map();
  for (const [row, rangeRow, originRow, launches, time] of data.totals) {
    const caller = remember(callers, `${originRow} ${by === "ranges" && rangeRow}`, () => {
      const [origin, range] = [data.origins[originRow] ?? {}, data.ranges[rangeRow]];
      return flameSteps(data, by, hiddenFiles, origin, range).reduce(childOf, root);
    });
    const { label, name, view } = data.kernels[row];
    let node = childOf(caller, { key: row, label, name, view, type: "kernel" });
    for (; node; node = node.parent) {
      node.time += time ?? 0;
      node.launches += launches;
    }
  }
  return root;
}

class FlameGraph {
  constructor(section, data, tooltip) {
    Object.assign(this, { data, matches: null });
    this.frame = section.querySelector(".frame");
    this.nodes = new WeakMap(); // of the boxes
    this.stackBy(onSwitch(section, (by) => this.stackBy(by)));

    const on = (name, handle) =>
      this.frame.addEventListener(name, (event) => handle(event, this.nodes.get(event.target)));
    on("click", (_, node) => node && !node.view && this.zoom(node));
    on("pointermove", (event, node) => {
      if (node) tooltip.show(event, this.describe(node));
      else tooltip.hide();
    });
    on("pointerleave", () => tooltip.hide());
    on("keydown", (event, node) => node && this.press(event, node));
  }

  stackBy(by) {
    this.root = this.focus = flameTree(this.data, by);
    this.draw();
  }

  zoom(node) {
    this.focus = node;
    this.draw();
    node.box.focus({ preventScroll: true });
  }

  search(matches) {
    this.matches = matches;
    this.draw();
  }

  describe(node) {
    const share = `${shareText(node.time / this.root.time)} of kernel time`;
    const sum = [timeText(node.time), share, launchesText(node.launches)].join(", ");
    return { title: node.label, facts: [sum, ...(node.facts ?? [])] };
  }

  /** The zoomed box has the whole width, and so have its callers. */
  draw() {
    const boxes = [];
    let levels = 0;
    const add = (node, level, left, width) => {
      boxes.push(this.box(node, level, left, width));
      levels = Math.max(levels, level + 1);
    };
    const addTree = (node, level, left) => {
      add(node, level, left, node.time / this.focus.time);
      node.shown = [...node.children.values()]
        .filter((child) => child.time >= LEAST_FLAME_SHARE * this.focus.time)
        .sort((a, b) => b.time - a.time);
      for (const child of node.shown) {
        addTree(child, level + 1, left);
        left += child.time / this.focus.time;
      }
    };
    const callers = [];
    for (let node = this.focus; node.parent; node = node.parent) {
      node.parent.shown = [node];
      callers.unshift(node.parent);
    }
    callers.forEach((node, level) => add(node, level, 0, 1));
    addTree(this.focus, callers.length, 0);

    this.focus.box.tabIndex = 0; // the arrows reach the others
    const graph = element("div");
    graph.style.height = `${levels * FLAME_ROW}px`;
    for (const box of boxes) graph.append(box);
    this.frame.replaceChildren(graph);
  }

  box(node, level, left, width) {
    const box = element("button", { type: "button", className: node.type, tabIndex: -1 });
    if (width > 0.012) box.append(node.label);
    if (width > 0.06) box.append(element("span", {}, timeText(node.time)));
    box.setAttribute("aria-label", `${node.label}: ${this.describe(node).facts[0]}`);
    box.style.cssText = `top:${level * FLAME_ROW}px;left:${100 * left}%;width:${100 * width}%`;
    if (node.type === "kernel") box.style.background = kernelColor(node.key);
    if (node.view) box.dataset.open = node.view;
    if (this.matches && !this.matches([node.label, node.name, node.facts].join(" "))) {
      box.classList.add("faint");
    }
    this.nodes.set(box, node);
    return (node.box = box);
  }

  press(event, node) {
    const siblings = node.parent?.shown ?? [];
    const neighbours = {
      ArrowUp: node.parent,
      ArrowDown: node.shown[0],
      ArrowLeft: siblings[siblings.indexOf(node) - 1],
      ArrowRight: siblings[siblings.indexOf(node) + 1],
    };
    if (event.key === "Escape") this.zoom(this.root);
    if (!(event.key in neighbours)) return;
    event.preventDefault();
    neighbours[event.key]?.box.focus();
  }
}

