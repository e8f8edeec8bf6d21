"""Whether a space follows a word, where a word file does not say."""

import re

# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese characters and full-width punctuation.
# Saved files rely on this exact set, so it must never grow.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]"
)


def usually_spaced(word: str, following: str) -> bool:
    return not _UNSPACED.search(word[-1:] + following[:1])
