// Says where the edits stand, what went wrong, and what runs in the background.

const TASK_NAMES = {
  recognize: "Recognising",
  burn: "Burning the captions in",
  preset: "Finding the shot changes for the preset",
  playable: "Making a copy that this browser can play",
};
const GONE =
  "captioner is not answering. Every edit that it accepted is on disk: if it has stopped, run “captioner edit” again.";

class Status {
  constructor(editor) {
    Object.assign(this, {
      editor,
      session: editor.session,
      outbox: editor.session.outbox,
      tasks: new Map(),
      ended: new Set(),
    });
  }

  show() {
    const { state, title } = content;
    const [kind, text] = this.standing();
    byId("state").dataset.kind = kind;
    setText(byId("state"), text);
    setText(document.querySelector("title"), `${kind === "saved" ? "" : "• "}${title}: caption editor`);
    for (const [name, verb] of [
      ["undo", "Undo"],
      ["redo", "Redo"],
    ]) {
      const target = document.querySelector(`[data-command=${name}]`);
      target.ariaDisabled = String(!state[name]);
      target.title = target.title.replace(/^.*(?= \(.*\)$)/, () =>
        state[name] ? `${verb}: ${state[name]}` : verb,
      );
    }
    this.showTrouble();
  }

  standing() {
    const { waiting, refused, isSlow } = this.outbox;
    const edits = waiting.filter((entry) => entry.edit).length;
    if (this.session.isGone)
      return ["trouble", edits ? `Not connected: ${count(edits, "edit")} waiting` : "Not connected"];
    if (refused.size) return ["trouble", `${count(refused.size, "edit")} not applied`];
    if (isSlow) return ["unsaved", "Waiting for captioner…"];
    return content.state.unsaved || edits ? ["unsaved", "Unsaved changes"] : ["saved", "Saved"];
  }

  /** Text that the server does not have stays on screen, where it can be copied. */
  showTrouble() {
    const { outbox, session, editor } = this;
    const quote = ({ cue, text }, ...buttons) => {
      const label = cueById.has(cue) ? `Cue ${cueById.get(cue).number}` : "";
      return element("div", "", label, Object.assign(element("q", "", text), { dir: "auto" }), ...buttons);
    };
    const parts = [];
    if (session.isGone) {
      const { unsent } = outbox;
      const more = unsent.size
        ? " The text below is only in this tab. It is sent if this server comes back; otherwise copy it."
        : "";
      parts.push(element("p", "", GONE + more), ...[...unsent.values()].map((edit) => quote(edit)));
    }
    for (const [key, { body, error }] of outbox.refused) {
      const canRetry = body.type === "insert" || cueById.has(body.cue);
      const retry = canRetry ? [button("Use my text", () => editor.resolveRefusal(key, true))] : [];
      parts.push(
        element("p", "", error),
        quote(
          body,
          ...retry,
          button("Discard", () => editor.resolveRefusal(key, false)),
        ),
      );
    }
    const banner = byId("trouble");
    if (banner.textContent !== parts.map((part) => part.textContent).join(""))
      banner.replaceChildren(...parts);
    banner.hidden = !parts.length;
  }

  /** A message that stays until it is dismissed, such as where a file was written. */
  note(message, isFailure = false) {
    if (this.lastNote?.matches(":not(.failed)")) this.lastNote.remove();
    const banner = element(
      "div",
      isFailure ? "banner failed" : "banner",
      element("p", "", message),
      button("Dismiss", () => banner.remove()),
    );
    byId("tasks").append((this.lastNote = banner));
    announce(message);
  }

  /** The answer that starts a quick task may come after the event that ends it. */
  showTask({ id, kind, status, progress, message }) {
    if (this.ended.has(id)) return;
    if (status !== "running") {
      this.dropTask(id);
      if (status === "cancelled") tell("Cancelled.");
      else if (status === "failed" || kind === "burn") this.note(message, status === "failed");
      else if (message) tell(message);
      return;
    }
    if (!this.tasks.has(id)) {
      const bar = Object.assign(element("progress"), { ariaLabel: TASK_NAMES[kind] });
      const cancel = button("Cancel", () => this.outbox.request(`tasks/${id}/cancel`, {}));
      this.tasks.set(id, element("div", "banner", element("p", "", `${TASK_NAMES[kind]}…`), bar, cancel));
      this.tasks.get(id).dataset.kind = kind;
      byId("tasks").append(this.tasks.get(id));
      announce(TASK_NAMES[kind]);
    }
    if (progress !== null) this.tasks.get(id).querySelector("progress").value = progress;
  }

  isRunning(kind) {
    return [...this.tasks.values()].some((banner) => banner.dataset.kind === kind);
  }

  dropTask(id) {
    this.tasks.get(id)?.remove();
    this.tasks.delete(id);
    this.ended.add(id);
  }
}
