"""The parts that models play in a job. Stages know models by these protocols alone."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, TypeVarTuple, runtime_checkable

from captioner.core.protocols import Aligner

if TYPE_CHECKING:
    from captioner.core.clip import Clip, Recognition, Samples, Utterance, WordTime
    from captioner.core.progress import Progress
    from captioner.core.protocols import SpeechDetector
    from captioner.core.types import Span, Token

T = TypeVar("T")
R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

Encoding: TypeAlias = Any
"""An encoder's output for one clip. Only the model that made it can read it, and it may be on a GPU."""
LanguageShares: TypeAlias = Mapping[str, float]
"""The probability of each language."""
TokenRanges: TypeAlias = list[tuple[float, float] | None]
"""Where each word starts and ends, counted in tokens. Without spaces, two words may share a token."""

SEGMENTATION_WINDOW_MS = 10_000
SEGMENTATION_FRAME_MS = 20


class GpuBatchSize(int):
    """The batch size of a call to a GPU, which gets whole batches and takes no worker from the CPU."""


class EncoderDecoder(Protocol):
    """A recogniser whose encoding of a clip also serves language ID, retries and word times."""

    name: str
    is_english_only: bool
    """Such a model names English whatever it hears."""

    @property
    def encode_batch(self) -> int: ...

    @property
    def decode_batch(self) -> int:
        """The most that are quicker together than one by one. It may shrink while a job runs."""

    def covers(self, language: str) -> bool: ...

    def encode(self, clips: Sequence[Clip]) -> list[Encoding]: ...

    def decode(self, inputs: Sequence[tuple[Utterance, Encoding]]) -> list[Recognition]:
        """One result for each input, which must not depend on the others. No encoding may come twice."""


class LanguageId(Protocol):
    """Reads the recogniser's encodings."""

    by_passage: bool
    """Whether it can tell apart the passages of one clip."""

    def identify(self, encoding: Encoding) -> LanguageShares: ...

    def identify_passages(self, encoding: Encoding, passages: Sequence[Span]) -> list[LanguageShares]:
        """For stretches of the clip, in the clip's own time. Asked only if `by_passage`."""


class TextVerifier(Protocol):
    """Gives evidence in nats: how much likelier the sound makes a text than wordless sound does."""

    def encode(self, clips: Sequence[Clip]) -> list[Encoding]: ...

    def evidence_of_words(self, encoding: Encoding) -> float:
        """For the first few words that the model itself would write."""

    def evidence(
        self, encoding: Encoding, phrases: Sequence[str], wanted: Sequence[int], language: str
    ) -> list[float]:
        """For each wanted phrase, of those that make up the clip's text."""


@dataclass(frozen=True, slots=True)
class DecodedClip:
    """The work on a clip that an aligner need not repeat."""

    encoding: Encoding
    recognition: Recognition | None
    loudness: Samples


@dataclass(frozen=True, slots=True)
class ClipText:
    """The arguments of `Aligner.align`."""

    clip: Clip
    words: Sequence[Token]
    language: str


@runtime_checkable
class BatchAligner(Aligner, Protocol):
    @property
    def align_batch(self) -> int:
        """The most clips that are quicker together than one by one."""

    def align_all(self, texts: Sequence[ClipText]) -> list[list[WordTime | None]]:
        """One result for each text, which must not depend on the others."""


class AttentionAligner(Protocol):
    """An aligner that reads a decoder's cross-attention."""

    @property
    def name(self) -> str: ...

    @property
    def has_fitted_heads(self) -> bool:
        """Without them, attention finds a place for any text."""

    def prepare(self, clip: Clip) -> DecodedClip: ...

    def reusing(self, decoded: DecodedClip) -> Aligner:
        """An aligner for that clip alone."""

    def frame_scores(
        self, decoded: DecodedClip, words: Sequence[Token], language: str
    ) -> tuple[Samples, Samples, TokenRanges]:
        """Each token's fit to each 20 ms frame, [tokens + 1, frames]; a pause's; and the words' tokens."""


class SpeakerModels(Protocol):
    """What it takes to tell speakers apart by voice."""

    @property
    def name(self) -> str: ...

    def segment(self, samples: Samples) -> Samples:
        """For one window, the probability that each of three speakers talks in each frame.

        The result is [frames, 3], and the speakers' order means nothing outside these samples.
        """

    def embed(self, samples: Samples) -> Samples:
        """One person's speech as a unit vector, which lies near those of their other speech."""


class Roles(Protocol):
    """One job's models. Asking for one may download and load it, so coroutines leave that to a worker."""

    @property
    def vad(self) -> SpeechDetector: ...

    @property
    def recognizer(self) -> EncoderDecoder: ...

    @property
    def verifier(self) -> TextVerifier | None:
        """The recogniser itself, if it can verify text. It takes the recogniser's encodings."""

    @property
    def speech_screener(self) -> TextVerifier | None:
        """The quickest verifier, for sound that VAD rejects."""

    @property
    def script_verifier(self) -> TextVerifier | None:
        """A verifier that is good enough to find the lines of a script that were not recognised."""

    @property
    def keeps_recognizer_times(self) -> bool:
        """Whether a recogniser's own word times come before any aligner's."""

    def language_id(self, *, required: bool) -> LanguageId | None:
        """None only if it is not required, and would take a second model."""

    def identify_clip(self, clip: Clip) -> LanguageShares:
        """Language ID for a job that has no recogniser."""

    def screen_passages(self, clip: Clip, passages: Sequence[Span]) -> list[LanguageShares]:
        """The speech screener's language ID for stretches of a clip. Empty if that model is not to be had."""

    def aligners(self, language: str, decoded: DecodedClip | None = None) -> Iterator[Aligner]:
        """Best first. Each is loaded only when it is reached. `decoded` is the recogniser's work."""

    def lyrics_aligner(self, language: str) -> AttentionAligner | None:
        """None if the user chose an aligner of another kind."""

    def speaker_models(self, *, required: bool) -> SpeakerModels | None:
        """None, after a warning, only if they are not required and cannot be had."""


class Executor(Protocol):
    """Runs model calls on a share of the cores. Its coroutines must not block."""

    def most_under_way(self, batch: int) -> int:
        """How many items keep the workers busy, and fill batches of that size."""

    def map(self, work: Callable[[T], Awaitable[R]], items: Sequence[T], batch: int = 1) -> Iterator[R]:
        """From a job's thread: each item's result in order, with about `most_under_way` at a time."""

    def call_each(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """From a job's thread: a call on a worker for each item, and the results in order."""

    def wait(self, work: Callable[[], Awaitable[R]]) -> R:
        """From a job's thread: one coroutine's result."""

    def call(self, function: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
        """From a job's thread: one call on a worker."""

    async def run(self, function: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
        """One call on a worker."""

    async def batched(self, function: Callable[[Sequence[T]], Sequence[R]], item: T, most: int) -> R:
        """The item's result, from a call that it shares with others that wait for the same function.

        `most` is the largest such batch, and a GpuBatchSize if the function runs on a GPU.
        """


@dataclass(frozen=True, slots=True)
class Inference:
    """What a stage needs to run models for one job."""

    roles: Roles
    executor: Executor
    progress: Progress
