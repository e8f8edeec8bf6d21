// Every cue as a row, with the words that are being spoken lit.

class Transcript {
  constructor(target, review) {
    this.lit = [];
    /** The editor's, which gets the cue and the clicked place in its text. */
    this.onTextClick = null;
    this.list = new List(target, {
      rowHeight: 48,
      draw: (row, cue) => this.drawRow(row, cue),
      label: (row, cue) => {
        if (row.number !== cue.number) row.firstChild.textContent = row.number = cue.number;
      },
      whenEmpty: () => "There are no captions.",
      onClick: (cue, event) => {
        if (event.target.closest("textarea")) return;
        const index = this.spansOf(cue).indexOf(event.target);
        review.goTo(cue, cue.words[index]?.start);
        if (event.target.closest(".text")) this.onTextClick?.(cue, this.offsetAt(cue, event));
      },
    });
  }

  show() {
    this.list.show(cues);
    this.list.target.classList.toggle(
      "has-speakers",
      cues.some((cue) => cue.speakers.length),
    );
  }

  /** A row keeps its cells, since the editor's field may be among them. */
  drawRow(row, cue) {
    if (!row.firstChild) {
      row.append(
        element("span", "number"),
        element("time"),
        element("div", "speakers"),
        markLanguage(element("div", "text")),
      );
    }
    const [, time, speakers, text] = row.children;
    time.textContent = formatTime(cue.start, 1);
    speakers.replaceChildren(...cue.speakers.map((name) => element("bdi", "", name)));
    text.replaceChildren();
    for (const word of cue.words) {
      const span = element("span", word.isDoubtful ? "doubtful" : "", word.text);
      // A line break is a space that the style sheet breaks at, so that the browser's search can cross it.
      text.append(span, word.after === "\n" ? element("i", "break", word.isSpaced ? " " : "") : word.after);
    }
  }

  rowOf(cue) {
    return this.list.rows.get(cue.id);
  }

  spansOf(cue) {
    return [...this.rowOf(cue).querySelectorAll(".text span")];
  }

  offsetAt(cue, event) {
    const { offsetNode: node, offset } =
      document.caretPositionFromPoint?.(event.clientX, event.clientY) ?? {};
    const spans = this.spansOf(cue);
    const within = spans.findIndex((span) => span.firstChild === node);
    if (within >= 0) return offsetOf(cue, within) + offset;
    const after = spans.findIndex((span) => span.nextSibling?.contains(node));
    return after < 0
      ? Infinity
      : offsetOf(cue, after) +
          cue.words[after].text.length +
          (node.parentElement.matches(".text") ? offset : 0);
  }

  /** Marks the rows of the cues that break a limit. */
  flag(groupOf) {
    for (const row of this.list.order) {
      const group = groupOf.get(row.item.id) ?? "";
      if (group !== (row.flag ?? "")) row.dataset.flag = row.flag = group;
    }
  }

  draw(time, current) {
    this.list.select(current);
    const lit = cuesBetween(time, time).flatMap((cue) =>
      this.spansOf(cue).filter((_, index) => covers(cue.words[index], time)),
    );
    for (const span of this.lit) span.classList.toggle("spoken", lit.includes(span));
    for (const span of lit) span.classList.toggle("spoken", true);
    this.lit = lit;
  }
}
