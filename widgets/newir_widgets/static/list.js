// Shows a long list a page at a time, since a browser stalls on styling thousands of rows. They come in a <template>.

const PAGE_ROWS = 100;

class PagedList {
  constructor(element, onTurn) {
    this.element = element;
    this.onTurn = onTurn;
    this.rows = [...element.querySelector("template").content.children];
    this.page = element.appendChild(document.createElement("div"));
    this.matching = this.rows;
    this.turnTo(0);
  }

  turnTo(start) {
    this.start = start;
    const end = start + PAGE_ROWS;
    const earlier = start > 0 ? [this.pager(`${start.toLocaleString("en")} earlier`, start - PAGE_ROWS)] : [];
    const left = this.matching.length - end;
    const later = left > 0 ? [this.pager(`${left.toLocaleString("en")} more`, end)] : [];
    this.page.replaceChildren(...earlier, ...this.matching.slice(start, end), ...later);
    this.element.scrollTop = 0;
    this.onTurn();
  }

  pager(text, start) {
    const button = Object.assign(document.createElement("button"), { className: "pager", textContent: text });
    button.addEventListener("click", () => {
      this.turnTo(start);
      this.element.focus({ preventScroll: true });
    });
    return button;
  }

  filter(query) {
    const words = query.toLowerCase().split(/\s+/);
    this.texts ??= this.rows.map((row) => row.textContent.toLowerCase());
    this.matching = this.rows.filter((_, place) => words.every((word) => this.texts[place].includes(word)));
    this.turnTo(0);
  }

  reveal(row) {
    const place = this.matching.indexOf(row);
    const start = place - (place % PAGE_ROWS);
    if (start !== this.start) this.turnTo(start);
  }
}
