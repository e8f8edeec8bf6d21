"""What the review page shows, as JSON values. Times are milliseconds from zero."""

import os
from base64 import b64encode
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from captioner.core.captions import Captions, Cue
from captioner.core.speakers import shown_speakers, speakers_of
from captioner.core.types import ESTIMATED, WAVEFORM_STEP_MS, Word
from captioner.formats.font_size import Fitter
from captioner.formats.fonts.families import player_family
from captioner.formats.low_confidence import words_to_check
from captioner.formats.markup import row_name
from captioner.formats.paths import display_name
from captioner.formats.timeline import frame_size, start_offset_ms
from captioner.text.languages import is_right_to_left
from captioner.text.words import join_words

_FINDINGS = {
    "untranscribed": ("sound", "Speech with no text"),
    "damaged": ("sound", "Damaged audio"),
    "foreign": ("sound", "Another language"),
    "overlap": ("sound", "Voices overlap"),
    "untranslated": ("sound", "Not translated"),
    "unspoken": ("script", "Not spoken"),
    "guessed": ("script", "Guessed times"),
    "ad-lib": ("script", "Not in the script"),
}


class Issue(NamedTuple):
    start: int
    end: int
    group: str
    title: str
    message: str
    cue: int | None = None
    """The number of the cue that breaks a limit."""


def page_content(captions: Captions) -> dict[str, object]:
    transcript = captions.transcript
    # A preset may respell a word in its cue, but never moves it.
    doubtful = {(word.start_ms, word.end_ms) for word in words_to_check(transcript)}
    numbered = sorted(enumerate(captions.cues, 1), key=lambda entry: entry[1].start_ms)
    issues = sorted(finding_issues(captions) + _breaches(captions) + word_issues(captions.cues, doubtful))
    is_named = bool(shown_speakers(transcript.words))
    cues = [cue_content(number, cue, captions, doubtful, is_named) for number, cue in numbered]
    return content_around(captions, cues, [issue._asdict() for issue in issues])


def content_around(
    captions: Captions, cues: list[list[object]], issues: list[dict[str, Any]]
) -> dict[str, object]:
    """The page's content, given its cues and issues."""
    transcript, media = captions.transcript, captions.transcript.media
    ends = [cue.end_ms for cue in captions.cues] + [issue["end"] for issue in issues]
    return {
        "title": title_of(captions),
        "language": transcript.language,
        "direction": "rtl" if is_right_to_left(transcript.language) else "ltr",
        "source": (source := captions.playable_path or captions.media_path) and _link(source),
        "sourceWarning": captions.playback_warning,
        "hasPicture": bool(media.width),
        "mediaDuration": media.duration_ms,
        "clockStart": start_offset_ms(captions),
        "frame": frame_size(media),
        "fps": float(captions.fps or media.fps or 25),
        "duration": max(media.duration_ms, len(media.waveform) * WAVEFORM_STEP_MS, *ends, 1),
        "style": _style(captions),
        "cues": cues,
        "issues": issues,
        "shots": media.shot_changes_ms,
        "waveform": b64encode(media.waveform).decode(),
        "waveformStep": WAVEFORM_STEP_MS,
    }


def title_of(captions: Captions) -> str:
    return display_name(captions.media_path.name) if captions.media_path else "Captions"


def _style(captions: Captions) -> dict[str, object]:
    style, frame = captions.preset.style, frame_size(captions.transcript.media)
    return asdict(style) | {
        "font": player_family(style),
        # The page draws no box behind the current word, so the word takes that box's colour.
        "highlight_color": style.highlight_background or style.highlight_color,
        "size": Fitter(captions).common_size() / min(frame) * 100,
        "margin_vertical": style.margin_in(*frame),
    }


def _link(path: Path) -> str:
    """Every special character is quoted, so no file name can read as another site's address."""
    return path.as_uri() if path.is_absolute() else "./" + quote(os.fsencode(path.as_posix()))


def cue_content(
    number: int, cue: Cue, captions: Captions, doubtful: set[tuple[int, int]], is_named: bool
) -> list[object]:
    lines = [
        [[w.text, w.start_ms, w.end_ms, +w.space_after, +((w.start_ms, w.end_ms) in doubtful)] for w in line]
        for line in cue.lines
    ]
    return [
        number,
        cue.start_ms,
        cue.end_ms,
        row_name(cue, captions),
        lines,
        speakers_of(cue.words) * is_named,
    ]


def finding_issues(captions: Captions) -> list[Issue]:
    issues = []
    for finding in captions.transcript.findings:
        group, title = _FINDINGS[finding.kind]
        title += f" (line {finding.line})" if finding.line else ""
        issues.append(Issue(finding.start_ms, finding.end_ms, group, title, finding.message))
    return issues


def _breaches(captions: Captions) -> list[Issue]:
    ends = {number: cue.end_ms for number, cue in enumerate(captions.cues, 1)}
    return [
        Issue(
            breach.start_ms,
            max(breach.end_ms or ends.get(breach.cue_number, 0), breach.start_ms),
            "error" if breach.is_error else "warning",
            f"Cue {breach.cue_number}" if breach.cue_number else "Timing",
            breach.message,
            breach.cue_number or None,
        )
        for breach in captions.breaches
    ]


def word_issues(cues: tuple[Cue, ...], doubtful: set[tuple[int, int]]) -> list[Issue]:
    """Doubtful words that follow one another in a cue are one thing to check."""
    issues = []
    for cue in cues:
        for is_doubtful, group in groupby(cue.words, lambda word: (word.start_ms, word.end_ms) in doubtful):
            if is_doubtful:
                run = list(group)
                issues.append(Issue(run[0].start_ms, run[-1].end_ms, "word", _reason(run), join_words(run)))
    return issues


def _reason(words: list[Word]) -> str:
    if all(word.timed_by == ESTIMATED for word in words):
        return "Estimated time"
    return f"Doubtful, {min(w.confidence for w in words if w.confidence is not None):.0%} sure"
