// Starts the editor, and joins its parts to the review page. Every rule about cues is the server's.

class Editor {
  constructor() {
    const review = (this.review = new Review());
    this.session = new Session(this);
    this.outbox = this.session.outbox;
    this.field = new Field(review, this.outbox);
    this.edges = new Edges(review, (edit) => this.edit(edit, false));
    this.status = new Status(this);
    review.commands.add("Text", textCommands(this));
    review.commands.add("Times", timeCommands(this));
    review.commands.add("Whole file", fileCommands(this));
    review.recording.onUnplayable = () => this.distrustSource();
    review.recording.isBeingCopied = () => this.status.isRunning("playable");
    review.issueList.onCheck = (issue) => this.check(issue);
    review.transcript.onTextClick = (cue, caret) => this.field.open(cue, caret);
    byId("replacement").onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing)
        (event.ctrlKey || event.metaKey ? replaceAll : replaceOne)(this);
    };
    addEventListener("beforeunload", (event) => this.wouldLoseText && event.preventDefault());
    addEventListener("pagehide", () => {
      this.field.flush();
      this.outbox.sendLast();
    });
    document.querySelector("h1").textContent = content.title;
    this.onContent(false, true);
    if (content.notices.length) this.status.note(content.notices.join(" "), true);
    keepPlace(review.player);
    this.session.listen();
  }

  get wouldLoseText() {
    const { field, outbox, session } = this;
    const isDrafting = byId("insert-dialog").open && byId("insert-dialog").querySelector("input").value;
    return Boolean(
      outbox.refused.size || (session.isGone && outbox.waiting.length) || field.hasHeldText || isDrafting,
    );
  }

  onContent(isOwn, isWhole) {
    const { review, field, status } = this;
    if (isWhole) {
      review.stage.setLook();
      for (const id of status.tasks.keys())
        if (!content.tasks.some((task) => task.id === id)) status.dropTask(id);
      for (const task of content.tasks) status.showTask(task);
      this.onSource(content.source);
    }
    // The field's row may go, which must not count as leaving the field.
    const hadFocus = document.activeElement === field.area;
    field.isMoving = true;
    review.show();
    field.isMoving = false;
    field.follow(isOwn);
    if (hadFocus && field.isOpen) field.keepFocus();
    status.show();
  }

  onState() {
    this.status.show();
  }

  onTask(task) {
    this.status.showTask(task);
  }

  /** Better copies of the recording come as they are made. One that the user chose stays. */
  onSource(address) {
    const { recording } = this.review;
    if (!address || address === this.source || recording.source?.file) return;
    recording.openLinked((this.source = address));
  }

  /** The server took the recording for one that browsers play. It makes a copy, once. */
  distrustSource() {
    if (this.hasDistrusted || this.session.isGone || this.review.recording.source.file) return;
    this.hasDistrusted = true;
    this.startTask({ kind: "playable", distrust: true });
  }

  /** Only typing may pile up while the server is away, since the result of any other edit cannot be shown. */
  get isAway() {
    if (this.session.isGone) tell("captioner is not answering, so only typing works.");
    return this.session.isGone;
  }

  async edit(edit, goesThere = true) {
    if (this.isAway) return null;
    const { review } = this;
    const { player } = review;
    const askedAt = player.time;
    const patch = await this.field.hold(() => this.outbox.edit(edit));
    if (patch?.message) tell(patch.message);
    // The user may have gone elsewhere meanwhile. An earlier answer's move does not count.
    if (!player.isPlaying && player.time !== askedAt && player.time !== this.answeredAt) return patch;
    const cue = cueById.get(patch?.focus);
    if (cue && goesThere && !player.isPlaying && !covers(cue, player.time)) review.goTo(cue);
    else if (cue) review.pick(cue);
    this.answeredAt = player.time;
    return patch;
  }

  /** It follows all that has been typed. */
  async request(route, body) {
    if (this.isAway) return null;
    if (this.field.held)
      await this.outbox.waiting.at(-1)?.promise.then(() => new Promise((resolve) => setTimeout(resolve)));
    this.field.flush();
    return this.outbox.request(route, body);
  }

  async save() {
    const answer = await this.request("save", {});
    // Any longer message tells of another file, or of a loss, and stays to be read.
    if (answer?.message === `Saved ${content.state.file}.`) tell(answer.message);
    else if (answer) this.status.note(answer.message, true);
  }

  async startTask(request) {
    const task = await this.request("tasks", request);
    if (task) this.status.showTask(task);
  }

  async check(issue) {
    const patch = await this.edit({ type: "check", issue: issue.id, checked: !issue.checked }, false);
    const box = this.review.issueList.list.rows.get(issue.id)?.querySelector("input");
    if (!patch && box) box.checked = issue.checked;
  }

  /** Doubtful words that are being visited are selected. Otherwise the caret follows the word at the playhead. */
  type(cue) {
    const {
      field,
      review: {
        player: { time },
        issueList: { current },
      },
    } = this;
    const isVisited = (word) => current?.group === "word" && word.isDoubtful && covers(current, word.start);
    const [first, last] = [cue.words.findIndex(isVisited), cue.words.findLastIndex(isVisited)];
    const index = last >= 0 || time <= cue.start ? last : cue.words.findIndex((word) => covers(word, time));
    field.open(cue, index < 0 ? Infinity : offsetOf(cue, index) + cue.words[index].text.length);
    if (first >= 0 && field.area.value === cue.text && !field.held)
      field.area.selectionStart = offsetOf(cue, first);
  }

  leave(event) {
    if (event.target === this.field.area) return this.field.close();
    this.review.finder.close();
    this.edges.setSpan(0, 0);
  }

  resolveRefusal(key, isMine) {
    const { field, outbox } = this;
    const { type, cue, text, start, end } = outbox.refused.get(key).body;
    outbox.refused.delete(key);
    if (field.id === cue && !field.held) {
      if (isMine) field.place(cueById.get(cue), text, field.caret);
      else field.revert();
    }
    if (isMine) outbox.edit({ type, cue, text, start, end });
    this.status.show();
  }
}

/** Over a reload. */
function keepPlace(player) {
  try {
    player.seek(Number(sessionStorage.getItem(content.title)));
    addEventListener("pagehide", () => sessionStorage.setItem(content.title, player.time));
  } catch {
    // The user has blocked storage.
  }
}

let editor;
Session.fetchContent().then(
  () => (editor = new Editor()),
  (error) => (byId("state").textContent = `Cannot open the captions: ${error.message}`),
);
