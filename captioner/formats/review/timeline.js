// Two canvases: a few seconds around the playhead, and the whole recording.

const rootStyle = getComputedStyle(document.documentElement);
const colors = Object.fromEntries(
  ["panel", "raised", "text", "quiet", "accent", "wave", "cue", "shot", "word", "sound", "script", "error", "warning"]
    .map((name) => [name, rootStyle.getPropertyValue(`--${name}`)]),
);
const LANES = { ruler: [0, 18], issues: [18, 4], wave: [24, 80], words: [108, 20], cues: [131, 21] };
const TICKS_MS = [100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000, 120000];
const shots = content.shots.map((time) => ({ start: time, end: time + 1 }));
const shotsBetween = finder(shots);
const loudest = peaks.reduce((most, peak) => Math.max(most, peak), 1);

class Timeline {
  constructor(detail, overview, player, onChange) {
    Object.assign(this, { detail, overview, player, onChange });
    this.span = clamp(content.duration, 2000, 12000);
    this.from = 0;
    this.backdrop = document.createElement("canvas");
    this.setIssues([]);
    new ResizeObserver(() => this.resize()).observe(detail);
    this.seekByPointer(detail, (share) => this.from + share * this.span);
    this.seekByPointer(overview, (share) => share * content.duration);
    detail.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    overview.ariaValueMax = content.duration / 1000;
  }

  seekByPointer(canvas, timeAt) {
    const seek = (event) => this.player.seek(timeAt(clamp(event.offsetX / canvas.clientWidth, 0, 1)));
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.isHeld = canvas === this.detail;
      seek(event);
    });
    canvas.addEventListener("pointermove", (event) => canvas.hasPointerCapture(event.pointerId) && seek(event));
    canvas.addEventListener("lostpointercapture", () => (this.isHeld = false));
  }

  turnWheel(event) {
    event.preventDefault();
    if (event.ctrlKey) this.zoom(Math.exp(event.deltaY / 300));
    else this.player.seek(this.player.time + ((event.deltaX + event.deltaY) / this.detail.clientWidth) * this.span);
  }

  zoom(factor) {
    const { time } = this.player;
    const span = clamp(this.span * factor, 1000, 240000);
    this.from = Math.max(time - ((time - this.from) * span) / this.span, 0);
    this.span = span;
    this.onChange();
  }

  setIssues(issues) {
    this.issues = issues;
    this.issuesBetween = finder(issues);
    this.resize();
  }

  /** The whole recording is drawn once for each size, so a frame costs the same however long it is. */
  resize() {
    for (const [canvas, box] of [[this.detail, this.detail], [this.overview, this.overview], [this.backdrop, this.overview]]) {
      canvas.width = Math.max(box.clientWidth * devicePixelRatio, 1);
      canvas.height = Math.max(box.clientHeight * devicePixelRatio, 1);
      canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    }
    this.width = this.detail.clientWidth;
    const view = new View(this.backdrop, this.width, 0, content.duration);
    view.wave([8, 20]);
    for (const cue of cues) view.box(cue, [30, 4], colors.cue);
    for (const issue of this.issues) view.box(issue, [0, 6], colors[issue.group]);
    this.onChange();
  }

  draw(time) {
    // The view turns like a page, so that a word stays still long enough to click.
    if (!this.isHeld && (time < this.from || time > this.from + this.span * 0.9)) {
      this.from = clamp(time - this.span * 0.25, 0, Math.max(content.duration - this.span * 0.9, 0));
    }
    this.drawDetail(time);
    const view = new View(this.overview, this.width, 0, content.duration);
    view.pen.drawImage(this.backdrop, 0, 0, this.width, this.backdrop.height / devicePixelRatio);
    view.box({ start: this.from, end: this.from + this.span }, [0, 34], "#ffffff22");
    view.line(time, colors.accent);
    this.overview.ariaValueNow = Math.floor(time / 1000);
  }

  drawDetail(time) {
    const [from, to] = [this.from, this.from + this.span];
    const view = new View(this.detail, this.width, from, this.span);
    const tick = TICKS_MS.find((step) => (step / this.span) * this.width >= 90) ?? TICKS_MS.at(-1);
    for (let at = Math.ceil(from / tick) * tick; at < to; at += tick) {
      view.line(at, colors.raised, 1);
      view.label({ start: at, end: at + tick }, LANES.ruler, formatTime(at, tick < 1000 ? 1 : 0), colors.quiet);
    }
    for (const issue of this.issuesBetween(from, to)) {
      view.box(issue, LANES.issues, colors[issue.group]);
      if (issue.group === "sound" || issue.group === "script") view.box(issue, LANES.wave, `${colors[issue.group]}22`);
    }
    view.wave(LANES.wave);
    for (const cue of cuesBetween(from, to)) {
      view.box(cue, LANES.cues, colors.cue);
      view.label(cue, LANES.cues, cue.text.replaceAll("\n", " / "), colors.text);
      for (const word of cue.words) {
        const color = word.start <= time && time < word.end ? colors.accent : word.isDoubtful ? colors.word : null;
        view.box(word, LANES.words, color ?? colors.raised);
        view.label(word, LANES.words, word.text, color ? "#000" : colors.text);
      }
    }
    for (const shot of shotsBetween(from, to)) view.line(shot.start, colors.shot, 1);
    view.line(time, colors.accent);
  }
}

/** Draws one stretch of time on a cleared canvas. A lane is a top and a height. */
class View {
  constructor(canvas, width, from, span) {
    Object.assign(this, { width, from, span, height: canvas.height, pen: canvas.getContext("2d") });
    this.pen.clearRect(0, 0, canvas.width / devicePixelRatio + 1, canvas.height / devicePixelRatio + 1);
    this.pen.font = "12px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
    this.pen.textAlign = "left";
  }

  x(time) {
    return ((time - this.from) / this.span) * this.width;
  }

  box({ start, end }, [top, height], color) {
    this.pen.fillStyle = color;
    this.pen.fillRect(this.x(start), top, Math.max(this.x(end) - this.x(start) - 1, 1.5), height);
  }

  line(time, color, thickness = 2) {
    this.pen.fillStyle = color;
    this.pen.fillRect(Math.round(this.x(time) - thickness / 2), 0, thickness, this.height);
  }

  label({ start, end }, [top, height], text, color) {
    const left = Math.max(this.x(start), 0) + 3;
    const room = this.x(end) - left - 2;
    if (room < 6) return;
    const { pen } = this;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, room, height);
    pen.clip();
    pen.direction = content.direction;
    pen.fillStyle = color;
    pen.fillText(text, left, top + height / 2 + 1);
    pen.restore();
  }

  wave([top, height]) {
    const stepAt = (x) => Math.floor((this.from + (x / this.width) * this.span) / content.waveformStep);
    this.pen.fillStyle = colors.wave;
    for (let x = 0; x < this.width && stepAt(x) < peaks.length; x++) {
      // A mean of squares, since over seconds the highest peak is the same everywhere.
      const [first, last] = [stepAt(x), clamp(stepAt(x + 1), stepAt(x) + 1, peaks.length)];
      let power = 0;
      for (let step = first; step < last; step++) power += peaks[step] ** 2;
      const size = Math.max((Math.sqrt(power / (last - first)) / loudest) * height, 1);
      this.pen.fillRect(x, top + (height - size) / 2, 1, size);
    }
  }
}
