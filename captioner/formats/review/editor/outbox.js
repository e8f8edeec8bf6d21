// Sends requests one at a time and in order. One that cannot reach the server waits, and text that it refuses is kept.

const RETRY_MS = 1000;
const SLOW_MS = 1500;
const randomName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

function post(route, body, keepalive = false) {
  return fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive,
  });
}

class Outbox {
  /** `onReply` is awaited before the next request, which may depend on it. */
  constructor(onChange, onReply) {
    Object.assign(this, { onChange, onReply, tab: randomName(), serial: 0, isFailing: false, isSlow: false });
    this.waiting = [];
    /** The latest refused text of each cue, with the reason. */
    this.refused = new Map();
  }

  /**
   * Resolves to the patch, or to null if the edit was refused. An edit may be a function, to be called when its turn
   * comes. Typing and dragging replace their own last edit if it has not left yet.
   */
  edit(edit, revision = content.revision) {
    const last = this.waiting.at(-1);
    if (edit.group && last?.edit?.group === edit.group && !last.body)
      return Object.assign(last, { edit }).promise;
    return this.add({ route: "edits", edit, revision, serial: ++this.serial });
  }

  /** Resolves to the answer, or to null. It comes after every edit so far. */
  request(route, body) {
    return this.add({ route, body });
  }

  add(entry) {
    entry.promise = new Promise((resolve) => (entry.resolve = resolve));
    if (this.waiting.push(entry) === 1) this.drain();
    this.onChange();
    return entry.promise;
  }

  bodyOf(entry) {
    const { edit, revision, serial } = entry;
    return (entry.body ??= {
      ...(typeof edit === "function" ? edit() : edit),
      revision,
      serial,
      tab: this.tab,
    });
  }

  async drain() {
    while (this.waiting.length) {
      const [entry] = this.waiting;
      const timer = setTimeout(() => this.onChange((this.isSlow = true)), SLOW_MS);
      const { answer, error } = await this.deliver(entry);
      clearTimeout(timer);
      this.isSlow = false;
      if (error) this.refuse(entry.body, error);
      else await this.accept(entry, answer);
      this.waiting.shift();
      entry.resolve(error ? null : answer);
      this.onChange();
    }
  }

  /** The serial lets the server pass over an edit that did arrive the first time. */
  async deliver(entry) {
    const body = this.bodyOf(entry);
    for (;;) {
      try {
        const reply = await post(entry.route, body);
        const result = await readReply(reply);
        this.isFailing = false;
        return result;
      } catch {
        this.onChange((this.isFailing = true));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  async accept({ route, body }, answer) {
    if (body.type === "text") this.refused.delete(body.cue);
    await this.onReply(route, answer);
  }

  refuse(body, error) {
    if (body.text) this.refused.set(body.cue ?? body.serial, { body, error });
    else tell(error);
  }

  /** The latest text of each cue that the server does not have. */
  get unsent() {
    const texts = this.waiting.map(({ edit }) => edit).filter((edit) => edit?.text);
    return new Map(texts.map((edit) => [edit.cue ?? edit, edit]));
  }

  /** One request, which outlives the page. */
  sendLast() {
    const edits = this.waiting.filter((entry) => entry.edit).map((entry) => this.bodyOf(entry));
    if (edits.length) post("edits", edits, true).catch(() => {});
  }
}

async function readReply(reply) {
  const disposition = reply.headers.get("Content-Disposition");
  if (reply.ok && disposition) return { answer: { blob: await reply.blob(), disposition } };
  const text = await reply.text();
  try {
    const answer = JSON.parse(text);
    return reply.ok ? { answer } : { error: answer.error ?? text };
  } catch {
    return { error: `captioner answered with error ${reply.status}. Its terminal may say more.` };
  }
}
