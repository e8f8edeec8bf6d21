"""Whisper's tokens: text, control tokens and prompts."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from captioner.core.errors import ModelError

MAX_TOKENS = 448
"""The decoder's positions, shared by the prompt and the text."""

HEAD_SIZE = 64  # In every Whisper.

Head = tuple[int, int]
"""A decoder layer, and one of its cross-attention heads."""

_MAX_HINT_TOKENS = 150
_SETTINGS = "whisper.json"


@dataclass(frozen=True, slots=True)
class Settings:
    """What a converted model needs to know about itself."""

    mel_bands: int
    layers: int
    heads: int
    alignment_heads: list[Head]
    """The heads that the publisher found to follow the speech."""
    suppressed: list[int]
    """Brackets, notes and other marks that open annotations rather than speech."""

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        fields = json.loads((folder / _SETTINGS).read_bytes())
        return cls(**fields | {"alignment_heads": [tuple(head) for head in fields["alignment_heads"]]})


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        tokenizer.encode_special_tokens = True  # "<|en|>" in a user's text is only text.
        self._letters: dict[int, str] = {}
        self.end = self._control("endoftext")
        self.start = self._control("startoftranscript")
        self.space: int = self.encode(" ")[0]
        self._transcribe = self._control("transcribe")
        self._translate = self._control("translate")
        self._previous = self._control("startofprev")
        self._no_timestamps = self._control("notimestamps")
        self.multilingual = self.end >= 50257  # The English-only vocabulary is one token shorter.
        tokens = range(self.start + 1, self._translate)
        codes = {self.spelling(token).strip("<|>"): token for token in tokens}
        self.languages: dict[str, int] = {
            code: token for code, token in codes.items() if self.multilingual or code == "en"
        }

    def _control(self, name: str) -> int:
        token = self._tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise ModelError(f"This is not a Whisper tokenizer: it has no <|{name}|>.")
        return int(token)

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(list(tokens))
        return text

    def spelling(self, token: int) -> str:
        return str(self._tokenizer.id_to_token(token))

    def letters(self, token: int) -> str:
        """What tells a token from one that differs only in case or marks. Part of a character counts."""
        if token not in self._letters:
            text = self.decode([token])
            kept = (c for c in text.lower() if c == " " or unicodedata.category(c)[0] in "LNM")
            self._letters[token] = self.spelling(token) if "\ufffd" in text else "".join(kept)
        return self._letters[token]

    def language_token(self, language: str) -> int | None:
        # Before large-v3, Cantonese was a part of Chinese.
        return self.languages.get(language) or (self.languages.get("zh") if language == "yue" else None)

    def prompt(self, language: str, hint: str = "", *, translates: bool = False) -> list[int]:
        """The tokens ahead of the text. The model reads `hint` as the speech that came before."""
        before = [self._previous, *self.encode(f" {hint}")[-_MAX_HINT_TOKENS:]] if hint else []
        token = self.language_token(language)
        task = (
            [token, self._translate if translates else self._transcribe]
            if self.multilingual and token
            else []
        )
        return [*before, self.start, *task, self._no_timestamps]
