// The recording and its clock. When the browser cannot play it, the captions run on a clock of their own.

const CONVERT = "“ffmpeg -i INPUT -pix_fmt yuv420p copy.mp4” makes a copy that plays, which you can choose here.";

class Player {
  constructor(video, onChange) {
    this.video = video;
    this.onChange = onChange;
    this.isReady = false;
    this.position = 0;
    this.runningSince = null;
    this.speed = 1;
    this.stopAt = Infinity;
    for (const event of ["play", "pause", "seeked"]) video.addEventListener(event, onChange);
    video.addEventListener("loadedmetadata", () => this.takeOver());
    video.addEventListener("error", () => this.giveUp());
    video.addEventListener("timeupdate", () => this.checkSound());
    if (content.source) this.open(content.source, decodeName(content.source));
    else this.say("This page was made without a recording, so the captions play on their own.");
  }

  open(address, name) {
    this.detach();
    this.name = name;
    this.say("");
    this.video.src = address;
  }

  detach() {
    this.pause();
    this.position = this.time;
    this.isReady = false;
  }

  takeOver() {
    const { time, isPlaying } = this;
    this.runningSince = null;
    this.isReady = true;
    this.video.playbackRate = this.speed;
    if (time) this.seek(time);
    if (isPlaying) this.play();
    if (content.hasPicture && !this.video.videoWidth) {
      this.say(`This browser cannot play the video codec of ${this.name}, so there is only sound. ${CONVERT}`);
    }
  }

  giveUp() {
    // Browsers give a missing file and an unknown codec one error code. Only some say more.
    const isCodec = this.video.error.code === 3 || /DEMUXER|DECODE|METADATA/.test(this.video.error.message);
    this.detach();
    this.say(
      isCodec
        ? `This browser cannot play the codec or container of ${this.name}. ${CONVERT}`
        : `Cannot play ${this.name}: it has moved, or this browser lacks its codec or container. ${CONVERT}`,
    );
  }

  checkSound() {
    // A browser that lacks the audio codec plays the picture in silence, with no error.
    const { played, webkitAudioDecodedByteCount: decoded, mozHasAudio, videoWidth } = this.video;
    const hasRun = played.length && played.end(played.length - 1) - played.start(0) > 0.5;
    if (hasRun && videoWidth && (decoded === 0 || mozHasAudio === false)) {
      this.say(`${this.name} has no sound, or this browser cannot play its audio codec. ${CONVERT}`);
    }
  }

  say(message) {
    if (byId("notice-text").textContent !== message) byId("notice-text").textContent = message;
    byId("notice").hidden = !message;
  }

  get time() {
    if (this.isReady) return Math.round(this.video.currentTime * 1000);
    const elapsed = this.runningSince === null ? 0 : (performance.now() - this.runningSince) * this.speed;
    return Math.min(Math.round(this.position + elapsed), content.duration);
  }

  get isPlaying() {
    return this.isReady ? !this.video.paused : this.runningSince !== null;
  }

  seek(time) {
    this.position = clamp(time, 0, content.duration);
    this.stopAt = Infinity;
    if (this.isReady) this.video.currentTime = this.position / 1000;
    else if (this.isPlaying) this.runningSince = performance.now();
    this.onChange();
  }

  play(stopAt = Infinity) {
    if (!this.isReady && this.time >= content.duration) this.seek(0);
    this.stopAt = stopAt;
    // A pause that comes before playback starts rejects this promise; real failures fire "error".
    if (this.isReady) this.video.play().catch(() => {});
    else this.runningSince ??= performance.now();
    this.onChange();
  }

  pause() {
    this.position = this.time;
    this.runningSince = null;
    this.video.pause();
    this.onChange();
  }

  setSpeed(speed) {
    if (!this.isReady) this.seek(this.time);
    this.speed = this.video.playbackRate = speed;
  }

  /** Called before each frame is drawn. */
  tick() {
    const { stopAt } = this;
    if (this.isPlaying && this.time >= stopAt) {
      this.pause();
      this.seek(stopAt - 1);
    } else if (this.isPlaying && !this.isReady && this.time >= content.duration) {
      this.pause();
    }
  }
}

function decodeName(address) {
  const name = address.split("/").pop();
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // The file's name is not UTF-8.
  }
}
