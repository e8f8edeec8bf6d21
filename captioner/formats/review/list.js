// A long list with one current row. After an edit, only the rows that changed are drawn again.

const CHUNK = 40;

class List {
  /** `draw(row, item)` fills a row. `label(row, item)` is cheap, and writes what shifts with other rows. */
  constructor(target, { rowHeight, draw, label, whenEmpty, onClick }) {
    Object.assign(this, {
      target,
      rowHeight,
      draw,
      label,
      whenEmpty,
      rows: new Map(),
      order: [],
      current: null,
    });
    new ResizeObserver(() => this.current && this.reveal(this.current, 0)).observe(target);
    target.addEventListener("click", (event) => {
      const row = event.target.closest(".entry");
      if (row) onClick(row.item, event);
    });
  }

  show(items) {
    const old = this.rows;
    this.rows = new Map(items.map((item) => [item.id, this.rowFor(item, old.get(item.id))]));
    const order = [...this.rows.values()];
    const kept = this.order.filter((row) => this.rows.has(row.item.id));
    if (!kept.length || order.length - kept.length > 5 * CHUNK) this.rebuild(order);
    else this.mend(order, kept);
    this.order = order;
  }

  rowFor(item, row = Object.assign(element("div", "entry"), { role: "listitem" })) {
    if (row.item !== item) this.draw(row, (row.item = item));
    this.label(row, item);
    return row;
  }

  rebuild(order) {
    this.target.replaceChildren(order.length ? "" : element("p", "empty", this.whenEmpty()));
    for (let first = 0; first < order.length; first += CHUNK) {
      const chunk = element("div", "chunk", ...order.slice(first, first + CHUNK));
      chunk.style.containIntrinsicHeight = `auto ${chunk.childElementCount * this.rowHeight}px`;
      this.target.append(chunk);
    }
  }

  /** Rows that keep their order are not touched, so one that holds the caret keeps it. */
  mend(order, kept) {
    const placed = new Set();
    let next = 0;
    order.forEach((row, index) => {
      while (placed.has(kept[next])) next++;
      if (row !== kept[next]) index ? order[index - 1].after(row) : kept[0].before(row);
      placed.add(row);
    });
    for (const row of this.order) {
      if (placed.has(row)) continue;
      const chunk = row.parentElement;
      (chunk.childElementCount > 1 ? row : chunk).remove();
    }
  }

  select(item) {
    const row = this.rows.get(item?.id) ?? null;
    if (row === this.current) return;
    this.current?.removeAttribute("aria-current");
    this.current = row;
    row?.setAttribute("aria-current", "true");
    if (row) this.reveal(row, 2);
  }

  /** Chunks near the row get their true heights only once they are drawn, so look again after that. */
  reveal(row, tries) {
    if (row !== this.current) return;
    const [box, frame] = [row.getBoundingClientRect(), this.target.getBoundingClientRect()];
    if (box.top < frame.top - 1 || box.bottom > frame.bottom + 1) {
      this.target.scrollTop += box.top - frame.top - Math.max(frame.height - box.height, 0) / 3;
    }
    if (tries) requestAnimationFrame(() => this.reveal(row, tries - 1));
  }
}
