// Gives the player its recording, and says what is wrong with it.

const LENGTH_TOLERANCE_MS = 1000;
const SEEK_TOLERANCE_MS = 1000;
const MOST_FETCHED_BYTES = 500e6;
// Decoding holds all of a file's sound in memory.
const MOST_COMPARED = { bytes: 200e6, ms: 600e3 };

class Recording {
  constructor(player) {
    const { video } = player;
    Object.assign(this, { player, video, source: null });
    // The editor replaces these. It can have another copy made, whose sound comes before its picture.
    this.onUnplayable = () => {};
    this.isBeingCopied = () => false;
    video.addEventListener("loadedmetadata", () => this.inspect());
    video.addEventListener("error", () => this.giveUp());
    video.addEventListener("timeupdate", () => this.checkSound());
    video.addEventListener("seeked", () => this.checkSeek());
    byId("file").onchange = ({ target }) => {
      const [file] = target.files;
      if (file) this.open({ address: URL.createObjectURL(file), name: file.name, file });
      target.value = "";
    };
    byId("use-anyway").onclick = () => this.accept();
  }

  open(source) {
    this.player.attach(false);
    if (this.source?.address.startsWith("blob:")) URL.revokeObjectURL(this.source.address);
    this.source = source;
    byId("other-file").classList.toggle("used", Boolean(source.file));
    this.say("");
    this.video.hidden = Boolean(source.file);
    this.video.src = source.address;
  }

  openLinked(address) {
    this.open({ address, name: content.title });
  }

  async inspect() {
    const { source, video } = this;
    const doubt =
      this.lengthDoubt() || (source.file && (await soundDoubt(source.file, video.duration * 1000)));
    if (source !== this.source) return;
    if (doubt && source.file)
      return this.say(`${source.name} seems to be another recording: ${doubt}.`, true);
    this.accept();
    if (doubt) this.say(`${source.name} may have changed since it was captioned: ${doubt}.`);
  }

  lengthDoubt() {
    const length = this.video.duration * 1000;
    const expected = content.mediaDuration;
    if (!Number.isFinite(length)) return "";
    const lasts = `it lasts ${formatLength(length, 1)}`;
    if (!expected) return cues.at(-1)?.start > length ? `${lasts}, and the captions run longer` : "";
    return Math.abs(length - expected) > LENGTH_TOLERANCE_MS
      ? `${lasts}, not ${formatLength(expected, 1)}`
      : "";
  }

  accept() {
    const { source, video } = this;
    video.hidden = false;
    this.player.attach(true);
    if (source.file) tell(`Opened ${source.name}.`);
    if (content.hasPicture && !video.videoWidth && (source.file || !this.isBeingCopied())) {
      this.say(`${source.name} has no picture, or this browser cannot play its video codec.`);
      this.onUnplayable();
    } else {
      this.say(source.file ? "" : content.sourceWarning);
    }
    if (source.address.startsWith("blob:") || location.protocol === "file:") return;
    const { seekable } = video;
    if (!seekable.length || seekable.end(seekable.length - 1) < video.duration - 1) this.fetchWhole();
  }

  checkSeek() {
    const { player, video } = this;
    if (
      !player.isOnVideo ||
      video.seeking ||
      Math.abs(video.currentTime * 1000 - player.position) < SEEK_TOLERANCE_MS
    )
      return;
    // Playing may have moved on from a good seek before this event came.
    if (!player.isSettled && video.currentTime * 1000 > player.position) return;
    player.isSettled = true;
    if (this.source.address.startsWith("blob:") || location.protocol === "file:") {
      player.attach(false);
      this.say(`This browser cannot seek in ${this.source.name}, so the captions play on their own.`);
    } else {
      this.fetchWhole();
    }
  }

  /** A browser cannot seek in what a server sends without byte ranges, but it can in a copy that it holds. */
  async fetchWhole() {
    const { source } = this;
    this.player.attach(false);
    this.say(`The server cannot seek in ${source.name}, so all of it is loading…`);
    let blob = null;
    try {
      const reply = await fetch(source.address);
      if (reply.ok && Number(reply.headers.get("Content-Length")) <= MOST_FETCHED_BYTES)
        blob = await reply.blob();
      else await reply.body.cancel();
    } catch {
      // The notice below covers a broken transfer too.
    }
    if (source !== this.source) return;
    if (blob) this.open({ address: URL.createObjectURL(blob), name: source.name });
    else
      this.say(
        `The server cannot seek in ${source.name}, and it did not load whole. Download it, and choose it here.`,
      );
  }

  giveUp() {
    // Browsers give a missing file and an unknown codec one error code. Only some say more.
    const { error } = this.video;
    const isCodec = error.code === 3 || /DEMUXER|DECODE|METADATA/.test(error.message) || this.source.file;
    this.player.attach(false);
    this.say(
      isCodec
        ? `This browser cannot play the codec or container of ${this.source.name}.`
        : `Cannot play ${this.source.name}: it has moved, or this browser lacks its codec or container.`,
    );
    this.onUnplayable();
  }

  checkSound() {
    // A browser that lacks the audio codec plays the picture in silence, with no error.
    const { played, webkitAudioDecodedByteCount: decoded, mozHasAudio, videoWidth } = this.video;
    const hasRun = played.length && played.end(played.length - 1) - played.start(0) > 0.5;
    if (peaks.length && hasRun && videoWidth && (decoded === 0 || mozHasAudio === false)) {
      this.say(`${this.source.name} has no sound, or this browser cannot play its audio codec.`);
      this.onUnplayable();
    }
  }

  say(message, canOverrule = false) {
    setText(byId("notice-text"), message);
    byId("use-anyway").hidden = !canOverrule;
    byId("notice").hidden = !message;
  }
}

/** Tells apart recordings of one length, by whether the file is loud where the page's waveform is. */
async function soundDoubt(file, length) {
  if (!peaks.length || file.size > MOST_COMPARED.bytes || !(length <= MOST_COMPARED.ms)) return "";
  const rate = 16000;
  let sound;
  try {
    sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await file.arrayBuffer());
  } catch {
    return ""; // Playing it will tell whether it has sound.
  }
  const steps = 10;
  const size = (rate * content.waveformStep * steps) / 1000;
  const channels = Array.from({ length: sound.numberOfChannels }, (_, index) => sound.getChannelData(index));
  const peak = (values, index, size) =>
    values
      .subarray(index * size, (index + 1) * size)
      .reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const ours = Array.from({ length: Math.floor(peaks.length / steps) }, (_, index) =>
    peak(peaks, index, steps),
  );
  const theirs = ours.map((_, index) => Math.max(...channels.map((samples) => peak(samples, index, size))));
  return correlation(ours, theirs) < 0.5 ? "its sound does not match the waveform" : "";
}

/** NaN if the first never varies, since it then has no shape to compare. */
function correlation(first, second) {
  const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
  const [a, b] = [first, second].map((values) => {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    return values.map((value) => value - mean);
  });
  const isSteady = dot(a, a) < 0.01 * dot(first, first);
  return isSteady ? NaN : dot(a, b) / Math.sqrt(dot(a, a) * (dot(b, b) || 1));
}
