// Finds the ops that match every word. The index has each op's name, its types, and its other words.

const MOST_FOUND = 40;

function plain(text) {
  return text.toLowerCase().replaceAll("×", "x");
}

function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

class Search {
  constructor(index) {
    this.index = index;
    this.texts = index.map((entry) => plain(entry.join(" ")));
  }

  // Returns a patch.
  find(query) {
    const words = plain(query.replace(/,\s+/g, ",")).split(/\s+/);
    const hits = [...this.texts.keys()].filter((number) => words.every((word) => this.texts[number].includes(word)));
    const count = (number) => number.toLocaleString("en");
    const rows = element("div", "rows", ...hits.slice(0, MOST_FOUND).map((number) => this.row(number)));
    rows.tabIndex = 0;
    if (hits.length > MOST_FOUND) rows.append(element("div", "faint", `and ${count(hits.length - MOST_FOUND)} more`));
    const heading = element("div", "subject", `${count(hits.length)} op${hits.length === 1 ? "" : "s"} found`);
    return { hits: hits.join(" "), inspector: heading.outerHTML + rows.outerHTML };
  }

  row(number) {
    const [name, types] = this.index[number];
    const row = element("div", "row", element("span", "name", name), element("span", "faint", types));
    Object.assign(row.dataset, { ops: number, live: JSON.stringify(["program", "reveal", number]), step: "" });
    return row;
  }
}
