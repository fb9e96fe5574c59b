// What the other scripts share. A report's text reaches the page only as text nodes.

/** Children that are strings become text. Those that are empty or missing are left out. */
function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const actionButton = (text, onclick) => element("button", { type: "button", onclick }, text);

/** A button that opens the view of a kernel or a line, or plain text if it has none. */
function linkTo(view, text) {
  if (!view) return element("code", {}, text);
  const link = element("button", { type: "button", className: "name link" }, text);
  link.dataset.open = view;
  return link;
}

/** Calls `choose` with the text of each button of a switch that is pressed. */
function onSwitch(section, choose) {
  const buttons = [...section.querySelectorAll(".switch button")];
  for (const button of buttons) {
    button.addEventListener("click", () => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === button);
      choose(button.textContent);
    });
  }
  return buttons[0].textContent;
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** The first place in a sorted array whose value is greater than `value`. */
function firstAbove(sorted, value, low = 0) {
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

function remember(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

const TIME_UNITS = ["ns", "\u00b5s", "ms", "s"];
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

/** Three digits and a unit, as the library spells them. */
function scaled(value, units) {
  if (!Number.isFinite(value)) return "\u2013";
  let step = 0;
  for (; value >= 999.5 && step + 1 < units.length; step++) value /= 1000;
  const isWhole = step === 0 && Number.isInteger(value);
  return `${value.toFixed(isWhole ? 0 : (value < 99.95) + (value < 9.995))} ${units[step]}`;
}

const timeText = (ns) => scaled(ns, TIME_UNITS);
const bytesText = (bytes) => scaled(bytes, BYTE_UNITS);
const shareText = (share) => `${(100 * share).toFixed(share < 0.0095 ? 1 : 0)}%`;
const countText = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const launchesText = (count) => countText(count, "launch", "launches");
const spaced = (name) => name.replaceAll("_", " ");

// Cool tones for work. The longest kernels differ from each other.
const WORK_COLORS = [
  "#5b9be6", "#3fb8a6", "#9a8cf0", "#6cc0e8", "#6fbf73", "#7f96d8", "#58c4cf", "#b3a0e8",
];
const LABEL_COLOR = "#10141b"; // on any of these, in either theme
const kernelColor = (row) => WORK_COLORS[row % WORK_COLORS.length];

/** One box that follows the pointer. A description has a title and a list of facts. */
class Tooltip {
  constructor(root) {
    this.box = root.appendChild(element("div", { className: "tip", hidden: true }));
    addEventListener("scroll", () => this.hide(), true);
  }

  show(event, { title, facts }) {
    const lines = facts.filter(Boolean).map((fact) => element("p", {}, fact));
    this.box.replaceChildren(element("code", {}, title), ...lines);
    this.box.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.box;
    const x = clamp(event.clientX + 14, 4, document.documentElement.clientWidth - width - 4);
    const fitsBelow = event.clientY + 18 + height < innerHeight;
    const y = fitsBelow ? event.clientY + 18 : event.clientY - height - 10;
    this.box.style.translate = `${x}px ${y}px`;
  }

  hide() {
    this.box.hidden = true;
  }
}

