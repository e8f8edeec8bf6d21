"""Scores an aligner's raw times, and patches their uncertain passages with another's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from captioner.alignment.repair import usable_times
from captioner.core.clip import WordTime
from captioner.core.errors import ModelError

_MAX_FAULTY_SHARE = 0.3
_MIN_CONFIDENCE = 0.2
_MAX_LETTER_MS = 1500  # Slower than a held note.
_SURE = 0.5
_UNHEARD = 0.15
_SLOW_LETTER_MS = 120
_SLACK_MS = 1000
_LONG_RUN = 6
_OUTLIER_MS = 700


@dataclass(frozen=True, slots=True)
class CandidateTiming:
    """Times for a clip's words that are inside it and in order."""

    times: list[WordTime | None]
    names: list[str]
    """The model that each time comes from."""
    trust: list[float]
    """Under 1 where two aligners disagree. It lowers a word's confidence once the times are chosen."""
    spoken: Sequence[str]
    duration_ms: int

    @property
    def plausible(self) -> bool:
        share, confidence = self._measure(range(len(self.times)))
        return share >= 1 - _MAX_FAULTY_SHARE and confidence >= _MIN_CONFIDENCE

    def score(self, words: range | None = None) -> float:
        share, confidence = self._measure(words or range(len(self.times)))
        return share * (confidence + 0.1)

    def _measure(self, words: range) -> tuple[float, float]:
        """The share of the spoken words that have a possible length, and the mean confidence of those."""
        said = [(self.times[index], self.spoken[index]) for index in words if self.spoken[index]]
        possible = [
            time.confidence
            for time, form in said
            if time and 0 < time.end_ms - time.start_ms <= _MAX_LETTER_MS * (len(form) + 2)
        ]
        return len(possible) / max(len(said), 1), sum(possible) / max(len(possible), 1)

    def uncertain_runs(self) -> Iterator[range]:
        """Unsure words that their sure neighbours do not pin down. A mean over the clip would hide them."""
        said = [index for index, form in enumerate(self.spoken) if form]
        heard = [False, *(bool((time := self.times[i]) and time.confidence >= _SURE) for i in said), False]
        # A letter or two can be found in any noise.
        sure = {
            index: heard[place + 1] and (len(self.spoken[index]) > 2 or heard[place] or heard[place + 2])
            for place, index in enumerate(said)
        }
        for is_sure, group in groupby(said, key=sure.get):
            if not is_sure:
                run = list(group)
                start = next((time.end_ms for time in reversed(self.times[: run[0]]) if time), 0)
                end = next((time.start_ms for time in self.times[run[-1] + 1 :] if time), self.duration_ms)
                need = _SLOW_LETTER_MS * sum(len(self.spoken[index]) for index in run)
                if end - start > need + _SLACK_MS or len(run) >= _LONG_RUN:
                    yield range(run[0], run[-1] + 1)

    def patched_with(self, other: "CandidateTiming") -> "CandidateTiming":
        """With the other's times for each uncertain run that it is surer of."""
        times, names, trust = list(self.times), list(self.names), list(self.trust)
        for run in self.uncertain_runs():
            if other.score(run) > self.score(run):
                first, last = run[0], run[-1]
                while first and not _in_order(times[first - 1], other.times[first]):
                    first -= 1
                while last + 1 < len(times) and not _in_order(other.times[last], times[last + 1]):
                    last += 1
                taken = slice(first, last + 1)
                times[taken], names[taken] = other.times[taken], other.names[taken]
                trust[taken] = map(min, trust[taken], other.trust[taken])
        return replace(self, times=usable_times(times, self.duration_ms), names=names, trust=trust)

    def without_outliers(self, runs_on: Sequence[bool]) -> "CandidateTiming":
        """Without the time of an unheard word that opens or closes a phrase, far from the rest of it."""
        times = list(self.times)
        for index, (one, two) in enumerate(zip(self.times, self.times[1:], strict=False)):
            if one and two and runs_on[index] and two.start_ms - one.end_ms > _OUTLIER_MS:
                if one.confidence < _UNHEARD and not (index and runs_on[index - 1]):
                    times[index] = None
                elif two.confidence < _UNHEARD and not runs_on[index + 1]:
                    times[index + 1] = None
        return replace(self, times=times)


def candidate_from(
    name: str, raw: Sequence[WordTime | None], spoken: Sequence[str], duration_ms: int
) -> CandidateTiming:
    if len(raw) != len(spoken):
        raise ModelError(f"The aligner '{name}' gave {len(raw)} times for {len(spoken)} words.")
    return CandidateTiming(
        usable_times(raw, duration_ms), [name] * len(raw), [1.0] * len(raw), spoken, duration_ms
    )


def _in_order(one: WordTime | None, two: WordTime | None) -> bool:
    return not one or not two or (one.start_ms < two.start_ms and one.end_ms < two.end_ms)
