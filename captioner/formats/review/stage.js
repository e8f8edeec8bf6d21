// The captions over the picture, in the preset's look.

const HOLD_MS = 250;
const EM_PER_LINE = 0.85;

class Stage {
  constructor(target) {
    Object.assign(this, { target, shown: [], fills: [] });
  }

  setLook() {
    const { style, frame, direction } = content;
    const target = markLanguage(this.target);
    target.parentElement.style.setProperty("--aspect", frame[0] / frame[1]);
    target.closest("main").classList.toggle("narrow", !content.hasPicture || frame[0] <= frame[1]);
    const properties = {
      "--font-size": `${style.size * EM_PER_LINE}cqmin`,
      "--margin-vertical": `${style.margin_vertical}%`,
      "--margin-horizontal": `${style.margin_horizontal}%`,
      "--outline": style.background ? "0" : `${style.outline / 50}em`,
      "--background": style.background || "transparent",
      "--rounding": `${style.rounding / 100}em`,
      "--outline-color": style.outline_color,
      "--lit-color": style.highlight_color,
      "--unlit-color": style.color,
      "--sweep": direction === "rtl" ? "left" : "right",
      "font-family": `"${CSS.escape(style.font)}", sans-serif`,
      "font-weight": style.bold ? "bold" : "normal",
      "text-transform": style.uppercase ? "uppercase" : "none",
    };
    for (const [name, value] of Object.entries(properties)) target.style.setProperty(name, value);
  }

  draw(time) {
    const active = cuesBetween(time, time);
    if (active.length !== this.shown.length || active.some((cue, index) => cue !== this.shown[index])) {
      this.show(active);
    }
    for (const fill of this.fills) {
      const lit = `${Math.round(litShare(fill.word, fill.next, time) * 100)}%`;
      if (lit !== fill.lit) fill.span.style.setProperty("--lit", (fill.lit = lit));
    }
  }

  show(active) {
    this.shown = active;
    this.fills = [];
    const rows = {};
    for (const cue of active) {
      const fill = element("div", "fill");
      cue.words.forEach((word, index) => {
        const span = element("span", "", word.text);
        fill.append(span, word.after);
        this.fills.push({ span, word, next: cue.words[index + 1]?.start ?? cue.end });
      });
      const outline = fill.cloneNode(true);
      outline.className = "outline";
      outline.ariaHidden = "true";
      (rows[cue.row] ??= element("div", `row ${cue.row}`)).append(element("div", "caption", outline, fill));
    }
    this.target.replaceChildren(...Object.values(rows));
  }
}

function litShare(word, next, time) {
  if (time < word.start) return 0;
  // The next word starts before this one ends when it is another speaker's.
  const until = next - word.end <= HOLD_MS ? Math.max(next, word.end) : word.end;
  if (content.style.effect === "word") return time < until ? 1 : 0;
  return content.style.effect === "switch"
    ? 1
    : clamp((time - word.start) / (word.end - word.start || 1), 0, 1);
}
