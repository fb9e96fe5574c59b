// Opens the view of a kernel or a line beside the page, and adds what only scripts can make.

const HISTOGRAM_BARS = 40;

function launchTimes({ events, kinds, tables }, row) {
  const times = [];
  const seen = new Set();
  for (let id = 0; id < tables.launches.events; id++) {
    const kind = kinds[events.kind[id]];
    if (kind.kernel_row !== row) continue;
    seen.add(kind);
    if (!Number.isNaN(events.duration[id])) times.push(events.duration[id]);
  }
  return { times: Float64Array.from(times).sort(), kinds: [...seen] };
}

/** Of sorted times, on a logarithmic axis: one slow launch does not squeeze the rest into a bar. */
function histogram(times) {
  const [least, most] = [Math.max(1, times[0]), times.at(-1)];
  const edge = (bar) => least * (most / least) ** (bar / HISTOGRAM_BARS);
  const until = (bar) => (bar < HISTOGRAM_BARS ? firstAbove(times, edge(bar)) : times.length);
  const countOf = (_, bar) => until(bar + 1) - (bar ? until(bar) : 0);
  const counts = Array.from({ length: HISTOGRAM_BARS }, countOf);
  const bars = counts.map((count, bar) => {
    const span = `${timeText(edge(bar))} to ${timeText(edge(bar + 1))}`;
    const made = element("i", { title: `${span}: ${launchesText(count)}` });
    made.style.height = count ? `max(2px, ${(100 * count) / Math.max(...counts)}%)` : "0";
    return made;
  });
  const ticks = [0, HISTOGRAM_BARS / 2, HISTOGRAM_BARS].map((bar) => timeText(edge(bar)));
  const axis = element("p", { className: "note" }, ...ticks.map((at) => element("span", {}, at)));
  return element("div", { className: "histogram" }, element("div", {}, ...bars), axis);
}

function launchFacts(times, kinds) {
  const middle = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
  const spanOf = (key, spell) => {
    const values = kinds.map((kind) => kind[key]).filter((value) => value !== null);
    values.sort((a, b) => a - b);
    return values.length ? [...new Set([values[0], values.at(-1)].map(spell))].join(" to ") : null;
  };
  const [registers, shared] = [spanOf("registers", String), spanOf("shared_bytes", bytesText)];
  return [
    `Of ${times.length.toLocaleString("en")} on the timeline: shortest ${timeText(times[0])},`,
    `median ${timeText(middle)}, longest ${timeText(times.at(-1))}.`,
    registers && `${registers} registers a thread.`,
    shared && `${shared} of shared memory a block.`,
  ];
}

class Views {
  constructor(root) {
    this.root = root;
    this.data = this.timeline = null; // until they are unpacked
    this.content = element("div");
    this.history = [];
    this.back = actionButton("Back", () => this.goBack());
    const close = actionButton("Close", () => this.dialog.close());
    const bar = element("div", { className: "actions" }, this.back, close);
    this.dialog = root.appendChild(element("dialog", {}, element("div", {}, bar, this.content)));
    this.dialog.addEventListener("close", () => (this.history = []));

    root.addEventListener("click", ({ target }) => {
      if (target === this.dialog) this.dialog.close(); // on the backdrop
      const name = target.matches("circle")
        ? `kernel-${target.dataset.row}`
        : target.closest("[data-open]")?.dataset.open;
      if (name && name !== this.history.at(-1)) this.open(name);
    });
  }

  open(name) {
    const template = this.root.querySelector(`template[data-view="${name}"]`);
    if (!template) return;
    this.history.push(name);
    this.back.hidden = this.history.length < 2;
    this.content.replaceChildren(template.content.cloneNode(true));
    this.addSource(this.content.querySelector("[data-source-of]"));
    this.addLaunches(this.content.querySelector("[data-launches-of]"));
    const title = this.content.querySelector("h2");
    this.dialog.setAttribute("aria-label", title.textContent);
    if (!this.dialog.open) this.dialog.showModal();
    title.tabIndex = -1;
    title.focus();
    this.dialog.scrollTop = 0;
  }

  goBack() {
    this.history.pop();
    this.open(this.history.pop());
  }

  addSource(section) {
    const row = section?.dataset.sourceOf;
    const listing = this.root.querySelector(`[data-source="${row}"] .listing`);
    if (listing) section.append(element("h3", {}, "Source"), listing.cloneNode(true));
  }

  addLaunches(section) {
    if (!section || !this.timeline) return;
    const row = Number(section.dataset.launchesOf);
    const { times, kinds } = launchTimes(this.data, row);
    if (!times.length) return;
    const show = actionButton("Show the longest on the timeline", () => {
      this.dialog.close();
      this.timeline.showKernel(row);
    });
    section.append(
      element("h3", {}, "Time of a launch"),
      times.at(-1) > Math.max(1, times[0]) ? histogram(times) : "",
      element("p", {}, launchFacts(times, kinds).filter(Boolean).join(" ")),
      element("p", { className: "actions" }, show),
    );
  }
}

