"""The breaches that `captioner check` finds, for a part of a document."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, count

from captioner.core.captions import Breach, Cue
from captioner.cues.check import Precision, check_cues
from captioner.editing.document import Document, Entry
from captioner.editing.setting import Setting
from captioner.pipeline.check import find_faults

_OTHER_CUE = re.compile(r"\bcue (\d+) ends")


def affected_by(document: Document, changed: Iterable[Entry]) -> set[int]:
    """The places whose breaches may differ now that these entries have come or gone."""
    entries, places = document.entries, set[int]()
    for entry in changed:
        first = last = document.index(entry)
        last += first < len(entries) and entries[first].id == entry.id
        # Gaps count from the cue that ends last, however far back it starts.
        while last < len(entries) and entries[last].cue.end_ms < entry.cue.end_ms:
            last += 1
        places.update(range(max(first - 1, 0), min(last + 1, len(entries))))
    return places


def check_places(
    cues: Sequence[Cue], places: set[int], setting: Setting, precision: Precision
) -> dict[int, list[Breach]]:
    """The breaches at each place, as a check of all the cues would find them."""
    ends = [cue.end_ms for cue in cues[: max(places, default=0)]]
    latest = list(accumulate(zip(ends, count()), max))
    needed = {at + step for at in places for step in (-1, 0, 1)} | {latest[at - 1][1] for at in places if at}
    chosen = sorted(needed - {-1, len(cues)})
    part, media, preset = [cues[at] for at in chosen], setting.frame.media, setting.preset
    found: dict[int, list[Breach]] = {at: [] for at in places}
    for breach in (
        *check_cues(part, preset, setting.blank.fps, media.shot_changes_ms, precision),
        *find_faults(part, preset, media.duration_ms),
    ):
        if (at := chosen[breach.cue_number - 1]) in found:
            found[at].append(without_numbers(breach))
    return found


def without_numbers(breach: Breach) -> Breach:
    """Numbers shift with every new cue, and the rest of the file would have to be sent again."""
    if breach.rule not in ("overlap", "gap", "chain") or not (other := _OTHER_CUE.search(breach.message)):
        return breach
    name = "the cue before" if int(other[1]) == breach.cue_number - 1 else "an earlier cue"
    return replace(breach, message=breach.message.replace(other[0], f"{name} ends"))
