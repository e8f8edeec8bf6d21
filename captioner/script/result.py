"""Turns a matched script into a transcript. A recording and a word file both end here."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from captioner.config.presets import load_preset
from captioner.core.captions import Cue, Transcript
from captioner.core.types import Finding, Word, middle_ms
from captioner.cues.build import build_cues
from captioner.script import findings
from captioner.script.plan import ABSENT, SPOKEN, AlignedWord
from captioner.script.reading import Script
from captioner.script.subtitles import Retimed, retime_cues, uncovered_ad_libs


def with_script(
    heard: Transcript,
    script: Script,
    entries: Sequence[AlignedWord],
    end_ms: int,
    guesses: Sequence[Finding],
    retimed: Retimed | None = None,
) -> Transcript:
    """The script's words that are spoken, and the ad-libs. Whatever is left out is reported.

    Subtitles move to their words, unless they come `retimed`.
    """
    cues: list[Cue] = []
    ad_libs: list[tuple[int | None, list[Word]]] = []
    if script.is_exact:
        words, found = [entry.word for entry in entries if entry.source], []
    elif script.subtitles:
        retimed = retimed or retime_cues(script.subtitles.cues, entries, end_ms, keep_all=False)
        cues = sorted((cue for _, cue in retimed.pairs), key=lambda cue: cue.start_ms)
        ad_libs = uncovered_ad_libs(entries, cues)
        cues = _clear_of(cues, [run for _, run in ad_libs]) if ad_libs else cues
        cues += [cue for _, run in ad_libs for cue in _plain_cues(run, heard.language)]
        cues.sort(key=lambda cue: cue.start_ms)
        words, found = [word for cue in cues for word in cue.words], retimed.findings
    else:
        ad_libs, words = list(findings.ad_libs(entries)), _shown_words(entries)
        found = list(findings.unspoken_lines(entries, "Not spoken"))
        findings.announce_notes(entries)
    findings.announce_dropped(entries, [word for _, run in ad_libs for word in run])
    added = (findings.ad_lib_finding(*run) for run in ad_libs)
    return replace(
        heard,
        words=tuple(words),
        findings=(*_unsettled(heard.findings, words), *guesses, *found, *added),
        cues=tuple(cues),
        cue_times="aligned" if cues else "authored",
        file_header=script.subtitles.file_header if script.subtitles else None,
    )


def _shown_words(entries: Sequence[AlignedWord]) -> list[Word]:
    words: list[Word] = []
    was_ad_lib = False
    for role, word, _ in entries:
        # A line ends where the author ended it, even if its last words are left out, and after an ad-lib.
        if words and ((role in ABSENT and word.ends_line) or (was_ad_lib and role in SPOKEN)):
            words[-1] = replace(words[-1], ends_line=True, space_after=True)
        elif words and role == "note" and word.space_after and words[-1].text.isascii():
            words[-1] = replace(words[-1], space_after=True)
        if role in SPOKEN or role == "ad-lib":
            words.append(word)
            was_ad_lib = role == "ad-lib"
    return words


def _clear_of(cues: Sequence[Cue], ad_libs: Sequence[Sequence[Word]]) -> list[Cue]:
    """A cue that lingers after its words gives way to an ad-lib."""
    starts, cleared = [run[0].start_ms for run in ad_libs], []
    for cue in cues:
        place = bisect_left(starts, cue.lines[-1][-1].end_ms)
        is_in_way = place < len(starts) and cue.start_ms < starts[place] < cue.end_ms
        cleared.append(replace(cue, end_ms=starts[place]) if is_in_way else cue)
    return cleared


def _plain_cues(words: Sequence[Word], language: str) -> list[Cue]:
    built = build_cues(Transcript(language, tuple(words)), load_preset(language))
    return [Cue(cue.words[0].start_ms, cue.words[-1].end_ms, cue.lines) for cue in built]


def _unsettled(earlier: Sequence[Finding], words: Sequence[Word]) -> list[Finding]:
    """Speech that the recogniser could not write is still reported, unless the script has it."""
    middles = sorted(map(middle_ms, words)) if earlier else []
    return [
        finding
        for finding in earlier
        if finding.kind != "untranscribed"
        or bisect_left(middles, finding.start_ms) == bisect_left(middles, finding.end_ms)
    ]
