// Finds a phrase in the captions, across line breaks and from one cue into the next.

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u3000-\u30ff\uff00-\uffef-]/u;
const WORD_CHARACTER = "[\\p{L}\\p{N}\\p{M}_]";

class Finder {
  constructor(review) {
    Object.assign(this, {
      review,
      matches: [],
      index: -1,
      marked: [],
      bar: byId("finder"),
      input: byId("find"),
    });
    for (const id of ["find", "match-case", "whole-words"]) byId(id).oninput = () => this.restart();
    this.input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.step(event.shiftKey ? -1 : 1);
    };
  }

  open(input = this.input) {
    this.bar.hidden = false;
    input.focus();
    input.select();
    this.search();
  }

  close() {
    if (this.bar.contains(document.activeElement)) byId("transcript").focus();
    this.bar.hidden = true;
    this.mark();
  }

  get match() {
    return this.bar.hidden ? undefined : this.matches[this.index];
  }

  get pattern() {
    const characters = [...this.input.value.trim().normalize().replace(/\s+/g, " ")];
    const parts = characters.map((char) => {
      if (char === " ") return "\\s+";
      return char.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&") + (UNSPACED.test(char) ? "\\n?" : "");
    });
    const phrase = parts.join("").replace(/\\n\?$/, "");
    const source = byId("whole-words").checked
      ? `(?<!${WORD_CHARACTER})${phrase}(?!${WORD_CHARACTER})`
      : phrase;
    return phrase && new RegExp(source, byId("match-case").checked ? "gu" : "giu");
  }

  /** Also after an edit. A match has its first cue, and its offsets from the start of that cue's text. */
  search() {
    if (this.bar.hidden) return;
    const { pattern, match: was } = this;
    let offset = 0;
    const places = cues.map((cue) => ({ cue, start: (offset += cue.text.length + 1) - cue.text.length - 1 }));
    const found = pattern
      ? [
          ...cues
            .map((cue) => cue.text)
            .join("\n")
            .matchAll(pattern),
        ]
      : [];
    this.matches = found.map(({ 0: text, index }) => {
      const { cue, start } = places[lastStarted(places, index)];
      return { cue, from: index - start, to: index - start + text.length };
    });
    this.index = was
      ? this.matches.findIndex(({ cue, from }) => cue.id === was.cue.id && from === was.from)
      : -1;
    this.mark();
  }

  restart() {
    this.search();
    this.goFrom(this.review.cue ?? cues[0], 0);
  }

  /** Goes to the first match at or after a place, or else round to the first of all. */
  goFrom(cue, offset) {
    const isAfter = (match) => match.cue.index > cue.index || (match.cue === cue && match.from >= offset);
    this.go(Math.max(this.matches.findIndex(isAfter), 0));
  }

  step(direction) {
    if (this.match) this.go((this.index + direction + this.matches.length) % this.matches.length);
    else this.restart();
  }

  go(index) {
    this.index = index;
    const [first] = this.mark();
    if (first) this.review.goTo(first.cue, first.word.start);
  }

  /** Marks the words of the current match, and returns them. */
  mark() {
    const { match, matches } = this;
    const found = [];
    let offset = 0;
    for (let cue = match?.cue; cue && offset < match.to; cue = cues[cue.index + 1], offset++) {
      const spans = this.review.transcript.spansOf(cue);
      cue.words.forEach((word, index) => {
        if (offset < match.to && offset + word.text.length > match.from)
          found.push({ cue, word, span: spans[index] });
        offset += word.text.length + word.after.length;
      });
    }
    for (const { span } of this.marked) span.classList.remove("found");
    for (const { span } of found) span.classList.add("found");
    const total = matches.length.toLocaleString("en");
    const place = match ? `${this.index + 1} of ${total}` : `${matches.length ? total : "None"} found`;
    setText(byId("matches"), this.input.value.trim() && place);
    return (this.marked = found);
  }
}
