"""Writes one offline page for checking captions against the recording by eye."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from captioner.core.captions import Captions
from captioner.formats.paths import display_name
from captioner.formats.review.content import page_content

# The scripts share one scope, in this order.
_SCRIPTS = ("model.js", "player.js", "stage.js", "timeline.js", "lists.js", "main.js")


def write(captions: Captions) -> str:
    script, style = "\n".join(map(_asset, _SCRIPTS)), _asset("page.css")
    content = json.dumps(page_content(captions), separators=(",", ":"), ensure_ascii=False)
    return Template(_asset("page.html")).substitute(
        title=escape(display_name(captions.media_path.name) if captions.media_path else "Captions"),
        # With no "<" left, nothing in the captions can close the element that holds them.
        content=content.replace("<", "\\u003c"),
        script=script,
        script_hash=_hash(script),
        style=style,
        style_hash=_hash(style),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
