"""The page for checking captions against the recording: offline in one file, or as the editor."""

import json
import re
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from captioner.core.captions import Captions
from captioner.formats.review.content import page_content, title_of

# A page's scripts share one scope. The last one starts it.
_SHARED = "dom model player recording stage canvas timeline list transcript issues finder commands review"
_EDITOR = "outbox session draft field edges dialogs status commands editor"
_EDITOR_MARKUP = re.compile(r" *<!-- editor -->.*?<!-- /editor -->\n", re.DOTALL)


def write(captions: Captions) -> str:
    content = json.dumps(page_content(captions), separators=(",", ":"), ensure_ascii=False)
    markup = _EDITOR_MARKUP.sub("", _asset("page.html"))
    return _page(markup, [*_SHARED.split(), "offline"], ["page"], title_of(captions), content)


def editor_page() -> str:
    """It holds no captions, and asks its server for them."""
    scripts = [*_SHARED.split(), *(f"editor/{name}" for name in _EDITOR.split())]
    return _page(_asset("page.html"), scripts, ["page", "editor/editor"], "Captions", "")


def _page(markup: str, scripts: list[str], styles: list[str], title: str, content: str) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in scripts)
    style = "\n".join(_asset(f"{name}.css") for name in styles)
    return Template(markup).substitute(
        title=escape(title),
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
