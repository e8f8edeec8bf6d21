"use strict";
// Small helpers for the page's elements.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const rootStyle = getComputedStyle(document.documentElement);
const colors = Object.fromEntries(
  [
    "raised",
    "text",
    "quiet",
    "accent",
    "wave",
    "cue",
    "current",
    "shot",
    "word",
    "sound",
    "script",
    "error",
    "warning",
  ].map((name) => [name, rootStyle.getPropertyValue(`--${name}`)]),
);

/** Text enters the page only through here and setText, as text nodes. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Leaves equal text alone, which spares a layout, and a screen reader a repeat. */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function button(label, action) {
  return Object.assign(element("button", "", label), { type: "button", onclick: action });
}

/** For screen readers only. */
function announce(message) {
  byId("announcer").textContent = message;
}

/** A passing remark, for everyone. */
function tell(message) {
  byId("remark").textContent = message;
  clearTimeout(tell.timer);
  tell.timer = setTimeout(() => (byId("remark").textContent = ""), 3000 + 50 * message.length);
}
