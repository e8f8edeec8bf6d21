"""Writes a Praat TextGrid with a tier of words and a tier of cues."""

from captioner.core.captions import Captions
from captioner.formats.timeline import refuse_overlaps, visible_cues
from captioner.text.words import join_words

Interval = tuple[int, int, str]


def write(captions: Captions) -> str:
    cues = visible_cues(captions)
    refuse_overlaps(cues, "A TextGrid tier")
    tiers = {
        "words": _tile([(word.start_ms, word.end_ms, word.text) for cue in cues for word in cue.words]),
        "cues": _tile([(cue.start_ms, cue.end_ms, join_words(cue.words)) for cue in cues]),
    }
    ends = [tier[-1][1] for tier in tiers.values() if tier]
    end_ms = max(captions.transcript.media.duration_ms, *ends, 1)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_bounds(0, end_ms, 0)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for tier_number, (name, intervals) in enumerate(tiers.items(), 1):
        if (last_ms := intervals[-1][1] if intervals else 0) < end_ms:
            intervals.append((last_ms, end_ms, ""))
        lines += [f"    item [{tier_number}]:", '        class = "IntervalTier"', f'        name = "{name}"']
        lines += [*_bounds(0, end_ms, 8), f"        intervals: size = {len(intervals)}"]
        for number, (start_ms, stop_ms, text) in enumerate(intervals, 1):
            quoted = text.replace('"', '""')
            lines += [f"        intervals [{number}]:", *_bounds(start_ms, stop_ms, 12)]
            lines.append(f'            text = "{quoted}"')
    return "\n".join(lines) + "\n"


def _tile(intervals: list[Interval]) -> list[Interval]:
    """Praat's intervals leave no gap and have a positive length, so silence is an interval with no text."""
    tiled, cursor = [], 0
    for start_ms, end_ms, text in intervals:
        if start_ms > cursor:
            tiled.append((cursor, start_ms, ""))
        start_ms = max(start_ms, cursor)
        cursor = max(end_ms, start_ms + 1)
        tiled.append((start_ms, cursor, text))
    return tiled


def _bounds(start_ms: int, end_ms: int, indent: int) -> list[str]:
    return [f"{' ' * indent}xmin = {start_ms / 1000:.3f}", f"{' ' * indent}xmax = {end_ms / 1000:.3f}"]
