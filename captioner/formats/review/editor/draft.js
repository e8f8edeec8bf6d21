// Carries the caret, and what was typed while a command was under way, over to the text that the command made.

const CARET = "\0";
const squeezed = (text) => text.replace(/\s/g, "");

class Draft {
  constructor(base) {
    Object.assign(this, { base, text: base });
    /** For each UTF-16 unit of the text: its place in the base, or null if it was typed. */
    this.origins = Array.from({ length: base.length }, (_, index) => index);
  }

  get isChanged() {
    return this.text !== this.base;
  }

  /** After each input, which changes one stretch of text that ends at the caret. */
  follow(text, caret) {
    if (text === this.text) return;
    const [head, tail] = commonEnds(this.text, text, text.length - caret);
    this.origins.splice(head, this.text.length - head - tail, ...Array(text.length - head - tail).fill(null));
    this.text = text;
  }

  /** Each stretch of the base that was replaced, and its new text. The caret counts as typed. */
  changes(caret) {
    const text = this.text.slice(0, caret) + CARET + this.text.slice(caret);
    const changes = [];
    let [from, typed] = [0, ""];
    [...this.origins.toSpliced(caret, 0, null), this.base.length].forEach((origin, index) => {
      if (origin === null) return void (typed += text[index]);
      if (typed || origin > from) changes.push({ from, to: origin, typed });
      [from, typed] = [origin + 1, ""];
    });
    return changes;
  }

  /** The new text with the same changes, and the caret's place in it. */
  laidOver(fresh, caret, isOtherCue) {
    const { base } = this;
    // The server drops a space at the end, which the typist may be about to follow with a word.
    const target = fresh + (squeezed(fresh).endsWith(squeezed(base).slice(-3)) ? base.match(/\s*$/)[0] : "");
    let [text, done] = ["", 0];
    for (const { from, to, typed } of this.changes(caret)) {
      const [start, end] = [from, to].map((place) =>
        Math.max(movedPlace(base, target, place, isOtherCue), done),
      );
      text += target.slice(done, start) + typed;
      done =
        squeezed(target.slice(start, end)) === squeezed(base.slice(from, to)) ? Math.max(start, end) : start;
    }
    text += target.slice(done);
    return [text.replace(CARET, ""), text.indexOf(CARET)];
  }
}

/** The lengths of two texts' common start and common end, which do not overlap. The end has first claim. */
function commonEnds(before, after, longestTail = Infinity) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (tail < Math.min(shorter, longestTail) && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  while (head + tail < shorter && before[head] === after[head]) head++;
  return [head, tail];
}

/**
 * Where a place in a text is once the text has changed. Spaces do not count, since breaks and tidying change them.
 * A cue that was split off, or merged into, shares its end with the old one. Any other most likely shares its start.
 */
function movedPlace(before, after, place, isOtherCue = false) {
  const [old, now] = [squeezed(before), squeezed(after)];
  const sharesStart = !isOtherCue && (now.startsWith(old) || old.startsWith(now));
  const [head, tail] = commonEnds(old, now, sharesStart ? 0 : Infinity);
  const count = squeezed(before.slice(0, place)).length;
  const fromEnd = now.length - Math.min(old.length - count, tail);
  const moved = count <= head && !(isOtherCue && tail) ? count : fromEnd;
  const places = [...after.matchAll(/\S/g)].map((match) => match.index);
  const followsWord = moved > 0 && /\S/.test(before[place - 1] ?? "");
  return followsWord ? places[moved - 1] + 1 : (places[moved] ?? after.length);
}
