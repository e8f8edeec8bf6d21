// The field in which a cue's text is typed. It belongs to the typist: the answers to typing never write to it.

class Field {
  constructor(review, outbox) {
    Object.assign(this, { review, outbox, id: null, holds: 0, isComposing: false });
    const area = (this.area = Object.assign(element("textarea"), { id: "field", rows: 1 }));
    area.setAttribute("aria-describedby", "cue-notes");
    area.oninput = () => this.typed();
    area.addEventListener("compositionstart", () => (this.isComposing = true));
    area.addEventListener("compositionend", () => {
      this.isComposing = false;
      this.settle();
      this.typed();
    });
    // Going to another window leaves the field open.
    area.onblur = () => this.isMoving || document.activeElement === area || this.close();
  }

  get isOpen() {
    return this.id !== null;
  }

  get isBlank() {
    return this.isOpen && !this.area.value.trim();
  }

  get caret() {
    return this.area.selectionStart;
  }

  /** Typed while a command is under way, and so not yet sent. */
  get hasHeldText() {
    return Boolean(this.held) && this.held.draft.isChanged;
  }

  open(cue, caret = Infinity) {
    if (this.held)
      return void (this.afterHold = () => cueById.has(cue.id) && this.open(cueById.get(cue.id), caret));
    this.commit();
    const text = (this.outbox.unsent.get(cue.id) ?? this.outbox.refused.get(cue.id)?.body ?? cue).text;
    this.place(cue, text, caret);
    this.area.focus({ preventScroll: true });
    if (this.holds) this.held = { draft: new Draft(text) };
  }

  close() {
    if (!this.isOpen) return;
    if (this.held) return void (this.afterHold = () => this.close());
    this.commit();
    this.id = this.review.heldId = byId("cue-notes").ariaLive = null;
    if (document.activeElement === this.area) byId("transcript").focus({ preventScroll: true });
    this.area.remove();
    this.review.askFrame();
  }

  /** Leaving a cue empty deletes it. */
  commit() {
    this.isComposing = false;
    if (!this.isBlank) return this.flush();
    this.outbox
      .edit({ type: "delete", cue: this.id })
      .then((patch) => patch && tell("Deleted the empty cue."));
  }

  place(cue, text, caret) {
    const { area, review } = this;
    const row = review.transcript.rowOf(cue);
    Object.assign(this, {
      id: cue.id,
      sent: text,
      known: cue.text,
      revision: content.revision,
      group: randomName(),
      isStale: false,
    });
    review.heldId = cue.id;
    review.pick(cue);
    review.transcript.list.select(cue);
    if (area.parentElement !== row) {
      const hadFocus = document.activeElement === area;
      this.isMoving = true;
      row.append(area);
      if (hadFocus) area.focus({ preventScroll: true });
      this.isMoving = false;
    }
    markLanguage(area).ariaLabel = `Text of cue ${cue.number}`;
    byId("cue-notes").ariaLive = "polite";
    if (area.value !== text) area.value = text;
    area.setSelectionRange(Math.min(caret, text.length), Math.min(caret, text.length));
    this.fit();
    review.askFrame();
  }

  /** While a command is under way the field's cue may go, and keys must still reach the field. */
  keepFocus() {
    if (!this.area.isConnected) byId("transcript").append(this.area);
    if (document.activeElement !== this.area) this.area.focus({ preventScroll: true });
  }

  /** For browsers that cannot size a field by its text. */
  fit() {
    const rows = this.area.value.split("\n").length;
    if (this.area.rows !== rows) this.area.rows = rows;
  }

  typed() {
    this.fit();
    this.held?.draft.follow(this.area.value, this.area.selectionEnd);
    if (!this.isComposing) this.flush();
  }

  flush() {
    const text = this.area.value;
    if (!this.isOpen || this.held || this.isBlank || text === this.sent) return;
    this.sent = text;
    this.outbox.edit({ type: "text", cue: this.id, text, group: this.group }, this.revision);
  }

  /** After any change of the content. Another tab's text replaces ours only if we have none of our own. */
  follow(isOwn) {
    if (!this.isOpen || this.held) return;
    const cue = cueById.get(this.id);
    const isDirty =
      this.area.value !== this.sent || this.outbox.unsent.has(this.id) || this.outbox.refused.has(this.id);
    if (!cue) {
      if (this.isBlank) this.area.value = this.sent;
      return this.close();
    }
    const isForeign = !isOwn && cue.text !== this.known;
    this.known = cue.text;
    if (isForeign && !isDirty) return this.revert();
    // The old revision makes the server refuse our text, so that the user chooses between the two.
    this.isStale ||= isForeign;
    if (!this.isStale) this.revision = content.revision;
    if (this.area.parentElement !== this.review.transcript.rowOf(cue))
      this.place(cue, this.area.value, this.caret);
  }

  revert() {
    const cue = cueById.get(this.id);
    this.place(cue, cue.text, movedPlace(this.area.value, cue.text, this.caret));
  }

  /** Runs a command that may change the text. What is typed meanwhile is put into the result. */
  async hold(send) {
    if (this.isOpen && !this.held) {
      this.flush();
      this.held = { draft: new Draft(this.area.value) };
    }
    this.holds++;
    const patch = await send();
    if (this.held) this.held.focus = patch?.focus ?? this.held.focus;
    this.holds--;
    this.settle();
    return patch;
  }

  settle() {
    const { held, area, afterHold } = this;
    if (!held || this.holds || this.isComposing) return;
    const isChanged = this.hasHeldText;
    this.held = this.afterHold = null;
    const cue = cueById.get(held.focus) ?? cueById.get(this.id);
    if (!cue) {
      if (!isChanged) area.value = this.sent;
      return this.close();
    }
    if (this.outbox.refused.has(this.id)) {
      this.flush();
    } else {
      held.draft.follow(area.value, area.selectionEnd);
      this.place(cue, ...held.draft.laidOver(cue.text, area.selectionEnd, cue.id !== this.id));
      if (isChanged) this.sent = cue.text;
      this.flush();
    }
    afterHold?.();
  }
}
