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
    review.issueList.onCheck = (issue) => this.check(issue);
    review.transcript.onTextClick = (cue, caret) => this.field.open(cue, caret);
    byId("replacement").onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing) (event.ctrlKey || event.metaKey ? replaceAll : replaceOne)(this);
    };
    addEventListener("beforeunload", (event) => this.wouldLoseText && event.preventDefault());
    addEventListener("pagehide", () => {
      this.field.flush();
      this.outbox.sendLast();
    });
    document.querySelector("h1").textContent = content.title;
    this.onContent(false, true);
    if (content.notices.length) this.status.note(content.notices.join(" "), true);
    this.session.listen();
  }

  get wouldLoseText() {
    const { field, outbox, session } = this;
    const isDrafting = byId("insert-dialog").open && byId("insert-dialog").querySelector("input").value;
    return Boolean(outbox.refused.size || (session.isGone && outbox.waiting.length) || field.hasHeldText || isDrafting);
  }

  onContent(isOwn, isWhole) {
    const { review, field, status } = this;
    if (isWhole) {
      review.stage.setLook();
      for (const id of status.tasks.keys()) if (!content.tasks.some((task) => task.id === id)) status.dropTask(id);
      for (const task of content.tasks) status.showTask(task);
      if (content.source && !review.recording.source) review.recording.openLinked(content.source);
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
    if (task.kind === "playable" && task.status === "done") this.review.recording.openLinked("media");
  }

  /** Only typing may pile up while the server is away, since the result of any other edit cannot be shown. */
  get isAway() {
    if (this.session.isGone) tell("captioner is not answering, so only typing works.");
    return this.session.isGone;
  }

  async edit(edit, goesThere = true) {
    if (this.isAway) return null;
    const { review } = this;
    const patch = await this.field.hold(() => this.outbox.edit(edit));
    if (patch?.message) tell(patch.message);
    const cue = cueById.get(patch?.focus);
    if (cue && goesThere && !review.player.isPlaying && !covers(cue, review.player.time)) review.goTo(cue);
    else if (cue) review.pick(cue);
    return patch;
  }

  /** It follows all that has been typed. */
  async request(route, body) {
    if (this.isAway) return null;
    if (this.field.held) await this.outbox.waiting.at(-1)?.promise.then(() => new Promise((resolve) => setTimeout(resolve)));
    this.field.flush();
    return this.outbox.request(route, body);
  }

  async save() {
    const { file } = content.state;
    const answer = await this.request("save", {});
    if (answer?.state.file === file) tell(answer.message);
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

  /** The caret goes to the word at the playhead, if the playhead is at a word's start or inside it. */
  type(cue) {
    const { time } = this.review.player;
    const index = time > cue.start || this.review.issueList.current?.group === "word" ? cue.words.findIndex((word) => covers(word, time)) : -1;
    this.field.open(cue, index < 0 ? Infinity : offsetOf(cue, index) + cue.words[index].text.length);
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

let editor;
Session.fetchContent().then(
  () => (editor = new Editor()),
  (error) => (byId("state").textContent = `Cannot open the captions: ${error.message}`),
);
