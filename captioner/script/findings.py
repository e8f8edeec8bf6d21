"""Reports where a script and a recording differ."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from captioner.core.context import get_logger
from captioner.core.types import Finding, Word
from captioner.core.wording import list_some
from captioner.script.plan import AlignedWord
from captioner.text.words import join_words

log = get_logger(__name__)

_QUOTED = 60
_LISTED = 12


def unspoken_lines(entries: Sequence[AlignedWord], verdict: str) -> Iterator[Finding]:
    """One finding for each passage that was left out. A label in the middle does not divide it."""
    for role, group in groupby((e for e in entries if e.role != "note"), key=lambda entry: entry.role):
        if role == "unspoken":
            run = list(group)
            lines = [entry.source.line for entry in run if entry.source]
            words = [entry.word for entry in run]
            span = words[0].start_ms, max(word.end_ms for word in words)
            through = f" (through line {lines[-1]})" if lines[-1] != lines[0] else ""
            yield Finding("unspoken", *span, f"{verdict}{through}: {quote(words)}", lines[0])


def guessed_passages(entries: Sequence[AlignedWord], guessed: Collection[int]) -> Iterator[Finding]:
    """One finding for each run of the entries at these places."""
    places = (place for place, entry in enumerate(entries) if entry.role not in ("note", "filler"))
    for is_guessed, group in groupby(places, guessed.__contains__):
        if is_guessed:
            run = [entries[place] for place in group]
            words, line = [entry.word for entry in run], run[0].source.line if run[0].source else None
            message = f"Not heard clearly, so the times are a guess: {quote(words)}"
            yield Finding("guessed", words[0].start_ms, words[-1].end_ms, message, line)


def ad_libs(entries: Sequence[AlignedWord]) -> Iterator[tuple[int | None, list[Word]]]:
    """Each run of words that the script lacks, with the line of the script before it."""
    line = None
    for is_ad_lib, group in groupby(entries, key=lambda entry: entry.role == "ad-lib"):
        run = list(group)
        if is_ad_lib:
            yield line, [entry.word for entry in run]
        line = next((e.source.line for e in reversed(run) if e.source and e.role != "note"), line)


def ad_lib_finding(line: int | None, words: Sequence[Word]) -> Finding:
    return Finding(
        "ad-lib", words[0].start_ms, words[-1].end_ms, f"Not in the script: {quote(words)}", line or 1
    )


def announce_notes(entries: Sequence[AlignedWord]) -> None:
    """One notice for the notes that were left out. Those that may be speech come first, and times last."""
    runs = []
    for key, group in groupby(
        entries, lambda e: e.role == "note" and e.source and (e.source.line, e.source.margin)
    ):
        run = list(group)
        if key and any(entry.source and entry.source.key for entry in run):
            is_sure = not any(entry.source and entry.source.may_be_prose for entry in run)
            runs.append(((key[1] == "lead", is_sure), [entry.word for entry in run]))
    if runs:
        listed = _listed([words for _, words in sorted(runs, key=lambda run: run[0])])
        log.info("Left out labels, times and directions that are not spoken: %s.", listed)


def announce_dropped(entries: Sequence[AlignedWord], kept: Sequence[Word]) -> None:
    """One notice for the heard words that neither the script nor an ad-lib stands for."""
    shown = set(kept)
    groups = groupby(entries, key=lambda entry: entry.source is None and entry.word not in shown)
    if runs := [[entry.word for entry in group] for is_dropped, group in groups if is_dropped]:
        count = sum(map(len, runs))
        log.info(
            "Left out %s that the script lacks: %s.",
            f"{count} heard words" if count > 1 else "a heard word",
            _listed(sorted(runs, key=len, reverse=True)),
        )


def _listed(runs: Sequence[Sequence[Word]]) -> str:
    return list_some(list(dict.fromkeys(map(quote, runs))), _LISTED)


def quote(words: Sequence[Word]) -> str:
    """Their text, or its start and its end."""
    text = join_words(words)
    if len(text) > 2 * _QUOTED:
        start, end = text[:_QUOTED], text[-_QUOTED // 2 :]
        text = f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"
    return f'"{text}"'
