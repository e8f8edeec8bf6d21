"""A loaded Whisper model, which the recogniser and the aligner share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from captioner.backends.whisper.engine import FRAME_MS, Engine, Reading
from captioner.backends.whisper.punctuation import EXAMPLES
from captioner.backends.whisper.vocabulary import MAX_TOKENS, Settings, Vocabulary
from captioner.core.clip import Clip, Utterance
from captioner.core.types import Span

# Scripts that the vocabulary spells byte by byte need about this many; a loop needs more.
_MOST_TOKENS_A_SECOND = 24
_SPARE_TOKENS = 16


@dataclass(frozen=True, eq=False)
class WhisperModel:
    name: str
    engine: Engine
    settings: Settings
    vocabulary: Vocabulary
    sees_every_head: bool
    """False when Reading.scores can only show one path, the same for any head."""

    def encoding(self, clip: Clip) -> Any:
        if self not in clip.memo:
            clip.memo[self] = self.engine.encode(clip.samples)
        return clip.memo[self]

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        return [self.identify_passages(clip, [Span(0, clip.duration_ms)])[0] for clip in clips]

    def identify_passages(self, clip: Clip, passages: Sequence[Span]) -> list[Mapping[str, float]]:
        encoding = self.encoding(clip)
        if not self.vocabulary.multilingual:
            return [{"en": 1.0} for _ in passages]
        frames = [slice(span.start_ms // FRAME_MS, -(-span.end_ms // FRAME_MS)) for span in passages]
        return list(self.engine.identify(encoding, frames))

    def transcribe(self, utterances: Sequence[Utterance], *, punctuated: bool = False) -> list[Reading]:
        prompts = [self.vocabulary.prompt(item.language, _hint(item, punctuated)) for item in utterances]
        readings: dict[int, Reading] = {}
        by_length = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        for length, group in groupby(by_length, key=lambda index: len(prompts[index])):
            clips = {index: utterances[index].clip for index in group}
            limits = [
                min(_SPARE_TOKENS + clip.duration_ms * _MOST_TOKENS_A_SECOND // 1000, MAX_TOKENS - length - 1)
                for clip in clips.values()
            ]
            encodings = [self.encoding(clip) for clip in clips.values()]
            results = self.engine.generate(encodings, [prompts[index] for index in clips], limits)
            readings.update(zip(clips, results, strict=True))
        return [readings[index] for index in range(len(prompts))]

    def keep(self, clip: Clip, reading: Reading) -> None:
        clip.memo[self, "reading"] = reading

    def last_transcription(self, clip: Clip) -> Reading | None:
        """What this model last wrote for the clip. Its attention comes at no further cost."""
        return clip.memo.get((self, "reading"))

    def read(self, clip: Clip, tokens: list[int], language: str, *, log_probs: bool = False) -> Reading:
        """Follow the given tokens through the clip: MAX_TOKENS - 4 at most."""
        prompt = self.vocabulary.prompt(language)
        return self.engine.force(self.encoding(clip), prompt, tokens, log_probs=log_probs)


def _hint(utterance: Utterance, punctuated: bool) -> str:
    terms = ", ".join(utterance.vocabulary) + ". " if utterance.vocabulary else ""
    return (terms + (EXAMPLES[utterance.language] if punctuated else "")).strip()
