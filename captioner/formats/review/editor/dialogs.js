// The commands that ask a question first.

/** Calls `action(fields, button)` if the form is sent. `prepare(fields)` fills it in. */
function ask(name, prepare, action) {
  const dialog = byId(`${name}-dialog`);
  const form = dialog.querySelector("form");
  form.reset();
  prepare(form.elements, form.querySelector("p"));
  form.onsubmit = ({ submitter }) => void action(form.elements, submitter?.value);
  form.querySelector(".cancel").onclick = () => dialog.close();
  // A browser sends a form on Enter in a text field, but not in a menu.
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("select")) return;
    event.preventDefault();
    form.querySelector(".primary").click();
  };
  dialog.showModal();
  form.querySelector("input")?.select();
}

function fillMenu(menu, names, chosen) {
  menu.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function askInsert(editor) {
  const { review, edges } = editor;
  const span =
    edges.span ?? (review.subject && !review.subject.words ? review.subject : { start: review.player.time });
  const prepare = ({ text }, hint) => {
    text.lang = content.language;
    hint.textContent = span.end ? formatSpan(span) : `At ${formatTime(span.start, 3)}`;
  };
  ask("insert", prepare, ({ text }) => {
    edges.setSpan(0, 0);
    editor.edit({ type: "insert", start: span.start, end: span.end, text: text.value });
  });
}

function askSpeaker(editor, cue) {
  const lines = cue.text.split("\n");
  const scopes = [
    [`Cue ${cue.number}`, (name) => ({ type: "speaker", cue: cue.id, name })],
    ...(lines.length > 1 ? lines : []).map((text, line) => [
      `Line ${line + 1}: ${text}`,
      (name) => ({ type: "speaker", cue: cue.id, name, line }),
    ]),
    ...cue.speakers.map((old) => [
      `Everything that ${old} says`,
      (name) => ({ type: "rename_speaker", old, new: name }),
    ]),
  ];
  const prepare = ({ speaker, scope }) => {
    speaker.value = cue.speakers[0] ?? "";
    fillMenu(byId("speakers"), content.state.speakers);
    fillMenu(
      scope,
      scopes.map(([label]) => label),
    );
  };
  ask("speaker", prepare, ({ speaker, scope }) =>
    editor.edit(scopes[scope.selectedIndex][1](speaker.value.trim())),
  );
}

function askRecognize(editor) {
  const span = editor.edges.span ?? editor.review.subject;
  if (!content.canRecognize) return tell("There is no sound to recognise.");
  if (!span) return tell("Mark a span first: drag on the waveform with Shift.");
  const prepare = ({ language }, hint) => {
    language.placeholder = content.language;
    hint.textContent = `${formatSpan(span)}. This replaces ${count(cuesBetween(span.start, span.end - 1).length, "cue")}, and can be undone.`;
  };
  ask("recognize", prepare, ({ language }) => {
    editor.edges.setSpan(0, 0);
    editor.startTask({
      kind: "recognize",
      start: span.start,
      end: span.end,
      language: language.value.trim() || undefined,
    });
  });
}

function askPreset(editor) {
  const now = content.state.preset ?? "general";
  const prepare = ({ preset }) => fillMenu(preset, [...new Set([now, ...content.presets])].sort(), now);
  ask(
    "preset",
    prepare,
    ({ preset }) => preset.value === now || editor.edit({ type: "preset", name: preset.value }),
  );
}

function askExport(editor) {
  byId("burn").hidden = !content.canBurn;
  const prepare = ({ format }) => fillMenu(format, content.formats, editor.lastFormat ?? "srt");
  ask("export", prepare, async ({ format }, route) => {
    if (route === "burn") return editor.startTask({ kind: "burn" });
    editor.lastFormat = format.value;
    const answer = await editor.request(route, { format: format.value });
    if (answer?.blob) download(answer);
    else if (answer) editor.status.note(answer.message);
  });
}

function download({ blob, disposition }) {
  const [, encoded] = disposition.match(/filename\*=utf-8''([^;]+)/i) ?? [];
  const name = encoded ? decodeURIComponent(encoded) : disposition.match(/filename="([^"]*)"/)?.[1];
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: name ?? "" });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
