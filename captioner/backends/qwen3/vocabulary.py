"""Qwen3's tokenizer, and the token layouts that its aligner and recogniser were trained on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from captioner.core.errors import ModelError

END_OF_TEXT = 151643
TURN_START = 151644
TURN_END = 151645
AUDIO_START = 151669
AUDIO_END = 151670
AUDIO_PAD = 151676
ASR_TEXT = 151704
TIMESTAMP = 151705

FILES = ("vocab.json", "merges.txt", "tokenizer.json")
"""The first two together, or the third alone, hold the vocabulary."""

# Qwen's own pattern. GPT-2's, which ByteLevel would apply, cuts "c'est" and "O'Brien" elsewhere.
_PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Vocabulary:
    """It knows no special tokens by name, so a user's text cannot spell one."""

    def __init__(self, folder: Path) -> None:
        vocab, merges, whole = (folder / name for name in FILES)
        try:
            if whole.is_file() and not (vocab.is_file() and merges.is_file()):
                model = Tokenizer.from_file(str(whole)).model
            else:
                model = models.BPE.from_file(str(vocab), str(merges))
        except Exception as error:  # tokenizers raises plain exceptions.
            raise ModelError(
                f"{folder} has no readable vocab.json and merges.txt, or tokenizer.json: {error}"
            ) from error
        self._tokenizer = Tokenizer(model)
        self._tokenizer.normalizer = normalizers.NFC()
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_PIECES), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        self._tokenizer.decoder = decoders.ByteLevel()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def decode(self, tokens: Iterable[int]) -> str:
        return str(self._tokenizer.decode([token for token in tokens if token < END_OF_TEXT]))

    def alignment_prompt(self, audio_tokens: int, units: Sequence[str]) -> list[int]:
        """No chat template and no spaces: each unit alone, then the slots for its start and its end."""
        text = [token for unit in units for token in (*self.encode(unit), TIMESTAMP, TIMESTAMP)]
        return [*_audio(audio_tokens), *text]

    def transcription_prompt(self, audio_tokens: int, context: str = "") -> list[int]:
        """The chat up to the answer's first word, "language", which quantised decoders can get wrong."""
        newline = self.encode("\n")
        return [
            *(TURN_START, *self.encode("system\n"), *self.encode(context), TURN_END, *newline),
            *(TURN_START, *self.encode("user\n"), *_audio(audio_tokens), TURN_END, *newline),
            *(TURN_START, *self.encode("assistant\nlanguage")),
        ]


def _audio(tokens: int) -> list[int]:
    return [AUDIO_START, *[AUDIO_PAD] * tokens, AUDIO_END]
