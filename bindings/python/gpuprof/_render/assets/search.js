// One search for the whole page: it filters the tables, and marks the timeline and the flame graph.

/** A test for texts that have all the words, in any letter case. Null if there are none. */
function matcher(query) {
  const patterns = query.split(/\s+/).filter(Boolean).map((word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    // "train.py:16" is not to find line 160.
    return new RegExp(/:\d+$/.test(word) ? `${literal}(?!\\d)` : literal, "i");
  });
  return patterns.length ? (text) => patterns.every((pattern) => pattern.test(text)) : null;
}

/** All that a launch, a copy or a call can be found by. */
function searchText({ label, kernel, origin, range }) {
  const { location, op, backward, module } = origin;
  return [label, kernel?.name, location, op, backward, module, range?.path].join(" ");
}

/** The kernels of which any launch matches, whether its row was kept or not. */
function matchingKernels({ totals, kernels, origins, ranges }, matches) {
  const found = new Set();
  for (const [row, rangeRow, originRow] of totals) {
    const [kernel, origin, range] = [kernels[row], origins[originRow] ?? {}, ranges[rangeRow]];
    if (matches(searchText({ label: kernel.label, kernel, origin, range }))) found.add(row);
  }
  return found;
}

function rowText(row) {
  return [...row.querySelectorAll(".text")].map((cell) => cell.textContent).join(" ");
}

/** Gives the number of rows that are left. */
function filterTable(table, matches, kernels) {
  let left = 0;
  for (const row of table.tBodies[0].rows) {
    const isFound = !matches || kernels.has(Number(row.dataset.row)) || matches(rowText(row));
    row.hidden = !isFound;
    left += !row.hidden;
  }
  table.parentElement.classList.toggle("no-match", !left);
  return left;
}

function startSearch(root, data, { timeline, flame, views }) {
  const input = root.querySelector("nav input");
  if (!input) return;
  const search = () => {
    const matches = matcher(input.value);
    const kernels = matches && matchingKernels(data, matches);
    let rows = 0;
    for (const table of root.querySelectorAll(":scope > section .sortable table")) {
      rows += filterTable(table, matches, kernels);
    }
    flame?.search(matches);
    const found = [countText(rows, "row", "rows")];
    if (timeline) found.push(countText(timeline.search(matches), "slice", "slices"));
    root.querySelector("nav output").value = matches ? found.join(", ") : "";
  };

  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, 100);
  });
  root.addEventListener("click", ({ target }) => {
    if (!target.dataset.find) return;
    views.dialog.close();
    input.value = target.dataset.find;
    search();
    (timeline?.section ?? root.querySelector(".breakdown"))?.scrollIntoView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea, [contenteditable]")) return;
    event.preventDefault();
    input.focus();
  });
  if (input.value) search(); // typed while the data was unpacked
}

