// The page's content, and look-ups by time. Times are milliseconds from the recording's start.

let content, peaks, cues, cuesBetween, cueById, issues;

function loadContent(loaded) {
  content = loaded;
  peaks = Uint8Array.from(atob(content.waveform), (char) => char.charCodeAt(0));
  setCues(content.cues.map(readCue));
  setIssues(content.issues.map((issue, id) => ({ id, ...issue })));
}

function readCue([id, start, end, row, lines, speakers]) {
  const words = lines.flatMap((line, lineIndex) =>
    line.map(([text, start, end, isSpaced, isDoubtful], index) => {
      const endsLine = index === line.length - 1;
      const after = endsLine ? (lineIndex < lines.length - 1 ? "\n" : "") : isSpaced ? " " : "";
      return { text, start, end, after, isSpaced, isDoubtful };
    }),
  );
  return { id, start, end, row, words, speakers, text: words.map((word) => word.text + word.after).join("") };
}

/** Where a word starts in its cue's text. */
const offsetOf = (cue, index) =>
  cue.words.slice(0, index).reduce((sum, word) => sum + word.text.length + word.after.length, 0);

function setCues(sorted) {
  cues = sorted;
  cueById = new Map();
  cues.forEach((cue, index) => {
    // Offline, a cue goes by its number in its file, which may be out of order. In the editor, numbers shift.
    Object.assign(cue, { index, number: "revision" in content ? index + 1 : cue.id });
    cueById.set(cue.id, cue);
    content.duration = Math.max(content.duration, cue.end);
  });
  cuesBetween = spanFinder(cues);
}

const compare = (a, b) => (a > b) - (a < b);
const issueOrder = (a, b) => a.start - b.start || compare(a.group, b.group) || compare(a.id, b.id);

function setIssues(unsorted) {
  issues = unsorted.sort(issueOrder);
}

/** The index of the last item that starts at or before the time, or -1. */
function lastStarted(items, time) {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].start <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Finds the items that touch a stretch of time. They are sorted by start, and may overlap. */
function spanFinder(items) {
  let latest = -Infinity;
  const reach = items.map((item) => (latest = Math.max(latest, item.end)));
  return (from, to) => {
    const found = [];
    for (let index = lastStarted(items, to); index >= 0 && reach[index] > from; index--) {
      if (items[index].end > from) found.push(items[index]);
    }
    return found.reverse();
  };
}

const covers = (item, time) => item.start <= time && time < item.end;

/** The time of the frame that is some frames from the one at this time. */
function stepFrames(time, frames) {
  return Math.ceil(((Math.floor(((time + 1) * content.fps) / 1000) + frames) * 1000) / content.fps);
}

function formatLength(length, decimals, hasHours = length >= 3600000) {
  const pad = (number) => String(Math.floor(number)).padStart(2, "0");
  const ms = Math.max(Math.round(length), 0);
  const hours = hasHours ? `${Math.floor(ms / 3600000)}:` : "";
  const fraction = decimals
    ? `.${String(ms % 1000)
        .padStart(3, "0")
        .slice(0, decimals)}`
    : "";
  return `${hours}${pad((ms / 60000) % 60)}:${pad((ms / 1000) % 60)}${fraction}`;
}

/** As the subtitle files have it, with any start timecode. */
function formatTime(time, decimals) {
  return formatLength(time + content.clockStart, decimals, content.duration + content.clockStart >= 3600000);
}

const formatSpan = ({ start, end }) => `${formatTime(start, 3)} – ${formatTime(end, 3)}`;

function markLanguage(target) {
  target.lang = content.language;
  target.dir = content.direction;
  return target;
}
