// Joins the parts, and maps buttons and keys to actions.

let isFrameAsked = false;

/** Draws only while playing, or once after a change. */
function askFrame() {
  if (isFrameAsked) return;
  isFrameAsked = true;
  requestAnimationFrame(() => {
    isFrameAsked = false;
    player.tick();
    const { time, isPlaying } = player;
    for (const part of [transcript, stage, timeline]) part.draw(time);
    byId("clock").textContent = `${formatTime(time, 3)} / ${formatTime(content.duration, 0)}`;
    byId("play").textContent = isPlaying ? "Pause" : "Play";
    if (isPlaying) askFrame();
  });
}

const player = new Player(byId("video"), askFrame);
const stage = new Stage(byId("captions"));
const timeline = new Timeline(byId("detail"), byId("overview"), player, askFrame);
const transcript = new TranscriptList(byId("transcript"), player);
const issueList = new IssueList(byId("issues"), byId("filters"), player, (issues) => timeline.setIssues(issues));

function stepCue(direction) {
  // While playing, "previous" must be able to get past the cue that has only just started.
  const behind = player.time - (player.isPlaying ? 700 : 1);
  const cue = cues[direction > 0 ? lastStarted(cues, player.time) + 1 : lastStarted(cues, behind)];
  if (!cue) return;
  player.seek(cue.start);
  byId("announcer").textContent = cue.text;
}

function replay() {
  const cue = cues[Math.max(lastStarted(cues, player.time), 0)];
  if (!cue) return;
  player.seek(cue.start);
  player.play(cue.end);
}

function stepSpeed(direction) {
  const menu = byId("speed");
  menu.selectedIndex = clamp(menu.selectedIndex + direction, 0, menu.length - 1);
  player.setSpeed(Number(menu.value));
}

function stepTime(direction, byFrame) {
  const frame = Math.floor(((player.time + 1) * content.fps) / 1000) + direction;
  player.seek(byFrame ? Math.ceil((frame * 1000) / content.fps) : player.time + direction * 2000);
}

const toggle = () => (player.isPlaying ? player.pause() : player.play());
const stepRow = (event, direction) => (event.target.id === "issues" ? issueList.step(direction) : stepCue(direction));

const CLICKS = {
  play: toggle,
  stage: toggle,
  replay,
  "previous-cue": () => stepCue(-1),
  "next-cue": () => stepCue(1),
  "zoom-out": () => timeline.zoom(1.5),
  "zoom-in": () => timeline.zoom(1 / 1.5),
  choose: () => byId("file").click(),
};
const KEYS = {
  " ": toggle,
  k: toggle,
  r: replay,
  arrowleft: (event) => stepTime(-1, event.shiftKey),
  arrowright: (event) => stepTime(1, event.shiftKey),
  arrowup: (event) => stepRow(event, -1),
  arrowdown: (event) => stepRow(event, 1),
  p: () => issueList.step(-1),
  n: () => issueList.step(1),
  "[": () => stepSpeed(-1),
  "]": () => stepSpeed(1),
  "-": CLICKS["zoom-out"],
  "+": CLICKS["zoom-in"],
  "=": CLICKS["zoom-in"],
  home: () => player.seek(0),
  end: () => player.seek(content.duration),
  "?": () => byId("keys").toggleAttribute("open"),
  escape: () => byId("keys").removeAttribute("open"),
};

for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = action;
byId("speed").onchange = () => stepSpeed(0);
byId("file").onchange = ({ target: { files: [file] } }) => file && player.open(URL.createObjectURL(file), file.name);

// After a mouse click, Space should play, not press the same button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const isControl = event.target.matches(event.key === " " ? "button, summary, select" : "select");
  if (!action || isShortcut || isControl) return;
  event.preventDefault();
  action(event);
});

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const wordCount = cues.reduce((total, cue) => total + cue.words.length, 0);
byId("summary").textContent = `${count(cues.length, "cue")} · ${count(wordCount, "word")} · ${content.issues.length.toLocaleString("en")} to check`;
