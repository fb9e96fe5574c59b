// A notebook runs this once for each report that it shows.
document.querySelectorAll(".gpuprof:not([data-ready])").forEach((root) => {
  root.dataset.ready = "";
  const collator = new Intl.Collator(undefined, { numeric: true });

  // Clicks on a heading sort one way, then the other, and then restore the report's order.
  for (const table of root.querySelectorAll("table")) {
    const body = table.tBodies[0];
    const original = [...body.rows];
    const headings = [...table.tHead.rows[0].cells];

    headings.forEach((heading, column) => {
      const isText = heading.classList.contains("text");
      const cycle = isText ? ["ascending", "descending"] : ["descending", "ascending"];

      heading.addEventListener("click", () => {
        const order = cycle[cycle.indexOf(heading.getAttribute("aria-sort")) + 1];
        const rows = [...original];
        headings.forEach((each) => each.removeAttribute("aria-sort"));
        if (order) {
          heading.setAttribute("aria-sort", order);
          const sign = order === "ascending" ? 1 : -1;
          rows.sort((left, right) => {
            const [a, b] = [left, right].map((row) => row.cells[column].dataset.key);
            if (a === "" || b === "") return (a === "") - (b === ""); // missing values stay last
            return sign * (isText ? collator.compare(a, b) : a - b);
          });
        }
        body.append(...rows);
      });
    });
  }

  for (const dot of root.querySelectorAll("circle")) {
    dot.addEventListener("click", () => {
      const row = root.querySelector(`tr[data-row="${dot.dataset.row}"]`);
      if (!row) return;
      row.querySelector("details").open = true;
      row.scrollIntoView({ block: "center" });
    });
  }
});
