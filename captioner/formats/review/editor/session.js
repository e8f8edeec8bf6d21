// Keeps the page's content equal to the server's, from the answers to its own edits and the stream of everyone's.

class Session {
  /** The listener has `onContent(isOwn, isWhole)`, `onSource(address)`, `onTask(task)` and `onState()`. */
  constructor(listener) {
    Object.assign(this, { listener, isListening: true, turn: Promise.resolve() });
    this.outbox = new Outbox(
      () => listener.onState(),
      (route, answer) => this.takeReply(route, answer),
    );
  }

  get isGone() {
    return !this.isListening || this.outbox.isFailing;
  }

  static async fetchContent() {
    const { answer, error } = await readReply(await fetch("document", { cache: "no-store" }));
    if (error) throw new Error(error);
    loadContent(answer);
  }

  listen() {
    const stream = new EventSource(`events?since=${content.revision}`);
    const on = (name, action) => stream.addEventListener(name, (event) => action(JSON.parse(event.data)));
    on("patch", (patch) => this.take(patch));
    on("state", (state) => this.setState(state));
    on("source", ({ source }) => this.listener.onSource(source));
    on("task", (task) => this.listener.onTask(task));
    stream.onopen = () => {
      // A save or the end of a task may have passed unseen.
      if (!this.isListening) this.take({ revision: Infinity, reload: true });
      this.isListening = true;
      this.listener.onState();
    };
    stream.onerror = () => {
      stream.close();
      this.isListening = false;
      this.listener.onState();
      setTimeout(() => this.listen(), RETRY_MS);
    };
  }

  async takeReply(route, answer) {
    if (route === "edits") await this.take(answer);
    else if (answer.state) this.setState(answer.state);
  }

  setState(state) {
    content.state = state;
    this.listener.onState();
  }

  /** Patches take turns, since one may have to wait for the whole document. */
  take(patch) {
    return (this.turn = this.turn.then(() => this.apply(patch)).catch(reportError));
  }

  async apply(patch) {
    if (patch.revision <= content.revision) return;
    const isNext = patch.revision === content.revision + 1;
    const isWhole = patch.reload || !isNext;
    if (!isWhole) applyPatch(patch);
    else if (
      !(await Session.fetchContent().then(
        () => true,
        () => false,
      ))
    )
      return; // The stream will ask again.
    this.listener.onContent(isNext && patch.tab === this.outbox.tab, isWhole);
  }
}

function applyPatch({ revision, splices, issues: { removed, added }, state }) {
  let spliced = cues;
  for (const { at, remove, cues: fresh } of splices) {
    spliced = spliced.slice(0, at).concat(fresh.map(readCue), spliced.slice(at + remove));
  }
  const gone = new Set([...removed, ...added.map((issue) => issue.id)]);
  Object.assign(content, { revision, state });
  setCues(spliced);
  setIssues(issues.filter((issue) => !gone.has(issue.id)).concat(added));
}
