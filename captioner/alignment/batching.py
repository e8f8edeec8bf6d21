"""Asks a GPU's aligner about many clips at once, before `time_words` would ask about each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from captioner.alignment.cross_check import CrossChecked
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import Aligner
from captioner.core.roles import BatchAligner, ClipText, Executor, Roles
from captioner.core.types import Token


def batch_aligner(roles: Roles, language: str) -> BatchAligner | None:
    """The first choice for that language, if it gains from batches. This may load it."""
    first = next(roles.aligners(language), None)
    first = first.coarse if isinstance(first, CrossChecked) else first
    if isinstance(first, BatchAligner) and first.align_batch > 1 and first.covers(language):
        return first
    return None


@dataclass(frozen=True, slots=True)
class Answer:
    """An aligner for one clip and its words, which gives the times that a batch found."""

    aligner: Aligner
    times: list[WordTime | None]

    @property
    def name(self) -> str:
        return self.aligner.name

    def covers(self, language: str) -> bool:
        return self.aligner.covers(language)

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return self.times


async def ask_in_batch(executor: Executor, aligner: BatchAligner, text: ClipText) -> Answer:
    return Answer(aligner, await executor.batched(aligner.align_all, text, aligner.align_batch))


def with_answer(aligners: Iterable[Aligner], answer: Answer | None) -> Iterator[Aligner]:
    """The same aligners, with the answer in the place of the one that gave it."""
    for aligner in aligners:
        if answer and isinstance(aligner, CrossChecked) and aligner.coarse is answer.aligner:
            yield replace(aligner, coarse=answer)
        else:
            yield answer if answer and aligner is answer.aligner else aligner
