// Sorts and searches the tables of changed sentences. Without it, they show every line.
const PAGE = 50;
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

// Without case or accents. The vowel signs of other scripts are no accents, and stay.
function folded(text) {
  const bare = text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  return bare.replace(/[^\0-\x7f]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

// Whether each UTF-16 unit of the text is in a match of the folded query.
function matchedUnits(text, query) {
  const characters = text.match(/[^][\u0300-\u036f]*/gu) ?? [];
  const pieces = characters.map(folded);
  const owners = pieces.flatMap((piece, place) => Array(piece.length).fill(place));
  const whole = pieces.join("");
  const matched = Array(characters.length).fill(false);
  for (let at = whole.indexOf(query); at >= 0; at = whole.indexOf(query, at + query.length)) {
    matched.fill(true, owners[at], owners[at + query.length - 1] + 1);
  }
  return characters.flatMap((character, place) => Array(character.length).fill(matched[place]));
}

// A match may run into or out of an <ins> or a <del>, so each text node is marked by itself.
function markMatches(field, query) {
  const matched = matchedUnits(field.textContent, query);
  const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const own = matched.splice(0, node.length);
    for (let end; (end = own.lastIndexOf(true) + 1); ) {
      const start = own.lastIndexOf(false, end - 1) + 1;
      const range = new Range();
      range.setStart(node, start);
      range.setEnd(node, end);
      range.surroundContents(document.createElement("mark"));
      own.length = start;
    }
  }
}

function withMarks(row, query) {
  const copy = row.cloneNode(true);
  for (const field of copy.querySelectorAll("dd")) markMatches(field, query);
  return copy;
}

for (const view of document.querySelectorAll(".changes")) {
  const body = view.querySelector("tbody");
  const search = view.querySelector("input");
  const count = view.querySelector("output");
  const more = view.querySelector(".more");
  const headings = [...view.querySelectorAll("th")];
  const rows = [...body.rows];
  const texts = new Map();
  let showsAll = false;

  function textOf(row) {
    if (!texts.has(row)) {
      const fields = [...row.querySelectorAll("dd")];
      texts.set(row, folded(fields.map((field) => field.textContent).join("\n")));
    }
    return texts.get(row);
  }

  function show() {
    const query = folded(search.value.trim());
    const found = query ? rows.filter((row) => textOf(row).includes(query)) : rows;
    const shown = showsAll ? found : found.slice(0, PAGE);
    body.replaceChildren(...(query ? shown.map((row) => withMarks(row, query)) : shown));
    count.textContent = `${shown.length} of ${found.length} lines`;
    more.textContent = showsAll ? `Show the first ${PAGE}` : "Show all";
    more.hidden = found.length <= PAGE;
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
    showsAll = !showsAll;
    show();
  });
  // On the way back to this page, the browser fills the box in again after the script has run.
  addEventListener("pageshow", () => setTimeout(show));
  show();
  view.classList.add("ready");
}
