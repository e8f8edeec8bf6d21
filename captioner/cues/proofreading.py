"""Faults in the text of cues that a delivery desk sends back, and the mending of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from captioner.core.captions import Breach, Cue, Tag, TextStyle
from captioner.core.preset import Preset
from captioner.cues.bad_breaks import BreakJudge, find_bad_breaks
from captioner.cues.build import fits_layout
from captioner.cues.rewording import refill_cue
from captioner.cues.units import UnitMaker
from captioner.text.sentences import has_sentence_mark
from captioner.text.words import join_words, split_dash

# WebVTT lets a voice and a reading stay open.
_PAIRED_TAG = re.compile(r"<(/?)(b|i|u|s|c|font|ruby|lang)(?![a-z])", re.IGNORECASE)
_BROKEN_TAG = re.compile(
    r"</\s+[biu]>|</?[biu]\s+>|</[biu](?![\w>])|^<[biu](?![\w>])|\{\\[a-z]+\d(?!.*\})", re.IGNORECASE
)
_INNER_DASH = re.compile(r"[.?!…。？！][\"”»]?\s+[-–—]\s?[^\W\d]")
_CLOSING_DASH = re.compile(r"\w\W?\s[-–—](?!\w)")
_MINUS = re.compile(r"^[-–—](?:>|[.,$€£]?\d)", re.MULTILINE)
"""Or an arrow."""
_OPEN_END = re.compile(r"[\w,]\s?[-–]$")


def proofread(cues: Sequence[Cue], preset: Preset) -> list[Breach]:
    """Breaks and dashes are matters of style, and errors only under a preset that says so."""
    breaches, is_strict = [], preset.delivery.strict
    for number, cue in enumerate(cues, 1):
        found = [("tag", message, True) for message in _find_tag_faults(cue)]
        if cue.source and cue.source.has_double_space:
            found.append(("space", "has a double space", True))
        if not _has_other_dash(cues, number - 1):
            found += [("dash", *fault) for fault in _find_dash_faults(cue, preset)]
        breaches += [Breach(number, cue.start_ms, *fault) for fault in found]
    for index, line, reason in find_bad_breaks(cues, preset):
        cue = cues[index]
        is_inner, word = line + 1 < len(cue.lines), cue.lines[line][-1].text
        if not _may_hide_a_turn(cue) if is_inner else is_strict:
            message = (
                f"{f'line {line + 1}' if is_inner else 'the cue'} ends with '{word}', and parts {reason}"
            )
            breaches.append(Breach(index + 1, cue.start_ms, "bad-break", message, is_strict and is_inner))
    return breaches


def mend(cues: Sequence[Cue], preset: Preset) -> tuple[Cue, ...]:
    """The cues without the errors that `proofread` would find in their file."""
    judge, mended = BreakJudge(preset, UnitMaker(preset)), []
    for index, cue in enumerate(cues):
        new = close_tags(cue if _has_other_dash(cues, index) else _set_dashes(cue, preset))
        is_settled = (new is cue and cue.source is None) or _may_hide_a_turn(new)
        mended.append(new if is_settled else judge.mend(new))
    return tuple(mended)


def _may_hide_a_turn(cue: Cue) -> bool:
    """Whether a line opens in a new colour or with a dash before a figure, as another speaker's may."""
    if _MINUS.search(cue.text, 1):
        return True
    if not (tags := cue.source.tags if cue.source else ()):
        return False
    starts = accumulate(map(len, cue.lines[:-1]), initial=0)
    colors = {
        next((t.style.color for t in tags[::-1] if (t.word, t.offset) <= (at, 0)), None) for at in starts
    }
    return len(colors) > 1


def _find_tag_faults(cue: Cue) -> Iterator[str]:
    unclosed, unopened = _match_tags(cue)
    yield from (f"<{name}> is never closed" for name in unclosed)
    yield from (f"{tag.raw} closes nothing" for tag in unopened)
    if cue.source and cue.source.dialect in ("srt", "ass") and (broken := _BROKEN_TAG.search(cue.text)):
        yield f"'{broken[0]}' is a broken tag, which viewers will see"


def _match_tags(cue: Cue) -> tuple[list[str], list[Tag]]:
    """The names of the tags that stay open, outermost first, and the closing tags that have no partner."""
    opened, unopened = Counter[str](), []
    for tag in cue.source.tags if cue.source and cue.source.dialect in ("srt", "vtt") else ():
        if match := _PAIRED_TAG.match(tag.raw):
            name = match[2].lower()
            if match[1] and not opened[name]:
                unopened.append(tag)
            else:
                opened[name] += -1 if match[1] else 1
    return list(opened.elements()), unopened


def close_tags(cue: Cue) -> Cue:
    unclosed, unopened = _match_tags(cue)
    if not (cue.source and (unclosed or unopened)):
        return cue
    tags = [tag for tag in cue.source.tags if not any(tag is stray for stray in unopened)]
    tags += [Tag(*cue.text_end, f"</{name}>", TextStyle()) for name in reversed(unclosed)]
    return replace(cue, source=replace(cue.source, tags=tuple(tags)))


def _list_dashes(cue: Cue) -> list[str]:
    """The dash that opens each line. Chevrons mark any new speaker, so one alone is right."""
    return [dash * (dash[:1] != ">") for dash in (split_dash(join_words(line))[0] for line in cue.lines)]


def _has_other_dash(cues: Sequence[Cue], index: int) -> bool:
    """Whether a dash may be a minus, open an aside, or take up the cue before, as in Nordic subtitles."""
    if _MINUS.search(cues[index].text):
        return True
    first, *others = _list_dashes(cues[index])
    if not first or any(others):
        return False
    text = cues[index].text[len(first) :]
    is_aside = text[:1].islower() and _CLOSING_DASH.search(text)
    return bool(is_aside or (index and _OPEN_END.search(cues[index - 1].text)))


def _find_bare_dashes(cue: Cue) -> list[int]:
    return [at for at, dash in enumerate(_list_dashes(cue)) if dash and dash == join_words(cue.lines[at])]


def _has_stray_dash(cue: Cue) -> bool:
    first, *others = _list_dashes(cue)
    return bool(first) and not any(others) and not _INNER_DASH.search(cue.text)


def _find_turns(cue: Cue) -> list[int]:
    """The lines on which a second or third speaker starts. After any other line, a dash is punctuation."""
    dashes = _list_dashes(cue)
    ends = (has_sentence_mark(line[-1].text) for line in cue.lines)
    return [
        at
        for at, is_closed in zip(range(1, len(dashes)), ends, strict=False)
        if dashes[at] and (dashes[0] or is_closed)
    ]


def _want_dashes(cue: Cue, preset: Preset) -> list[str]:
    dashes, rules, turns = _list_dashes(cue), preset.speakers, _find_turns(cue)
    if _has_stray_dash(cue):
        dashes[0] = ""
    for at in [0, *turns] if turns else ():
        dashes[at] = rules.dash * bool(at or rules.dash_first)
    return dashes


def _find_dash_faults(cue: Cue, preset: Preset) -> Iterator[tuple[str, bool]]:
    """A message, and whether it is an error."""
    dashes, is_strict = _list_dashes(cue), preset.delivery.strict
    if bare := _find_bare_dashes(cue):
        yield f"line {bare[0] + 1} is a dash and nothing else", is_strict and len(bare) < len(dashes)
    elif _has_stray_dash(cue):
        yield "has a speaker's dash and no second speaker", is_strict
    elif is_strict and dashes[0] and not any(dashes[1:]):
        yield "has two speakers on one line", False
    elif is_strict:
        for number, (dash, wanted) in enumerate(zip(dashes, _want_dashes(cue, preset), strict=True), 1):
            if dash != wanted:
                is_missing = not dash and _set_dashes(cue, preset) is not cue
                yield f"line {number} should start with {f'{wanted!r}' if wanted else 'no dash'}", is_missing
                return


def _set_dashes(cue: Cue, preset: Preset) -> Cue:
    if 0 < len(bare := _find_bare_dashes(cue)) < len(cue.lines):
        cue = refill_cue(
            cue, [[word] * (at not in bare) for at, line in enumerate(cue.lines) for word in line]
        )
    dashes = _list_dashes(cue)
    if not any(dashes) or (wanted := _want_dashes(cue, preset)) == dashes:
        return cue
    results = []
    for (word, *rest), old, new in zip(cue.lines, dashes, wanted, strict=True):
        text, mark = word.text[len(old) :], word.mark[len(old) :]
        if old != new:
            word = replace(word, text=new + text, mark=new + mark)
        results += [[word] * bool(word.text), *([other] for other in rest)]
    mended = refill_cue(cue, results)
    return mended if mended.lines and (fits_layout(mended, preset.layout) or _has_stray_dash(cue)) else cue
