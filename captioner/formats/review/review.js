// Joins the parts that the offline page and the editor share, and keeps the current cue.

class Review {
  constructor() {
    this.askFrame = this.askFrame.bind(this);
    this.player = new Player(byId("video"), this.askFrame);
    this.recording = new Recording(this.player);
    this.stage = new Stage(byId("captions"));
    this.timeline = new Timeline(byId("detail"), byId("overview"), this);
    this.transcript = new Transcript(byId("transcript"), this);
    this.issueList = new IssueList(byId("issues"), byId("filters"), this);
    this.finder = new Finder(this);
    this.commands = new Commands();
    this.pickedId = null;
    /** The cue whose text is being typed, which stays current wherever the playhead goes. */
    this.heldId = null;
    byId("speed").onchange = () => this.stepSpeed(0);
    this.commands.add("Play", playCommands(this));
    this.commands.add("Go to", placeCommands(this));
  }

  /** Shows the content as it now is. */
  show() {
    const words = cues.reduce((total, cue) => total + cue.words.length, 0);
    const open = issues.filter((issue) => !issue.checked).length.toLocaleString("en");
    setText(byId("summary"), `${count(cues.length, "cue")} · ${count(words, "word")} · ${open} to check`);
    this.transcript.show();
    this.showIssues();
    this.finder.search();
  }

  showIssues() {
    this.issueList.show();
    const { open } = this.issueList;
    const worst = new Map();
    for (const issue of open)
      if (isBreach(issue) && worst.get(issue.cue) !== "error") worst.set(issue.cue, issue.group);
    this.transcript.flag(worst);
    this.timeline.setIssues(open);
    this.described = null;
  }

  /** The picked cue while the playhead is in it or in a gap beside it; otherwise the one being spoken. */
  get cue() {
    if (cueById.has(this.heldId)) return cueById.get(this.heldId);
    const { time, isPlaying } = this.player;
    const picked = cueById.get(this.pickedId);
    const active = cuesBetween(time, time);
    const last = lastStarted(cues, time);
    const isBeside =
      picked && !active.length && !isPlaying && (picked.index === last || picked.index === last + 1);
    const isReplayed = isPlaying && this.player.stopAt === picked?.end;
    if (picked && (isBeside || isReplayed || time === this.pickedAt || (!isPlaying && covers(picked, time))))
      return picked;
    const spoken = active.filter((cue) => cue.words.some((word) => covers(word, time)));
    return spoken.at(-1) ?? active.at(-1) ?? cues[last] ?? null;
  }

  /** Makes a cue current where the playhead is. */
  pick(cue) {
    Object.assign(this, { pickedId: cue?.id, pickedAt: this.player.time, entry: null });
    this.askFrame();
  }

  /** The time is kept within the cue, unless it is exact. */
  goTo(cue, time = cue.start, isExact = false) {
    this.player.seek(isExact ? time : clamp(time, cue.start, Math.max(cue.end - 1, cue.start)));
    this.pick(cue);
    if (cue) this.timeline.reveal(cue);
  }

  stepCue(direction) {
    const { cue, player } = this;
    // While playing, "previous" must be able to get past the cue that has only just started.
    const isInto = cue && player.time > cue.start + (player.isPlaying ? 700 : 0) && cue.id !== this.pickedId;
    const next = cues[(cue?.index ?? -1) + (direction < 0 && isInto ? 0 : direction)];
    if (!next) return;
    this.goTo(next);
    announce(next.text);
  }

  /** An entry about the sound or script is a span of its own, which may hold no cue or many. */
  goToEntry(issue) {
    const cue = cueOf(issue);
    this.goTo(cue ?? cuesBetween(issue.start, issue.end)[0] ?? null, issue.start, true);
    if (!cue && issue.end > issue.start) this.entry = issue;
  }

  /** What "this" means to a command: such an entry until a cue is picked, or else the current cue. */
  get subject() {
    const { entry, player } = this;
    return entry && entry.start <= player.time && player.time <= entry.end ? entry : (this.cue ?? cues[0]);
  }

  replay() {
    const { subject, issueList, player } = this;
    if (!subject) return;
    if (issueList.here) issueList.stayThrough(subject);
    if (subject.words) this.goTo(subject);
    else this.goToEntry(subject);
    player.play(subject.end);
  }

  stepSpeed(direction) {
    const menu = byId("speed");
    menu.selectedIndex = clamp(menu.selectedIndex + direction, 0, menu.length - 1);
    this.player.setSpeed(Number(menu.value));
  }

  /** Draws only while playing, or once after a change. */
  askFrame() {
    if (this.isFrameAsked) return;
    this.isFrameAsked = true;
    requestAnimationFrame(() => {
      this.isFrameAsked = false;
      this.player.tick();
      const {
        cue,
        player: { time, isPlaying },
      } = this;
      this.transcript.draw(time, cue);
      this.stage.draw(time);
      this.timeline.draw(time);
      this.describe(cue, this.issueList.current);
      setText(byId("clock"), `${formatTime(time, 3)} / ${formatTime(content.duration, 0)}`);
      setText(byId("play"), isPlaying ? "Pause" : "Play");
      if (isPlaying) this.askFrame();
    });
  }

  /** The line under the transcript: the cue's times and breaches, and the entry being visited. */
  describe(cue, visited) {
    if (this.described?.cue === cue && this.described.visited === visited) return;
    this.described = { cue, visited };
    const isElsewhere = visited && (cueOf(visited) ?? cue) !== cue;
    const own = issues.filter(
      (issue) => (issue === visited && !isElsewhere) || (isBreach(issue) && issue.cue === cue?.id),
    );
    setText(
      byId("cue-times"),
      cue ? `Cue ${cue.number} · ${formatSpan(cue)} · ${((cue.end - cue.start) / 1000).toFixed(2)} s` : "",
    );
    const notes = own.map((issue) => {
      const note = element("bdi", "", isBreach(issue) ? issue.message : `${issue.title}: ${issue.message}`);
      note.style.setProperty("--group", colors[issue.group]);
      return note;
    });
    const line = byId("cue-notes");
    if (line.textContent !== notes.map((note) => note.textContent).join("")) line.replaceChildren(...notes);
  }
}

function playCommands(review) {
  const { player, timeline } = review;
  const toggle = () => (player.isPlaying ? player.pause() : player.play());
  return {
    play: { label: "Play or pause", keys: ["Space", "K"], typing: ["Ctrl+Space"], run: toggle },
    replay: {
      label: "Play this cue, then stop",
      keys: ["R"],
      typing: ["Alt+Enter"],
      run: () => review.replay(),
    },
    back: { label: "Back 2 seconds", keys: ["←"], run: () => player.seek(player.time - 2000) },
    on: { label: "On 2 seconds", keys: ["→"], run: () => player.seek(player.time + 2000) },
    frameBack: {
      label: "Back one frame",
      keys: ["Shift+←"],
      run: () => player.seek(stepFrames(player.time, -1)),
    },
    frameOn: { label: "On one frame", keys: ["Shift+→"], run: () => player.seek(stepFrames(player.time, 1)) },
    slower: { label: "Slower", keys: ["["], run: () => review.stepSpeed(-1) },
    faster: { label: "Faster", keys: ["]"], run: () => review.stepSpeed(1) },
    zoomOut: { label: "Zoom the waveform out", keys: ["-"], run: () => timeline.zoom(1.5) },
    zoomIn: { label: "Zoom the waveform in", keys: ["+", "="], run: () => timeline.zoom(1 / 1.5) },
    choose: { label: "Play another copy of the recording", run: () => byId("file").click() },
  };
}

function placeCommands(review) {
  const { player, issueList, finder } = review;
  const stepRow = (event, direction) =>
    event.target.id === "issues" ? issueList.step(direction, issueList.shown) : review.stepCue(direction);
  // A second Ctrl+F reaches the browser's own search.
  const find = (event) => event.target !== finder.input && finder.open();
  return {
    previousCue: { label: "Previous cue", keys: ["↑"], run: (event) => stepRow(event, -1) },
    nextCue: { label: "Next cue", keys: ["↓"], run: (event) => stepRow(event, 1) },
    previousIssue: { label: "Previous thing to check", keys: ["P"], run: () => issueList.step(-1) },
    nextIssue: { label: "Next thing to check", keys: ["N"], run: () => issueList.step(1) },
    start: { label: "Start", keys: ["Home"], run: () => player.seek(0) },
    end: { label: "End", keys: ["End"], run: () => player.seek(content.duration) },
    find: { label: "Find", anywhere: ["Ctrl+F"], keys: ["/"], run: find },
    previousMatch: { label: "Previous match", run: () => finder.step(-1) },
    nextMatch: { label: "Next match", run: () => finder.step(1) },
    leave: { label: "Close the search", anywhere: ["Esc"], run: () => finder.close() },
    keys: { label: "List the keys", keys: ["?"], anywhere: ["F1"], run: () => byId("keys").showModal() },
  };
}
