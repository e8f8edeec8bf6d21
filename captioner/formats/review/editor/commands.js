// What each key and button of the editor asks the server to do.

/** Wraps an action on the current cue. */
const onCue = (editor, action) => (event) =>
  editor.review.cue ? action(editor.review.cue, event) : tell("Choose a cue first.");

function textCommands(editor) {
  const { review, field } = editor;
  const move = (type, by) =>
    onCue(editor, (cue) =>
      editor.edit({ type, cue: cue.id, by, line: type === "line_break" ? lineOf(cue) : undefined }),
    );
  // The break at the end of the caret's line, or the last break.
  const lineOf = (cue) => {
    const line = field.isOpen ? field.area.value.slice(0, field.caret).split("\n").length - 1 : 0;
    return clamp(line, 0, Math.max(cue.text.split("\n").length - 2, 0));
  };
  const stepField = (direction) => {
    const next = cues[review.cue.index + direction];
    if (!next) return;
    field.open(next);
    review.goTo(next);
  };
  const merge = (cue) => editor.edit({ type: "merge", cue: cue.id });
  const isAt = (event, place) =>
    !event.repeat &&
    !field.held &&
    !field.isBlank &&
    field.caret === place &&
    field.area.selectionEnd === place;
  return {
    edit: {
      label: "Edit the cue's text",
      keys: ["Enter", "F2"],
      run: () => (review.cue ?? cues[0]) && editor.type(review.cue ?? cues[0]),
    },
    leave: { label: "Stop typing, or clear a span", anywhere: ["Esc"], run: (event) => editor.leave(event) },
    typeNext: { label: "Type in the next cue", typing: ["Tab"], run: () => stepField(1) },
    typePrevious: { label: "Type in the previous cue", typing: ["Shift+Tab"], run: () => stepField(-1) },
    split: {
      label: "Split at the playhead or caret",
      keys: ["S"],
      typing: ["Ctrl+Enter"],
      run: onCue(editor, (cue) => split(editor, cue)),
    },
    merge: {
      label: "Merge with the next cue",
      keys: ["M"],
      typing: ["Delete"],
      run: onCue(
        editor,
        (cue, event) => (event.key !== "Delete" || isAt(event, field.area.value.length)) && merge(cue),
      ),
    },
    mergeBack: {
      label: "Merge with the previous cue",
      keys: ["Shift+M"],
      typing: ["Backspace"],
      run: onCue(
        editor,
        (cue, event) =>
          cue.index > 0 && (event.key !== "Backspace" || isAt(event, 0)) && merge(cues[cue.index - 1]),
      ),
    },
    lineEarlier: {
      label: "Line break a word earlier",
      keys: [","],
      typing: ["Alt+↓"],
      run: move("line_break", -1),
    },
    lineLater: {
      label: "Line break a word later",
      keys: ["."],
      typing: ["Alt+↑"],
      run: move("line_break", 1),
    },
    cueEarlier: {
      label: "Last word to the next cue",
      keys: ["<"],
      typing: ["Alt+Shift+↓"],
      run: move("cue_break", -1),
    },
    cueLater: {
      label: "Take the next cue's first word",
      keys: [">"],
      typing: ["Alt+Shift+↑"],
      run: move("cue_break", 1),
    },
    insert: { label: "Insert a cue", keys: ["A", "Insert"], run: () => askInsert(editor) },
    delete: {
      label: "Delete the cue",
      keys: ["Delete", "Backspace"],
      run: onCue(editor, (cue, event) => event.repeat || remove(editor, cue)),
    },
    speaker: { label: "Name the speaker", keys: ["V"], run: onCue(editor, (cue) => askSpeaker(editor, cue)) },
  };
}

function split(editor, cue) {
  const { field, review } = editor;
  if (!field.isOpen) {
    const word = Math.max(lastStarted(cue.words, review.player.time), 0);
    const isInside = word > 0 && review.player.time < cue.end;
    return isInside
      ? editor.edit({ type: "split", cue: cue.id, word })
      : tell("Put the playhead or the caret on the word that should start the new cue.");
  }
  // The server tidies spaces, so the caret's place in its text is found by counting the other characters.
  let left = [...field.area.value.slice(0, field.caret).replace(/\s/g, "")].length;
  return editor.edit(() => {
    const characters = [...(cueById.get(cue.id) ?? cue).text];
    const offset = characters.findIndex((char) => /\S/.test(char) && left-- === 0);
    return { type: "split", cue: cue.id, offset: offset < 0 ? characters.length : offset };
  });
}

async function remove(editor, { id, number }) {
  if (await editor.edit({ type: "delete", cue: id }))
    tell(`Deleted cue ${number}. ${shownKey("Ctrl+Z")} brings it back.`);
}

function timeCommands(editor) {
  const { review, edges } = editor;
  let run = {};
  const retime = (edge, timeOf, isNudge) =>
    onCue(editor, async (cue) => {
      // Nudges of one edge in a row are one step to undo.
      const name = isNudge && `${cue.id} ${edge}`;
      if (!name || name !== run.name) run = { name, group: randomName() };
      const [{ group }, { time }] = [run, review.player];
      review.pick(cue);
      const patch = await editor.edit(
        () => ({ type: "times", cue: cue.id, [edge]: timeOf(cueById.get(cue.id) ?? cue, time), group }),
        false,
      );
      if (patch && cueById.has(cue.id)) announce(formatSpan(cueById.get(cue.id)));
    });
  const nudge = (edge, frames) => retime(edge, (cue) => Math.max(stepFrames(cue[edge], frames), 0), true);
  return {
    setStart: {
      label: "Start the cue at the playhead",
      keys: ["I"],
      run: retime("start", (_, time) => time),
    },
    setEnd: { label: "End the cue at the playhead", keys: ["O"], run: retime("end", (_, time) => time) },
    startEarlier: { label: "Start a frame earlier", keys: ["Q"], run: nudge("start", -1) },
    startLater: { label: "Start a frame later", keys: ["W"], run: nudge("start", 1) },
    endEarlier: { label: "End a frame earlier", keys: ["Shift+Q"], run: nudge("end", -1) },
    endLater: { label: "End a frame later", keys: ["Shift+W"], run: nudge("end", 1) },
    spanStart: {
      label: "Start a span at the playhead",
      keys: ["Shift+I"],
      run: () => edges.markSpan("start"),
    },
    spanEnd: { label: "End the span at the playhead", keys: ["Shift+O"], run: () => edges.markSpan("end") },
    recognize: { label: "Recognise the span or cue again", keys: ["G"], run: () => askRecognize(editor) },
  };
}

function fileCommands(editor) {
  const { review, field } = editor;
  // The search's own fields keep the browser's undo.
  const travel = (type) => (event) => {
    if (event.target.matches("input[type=text]")) return false;
    return field.isBlank ? field.revert() : editor.edit({ type });
  };
  const check = () => {
    const { current } = review.issueList;
    if (!current) return tell("Go to a thing to check first, with N.");
    editor.check(current);
    if (!current.checked) review.issueList.step(1);
  };
  return {
    check: { label: "Mark as checked, and go on", keys: ["C"], run: check },
    replace: {
      label: "Find and replace",
      anywhere: ["Ctrl+H"],
      run: () => review.finder.open(byId(byId("find").value ? "replacement" : "find")),
    },
    replaceOne: { label: "Replace this match", run: () => replaceOne(editor) },
    replaceAll: { label: "Replace every match", run: () => replaceAll(editor) },
    undo: { label: "Undo", anywhere: ["Ctrl+Z"], run: travel("undo") },
    redo: { label: "Redo", anywhere: ["Ctrl+Shift+Z", "Ctrl+Y"], run: travel("redo") },
    preset: { label: "Switch preset", run: () => askPreset(editor) },
    export: { label: "Export or burn", anywhere: ["Ctrl+E"], run: () => askExport(editor) },
    save: { label: "Save", anywhere: ["Ctrl+S"], run: () => editor.save() },
  };
}

async function replaceOne(editor) {
  const { finder } = editor.review;
  if (editor.field.holds) return;
  if (!finder.match) return finder.restart();
  const { cue, from, to } = finder.match;
  if (to > cue.text.length) return tell("This match runs into the next cue, so change it by hand.");
  const head = cue.text.slice(0, from) + byId("replacement").value;
  const text = head + cue.text.slice(to);
  await editor.edit(
    text.trim() ? { type: "text", cue: cue.id, text, group: randomName() } : { type: "delete", cue: cue.id },
    false,
  );
  finder.goFrom(cueById.get(cue.id) ?? { index: cue.index - 1 }, head.length);
}

function replaceAll(editor) {
  editor.edit({
    type: "replace",
    find: byId("find").value.trim(),
    with: byId("replacement").value,
    match_case: byId("match-case").checked,
    whole_words: byId("whole-words").checked,
  });
}
