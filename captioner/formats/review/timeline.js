// Two canvases: a few seconds around the playhead, and the whole recording.

const TICKS_MS = [100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000, 120000];

class Timeline {
  constructor(detail, overview, review) {
    Object.assign(this, { detail, overview, review, player: review.player });
    this.span = clamp(content.duration, 2000, 12000);
    this.from = 0;
    this.shotsBetween = spanFinder(content.shots.map((time) => ({ start: time, end: time + 1 })));
    // The whole recording is drawn ahead, so a frame costs the same however long it is.
    this.sound = document.createElement("canvas");
    this.backdrop = document.createElement("canvas");
    /** The editor's: `grab(event)` may take over a drag, and `draw(view)` adds to the picture. */
    this.overlay = null;
    new ResizeObserver(() => this.resize()).observe(detail);
    this.dragOn(detail, (event) => this.overlay?.grab(event) ?? this.scrub(detail));
    this.dragOn(overview, () => this.scrub(overview));
    detail.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.resize();
  }

  timeAt(event, canvas = this.detail) {
    const share = clamp(event.offsetX / canvas.clientWidth, 0, 1);
    return Math.round(canvas === this.detail ? this.from + share * this.span : share * content.duration);
  }

  scrub(canvas) {
    return (event) => this.player.seek(this.timeAt(event, canvas));
  }

  /** `begin` returns what to call at each place of the pointer, until it is let go. */
  dragOn(canvas, begin) {
    let move = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.isHeld = canvas === this.detail;
      (move = begin(event))(event);
    });
    canvas.addEventListener("pointermove", (event) => move?.(event));
    canvas.addEventListener("lostpointercapture", () => {
      [move, this.isHeld] = [null, false];
      this.review.askFrame();
    });
  }

  turnWheel(event) {
    // Where the page itself scrolls, the wheel must be able to get past the waveform.
    const canScroll = document.documentElement.scrollHeight > innerHeight + 1;
    if (canScroll && !event.ctrlKey && !event.shiftKey && Math.abs(event.deltaY) > Math.abs(event.deltaX))
      return;
    event.preventDefault();
    if (event.ctrlKey) this.zoom(Math.exp(event.deltaY / 300));
    else this.player.seek(this.player.time + ((event.deltaX + event.deltaY) / this.width) * this.span);
  }

  zoom(factor) {
    const { time } = this.player;
    const span = clamp(this.span * factor, 1000, 240000);
    this.from = Math.max(time - ((time - this.from) * span) / this.span, 0);
    this.span = span;
    this.review.askFrame();
  }

  /** Brings both edges of a cue into view, if they fit. */
  reveal({ start, end }) {
    if (start < this.from || end > this.from + this.span)
      this.from = Math.max(start - clamp((this.span - end + start) / 2, 0, this.span / 4), 0);
  }

  resize() {
    fitCanvas(this.detail, this.detail);
    for (const canvas of [this.overview, this.sound, this.backdrop]) fitCanvas(canvas, this.overview);
    const height = this.detail.clientHeight;
    const words = height > 110 ? 20 : 0;
    this.width = Math.max(this.detail.clientWidth, 1);
    this.lanes = {
      ruler: [0, 16],
      issues: [16, 3],
      wave: [21, height - 50 - words],
      words: words ? [height - 48, words] : null,
      cues: [height - 26, 24],
    };
    this.soundDuration = null;
    this.setIssues(this.issues ?? []);
  }

  /** Also after the cues change. */
  setIssues(shown) {
    this.issues = shown;
    this.issuesBetween = spanFinder(shown);
    const height = this.overview.clientHeight;
    if (this.soundDuration !== content.duration) {
      this.soundDuration = content.duration;
      this.overview.ariaValueMax = content.duration / 1000;
      this.whole(this.sound).wave([5, height - 9]);
    }
    const view = this.whole(this.backdrop);
    view.image(this.sound);
    for (const cue of cues) view.box(cue, [height - 3, 3], colors.cue);
    for (const issue of errorsLast(shown)) view.box(issue, [0, 4], colors[issue.group]);
    this.review.askFrame();
  }

  whole(canvas) {
    return new View(canvas, this.width, 0, content.duration);
  }

  draw(time) {
    // The view turns like a page, so that a word stays still long enough to click.
    const edge = this.player.isPlaying ? 0.9 : 1;
    if (!this.isHeld && (time < this.from || time > this.from + this.span * edge)) {
      this.from = clamp(time - this.span * 0.25, 0, Math.max(content.duration - this.span * 0.9, 0));
    }
    this.drawDetail(time);
    const view = this.whole(this.overview);
    view.image(this.backdrop);
    view.box({ start: this.from, end: this.from + this.span }, [0, view.height], "#ffffff22");
    view.line(time, colors.accent);
    this.overview.ariaValueNow = Math.floor(time / 1000);
    this.overview.ariaValueText = formatTime(time, 0);
  }

  drawDetail(time) {
    const { lanes, from } = this;
    const to = from + this.span;
    const view = new View(this.detail, this.width, from, this.span);
    const tick = TICKS_MS.find((step) => (step / this.span) * this.width >= 90) ?? TICKS_MS.at(-1);
    const offset = content.clockStart % tick;
    for (let at = Math.ceil((from + offset) / tick) * tick - offset; at < to; at += tick) {
      view.line(at, colors.raised, 1);
      view.label(
        { start: at, end: at + tick },
        lanes.ruler,
        formatTime(at, tick < 1000 ? 1 : 0),
        colors.quiet,
      );
    }
    for (const issue of errorsLast(this.issuesBetween(from, to))) {
      view.box(issue, lanes.issues, colors[issue.group]);
      if (issue.group === "sound" || issue.group === "script")
        view.box(issue, lanes.wave, `${colors[issue.group]}22`);
    }
    view.wave(lanes.wave);
    const shown = cuesBetween(from, to);
    for (const [cue, lane] of stack(shown, lanes.cues)) {
      view.box(cue, lane, cue === this.review.cue ? colors.current : colors.cue);
      view.label(cue, lane, cue.text.replaceAll("\n", " / "), colors.text);
    }
    for (const [word, lane] of lanes.words
      ? stack(
          shown.flatMap((cue) => cue.words),
          lanes.words,
        )
      : []) {
      const color = covers(word, time) ? colors.accent : word.isDoubtful ? colors.word : null;
      view.box(word, lane, color ?? colors.raised);
      view.label(word, lane, word.text, color ? "#000" : colors.text);
    }
    for (const shot of this.shotsBetween(from, to)) view.line(shot.start, colors.shot, 1);
    this.overlay?.draw(view);
    view.line(time, colors.accent);
  }
}

const errorsLast = (issues) => issues.toSorted((a, b) => (a.group === "error") - (b.group === "error"));

/** Gives each item its lane: all of it, or the upper or lower half where items overlap. */
function stack(items, [top, height]) {
  const lanes = new Map();
  let longest = null;
  for (const item of items.toSorted((a, b) => a.start - b.start)) {
    lanes.set(item, [top, height]);
    if (longest && item.start < longest.end) {
      const [at] = lanes.get(longest);
      lanes.set(longest, [at, height / 2]).set(item, [at === top ? top + height / 2 : top, height / 2]);
    }
    if (!longest || item.end > longest.end) longest = item;
  }
  return lanes;
}
