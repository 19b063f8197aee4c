document.addEventListener("click", (event) => {
  const heading = event.target.closest("table.sortable thead th");
  if (!heading) return;
  const table = heading.closest("table");
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return numeric ? parseFloat(cell.dataset.value?.replace("inf", "Infinity")) : cell.textContent;
  };
  const order = (a, b) => (numeric ? (a > b) - (a < b) : a.localeCompare(b));
  const rows = Array.from(table.tBodies[0].rows, (row) => [key(row), row]);
  // An empty cell goes last either way.
  rows.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || (descending ? order(b, a) : order(a, b)));
  table.tBodies[0].append(...rows.map(([, row]) => row));
});
