"""The manual's links lead somewhere, and its commands have options that exist."""

import re
import shlex
from functools import cache

import pytest
from markdown_it import MarkdownIt

from captioner.cli.main import main
from tests.fakes import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    titles = (tokens(page)[at + 1].content for at, t in enumerate(tokens(page)) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for child in (child for token in tokens(page) for child in token.children or ()):
        if (link := child.attrs.get("href") or child.attrs.get("src")) and "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_commands_parse():
    blocks = [token.content for page in PAGES for token in tokens(page) if token.info == "sh"]
    commands = re.findall(r"^captioner ([^|\n]*)", "\n".join(blocks), re.MULTILINE)
    assert len(commands) > 50
    for command in commands:
        main.make_context("captioner", shlex.split(command, comments=True))
