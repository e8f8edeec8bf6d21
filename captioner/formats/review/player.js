// The playhead. It follows the recording where that plays, and a clock of its own elsewhere:
// with no recording, and at captions that lie past its end.

class Player {
  constructor(video, onChange) {
    Object.assign(this, { video, onChange, speed: 1, stopAt: Infinity });
    this.isAttached = false;
    this.isOnVideo = false;
    this.isSettled = true; // Nothing has played since the last seek, so `position` is exact.
    this.position = 0;
    this.runningSince = null;
    for (const event of ["play", "pause", "seeked"]) video.addEventListener(event, onChange);
    video.addEventListener("play", () => (this.isSettled = video.paused));
    video.addEventListener("ended", () => this.runOn());
  }

  /** Starts or stops following the video element, and keeps the place. */
  attach(isAttached) {
    const { time, isPlaying, stopAt } = this;
    this.halt();
    this.isAttached = isAttached;
    this.video.playbackRate = this.speed;
    this.seek(time);
    if (isPlaying) this.play(stopAt);
  }

  get videoEnd() {
    return this.isAttached ? this.video.duration * 1000 : 0;
  }

  get time() {
    if (this.isOnVideo) return this.isSettled ? this.position : Math.round(this.video.currentTime * 1000);
    const elapsed = this.runningSince === null ? 0 : (performance.now() - this.runningSince) * this.speed;
    return Math.min(Math.round(this.position + elapsed), content.duration);
  }

  get isPlaying() {
    return this.isOnVideo ? !this.video.paused : this.runningSince !== null;
  }

  seek(time) {
    const { isPlaying } = this;
    const position = Math.round(clamp(time, 0, content.duration));
    const isOnVideo = position < this.videoEnd;
    if (isOnVideo !== this.isOnVideo || !isOnVideo) this.halt();
    Object.assign(this, { position, isOnVideo, stopAt: Infinity, isSettled: !isPlaying });
    if (this.isAttached && (position || this.video.currentTime)) {
      this.video.currentTime = Math.min(position, this.videoEnd) / 1000;
    }
    if (isPlaying) this.resume();
    this.onChange();
  }

  play(stopAt = Infinity) {
    if (this.time >= content.duration || (this.isOnVideo && this.video.ended)) this.seek(0);
    this.stopAt = stopAt;
    this.resume();
    this.onChange();
  }

  pause() {
    this.halt();
    this.onChange();
  }

  resume() {
    this.isSettled = false;
    // A pause that comes before playback starts rejects this promise; real failures fire "error".
    if (this.isOnVideo) this.video.play().catch(() => {});
    else this.runningSince ??= performance.now();
  }

  halt() {
    this.position = this.time;
    this.runningSince = null;
    this.video.pause();
  }

  runOn() {
    const { stopAt, videoEnd } = this;
    if (!this.isOnVideo || this.isSettled || !cuesBetween(videoEnd, content.duration).length) return;
    this.seek(Math.ceil(videoEnd));
    if (this.time < content.duration) this.play(stopAt);
  }

  setSpeed(speed) {
    if (!this.isOnVideo && this.isPlaying)
      Object.assign(this, { position: this.time, runningSince: performance.now() });
    this.speed = this.video.playbackRate = speed;
  }

  /** Called before each frame is drawn. */
  tick() {
    const { stopAt } = this;
    if (!this.isPlaying) return;
    if (this.time >= stopAt) {
      this.pause();
      this.seek(stopAt - 1);
    } else if (!this.isOnVideo && this.time >= content.duration) {
      this.pause();
    }
  }
}
