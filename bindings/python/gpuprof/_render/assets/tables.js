// Sorts tables. A notebook gets this script alone.

const collator = new Intl.Collator(undefined, { numeric: true });
const firstOrders = new WeakMap();

/** Clicks on a heading sort one way, then the other, and then restore the report's order. */
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  if (!firstOrders.has(body)) firstOrders.set(body, [...body.rows]);
  const rows = [...firstOrders.get(body)];
  const isText = heading.classList.contains("text");
  const cycle = isText ? ["ascending", "descending"] : ["descending", "ascending"];
  const order = cycle[cycle.indexOf(heading.getAttribute("aria-sort")) + 1];

  for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
  if (order) {
    heading.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    rows.sort((left, right) => {
      const [a, b] = [left, right].map((row) => row.cells[heading.cellIndex].dataset.key);
      if (a === "" || b === "") return (a === "") - (b === ""); // missing values stay last
      return sign * (isText ? collator.compare(a, b) : a - b);
    });
  }
  body.append(...rows);
}

function startTables(root) {
  root.addEventListener("click", ({ target }) => {
    const heading = target.closest(".sortable th");
    if (heading) sortBy(heading);
  });
}

function startFragment(root) {
  startTables(root);
  root.addEventListener("click", ({ target }) => {
    if (!target.matches("circle")) return;
    const row = root.querySelector(`tr[data-row="${target.dataset.row}"]`);
    if (!row) return;
    row.querySelector("details").open = true;
    row.scrollIntoView({ block: "center" });
  });
}

