// Starts the page. The text and the tables are there before the data is unpacked.

function startNavigation(root) {
  const sections = root.querySelectorAll(":scope > section, :scope > .panels > section");
  const buttons = [...sections].map((section) =>
    actionButton(section.getAttribute("aria-label"), () => {
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    }),
  );
  root.querySelector("nav div").append(...buttons);
}

function startBreakdown(section) {
  onSwitch(section, (by) => {
    for (const pane of section.querySelectorAll("[data-by]")) pane.hidden = pane.dataset.by !== by;
  });
}

async function startPage(root) {
  const inSection = (name, start) => {
    const section = root.querySelector(`section.${name}`);
    return section && start(section);
  };
  startTables(root);
  startNavigation(root);
  inSection("breakdown", startBreakdown);
  const views = new Views(root);
  const tooltip = new Tooltip(root);
  try {
    const data = await unpack(root);
    const timeline = inSection("timeline", (section) => new Timeline(section, data, tooltip));
    const flame = inSection("flame", (section) => new FlameGraph(section, data, tooltip));
    Object.assign(views, { data, timeline });
    startSearch(root, data, { timeline, flame, views });
    root.dataset.ready = "drawn";
  } catch (error) {
    const text = `This browser could not draw the timeline and the flame graph: ${error}`;
    root.querySelector("nav").after(element("aside", { className: "error" }, text));
    throw error;
  }
}

