// Sorts and searches the tables of changed sentences. Without it, they show every line.
const PAGE = 50;

for (const view of document.querySelectorAll(".changes")) {
  const body = view.querySelector("tbody");
  const search = view.querySelector("input");
  const count = view.querySelector("output");
  const more = view.querySelector(".more");
  const headings = [...view.querySelectorAll("th")];
  const rows = [...body.rows];
  const searchable = (row) => [...row.querySelectorAll("dd")].map((x) => x.textContent).join("\n");
  const folded = (text) => text.normalize("NFC").toLowerCase();
  let limit = PAGE;

  function show() {
    const query = folded(search.value.trim());
    const found = query ? rows.filter((row) => folded(searchable(row)).includes(query)) : rows;
    body.replaceChildren(...found.slice(0, limit));
    count.textContent = `${Math.min(limit, found.length)} of ${found.length} lines`;
    more.hidden = found.length <= limit;
  }

  headings.forEach((heading, column) => {
    heading.querySelector("button")?.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      const value = (row) => Number(row.cells[column].textContent);
      rows.sort((a, b) => sign * (value(a) - value(b)));
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      show();
    });
  });
  search.addEventListener("input", show);
  more.addEventListener("click", () => {
    limit = Infinity;
    show();
  });
  show();
  view.classList.add("ready");
}
