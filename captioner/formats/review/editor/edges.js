// Dragging on the waveform: a cue's edge, or with Shift a span to recognise or to fill with a cue.

const GRIP_PX = 6;

class Edges {
  constructor(review, onDrag) {
    const { timeline } = review;
    Object.assign(this, { review, timeline, onDrag, span: null });
    timeline.overlay = this;
    timeline.detail.addEventListener("pointermove", (event) => {
      if (!event.buttons)
        timeline.detail.style.cursor = event.shiftKey ? "text" : this.edgeAt(event) ? "ew-resize" : "";
    });
  }

  /** The current cue's edges run the whole height. Of two edges that meet, the pointer has the one on its side. */
  edgeAt(event) {
    const { timeline, review } = this;
    const time = timeline.timeAt(event);
    const reach = (GRIP_PX / timeline.width) * timeline.span;
    const isInLane = event.offsetY >= timeline.lanes.cues[0];
    const near = cuesBetween(time - reach, time + reach).filter((cue) => isInLane || cue === review.cue);
    const cost = ({ cue, edge }) => Math.abs(cue[edge] - time) + (covers(cue, time) ? 0 : reach);
    const edges = near.flatMap((cue) => ["start", "end"].map((edge) => ({ cue, edge })));
    return edges
      .filter(({ cue, edge }) => Math.abs(cue[edge] - time) <= reach)
      .sort((a, b) => cost(a) - cost(b))[0];
  }

  grab(down) {
    const { timeline } = this;
    const anchor = timeline.timeAt(down);
    if (down.shiftKey) return (event) => this.setSpan(anchor, timeline.timeAt(event));
    this.setSpan(0, 0);
    const grip = this.edgeAt(down);
    if (!grip) return null;
    const { cue, edge } = grip;
    const [group, downX] = [randomName(), down.offsetX];
    let hasMoved = false;
    this.review.pick(cue);
    return (event) => {
      hasMoved ||= Math.abs(event.offsetX - downX) > 1;
      if (hasMoved)
        this.onDrag({
          type: "times",
          cue: cue.id,
          [edge]: Math.max(cue[edge] + timeline.timeAt(event) - anchor, 0),
          group,
        });
    };
  }

  setSpan(one, other) {
    this.span = one === other ? null : { start: Math.min(one, other), end: Math.max(one, other) };
    this.review.askFrame();
  }

  /** By keyboard. The other edge stays if it can, and otherwise is two seconds away. */
  markSpan(edge) {
    const { time } = this.review.player;
    if (edge === "start") this.setSpan(time, this.span?.end > time ? this.span.end : time + 2000);
    else this.setSpan(this.span?.start < time ? this.span.start : Math.max(time - 2000, 0), time);
    if (this.span) announce(`Span ${formatSpan(this.span)}`);
  }

  draw(view) {
    const { cue } = this.review;
    const [top] = this.timeline.lanes.wave;
    const lane = [top, view.height - top - 2];
    if (this.span) view.box(this.span, lane, `${colors.accent}30`);
    if (!cue) return;
    view.box(cue, lane, "#ffffff0d");
    view.pen.fillStyle = colors.text;
    for (const x of [view.x(cue.start), view.x(cue.end) - 1]) {
      view.pen.fillRect(x, top, 1, lane[1]);
      view.pen.fillRect(x - 2, top + this.timeline.lanes.wave[1] / 2 - 9, 5, 18);
    }
  }
}
