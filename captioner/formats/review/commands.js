// One table of commands drives the keys, the buttons and the list of keys.

const IS_APPLE = /Mac|iP/.test(navigator.platform);
const KEY_NAMES = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
};
const US_SYMBOLS = { Comma: ",<", Period: ".>", BracketLeft: "[{", BracketRight: "]}", Slash: "/?" };
const MENU_KEYS = ["Space", "Enter", "↑", "↓"];

/** Such as "Ctrl+Shift+Z", "N" or "?". Command counts as Ctrl. */
function keyName(event) {
  // A layout without Latin letters has them in their usual places.
  const isForeign = /^(?!\p{sc=Latin})[\p{L}\p{M}]+$/u.test(event.key);
  const usual = event.code?.match(/^Key(.)$/)?.[1] ?? US_SYMBOLS[event.code]?.[Number(event.shiftKey)];
  const key = (isForeign && usual) || (KEY_NAMES[event.key] ?? event.key);
  const isSymbol = /^[!-@[-`{-~]$/.test(key);
  const isChord =
    !event.getModifierState("AltGraph") && !(isSymbol && event.altKey && (IS_APPLE || event.ctrlKey));
  return [
    isChord && (event.ctrlKey || event.metaKey) && "Ctrl",
    isChord && event.altKey && "Alt",
    !isSymbol && event.shiftKey && "Shift",
    key.length === 1 ? key.toUpperCase() : key,
  ]
    .filter(Boolean)
    .join("+");
}

// macOS takes ⌘H and ⌘Space for itself.
const shownKey = (key) => (IS_APPLE ? key.replace(/Ctrl\+(?!H|Space)/, "⌘").replace("Alt+", "⌥") : key);

/**
 * A command has a `label` and a `run`. Its `keys` work outside text, its `typing` keys in a cue's text, and its
 * `anywhere` keys in every field too. `run` returns false to leave the key to the browser. A button names a command
 * in `data-command`.
 */
class Commands {
  constructor() {
    this.all = {};
    this.listed = {};
    this.isTabbed = false;
    document.addEventListener("keydown", (event) => this.press(event));
    document.addEventListener("pointerdown", () => (this.isTabbed = false));
    document.addEventListener("change", () => (this.isTabbed = false));
    // A toolbar leaves the caret where it is, and Space plays instead of pressing the button again.
    document.addEventListener(
      "mousedown",
      (event) => event.target.closest("button:not(dialog *)") && event.preventDefault(),
    );
    document.addEventListener("click", (event) =>
      this.all[event.target.closest("[data-command]")?.dataset.command]?.run(event),
    );
  }

  /** A command replaces an earlier one of its name. */
  add(heading, commands) {
    Object.assign(this.all, commands);
    const list = element("dl");
    for (const [name, { label, keys = [], anywhere = [], typing = [] }] of Object.entries(commands)) {
      const shown = [...anywhere, ...keys].slice(0, 2).map(shownKey);
      const whileTyping = typing.map(shownKey);
      const caps = (names) => names.map((key) => element("kbd", "", key));
      const keyCell = element("dd", "", ...caps(shown), element("span", "typing", ...caps(whileTyping)));
      this.listed[name]?.remove();
      this.listed[name] = element("div", "", element("dt", "", label), keyCell);
      if (shown.length + typing.length) list.append(this.listed[name]);
      for (const target of document.querySelectorAll(`button[data-command="${name}"]`)) {
        const key = shown[0] ?? whileTyping[0];
        target.title = key ? `${label} (${key})` : label;
      }
    }
    byId("key-list").append(element("section", "", element("h3", "", heading), list));
  }

  press(event) {
    const { target } = event;
    // Safari reports the key that ends a composition only by this code.
    if (event.isComposing || event.keyCode === 229 || event.defaultPrevented || !event.key) return;
    const key = keyName(event);
    const dialog = document.querySelector("dialog[open]");
    if (dialog) return void (key === "?" && dialog.id === "keys" && dialog.close());
    if (event.key === "Tab") this.isTabbed = true;
    if (target.matches("button, input[type=checkbox]") && (key === "Space" || key === "Enter")) return;
    // A menu keeps its own keys only when the keyboard has just reached it.
    if (target.matches("select") && this.isTabbed && MENU_KEYS.includes(key)) return;
    const place = target.matches("textarea") ? "typing" : target.matches("input[type=text]") ? null : "keys";
    const command = Object.values(this.all).find(
      (each) => each.anywhere?.includes(key) || each[place]?.includes(key),
    );
    if (command && command.run(event) !== false) event.preventDefault();
  }
}
