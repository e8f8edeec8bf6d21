"""Turns the bytes of a text file into text."""

import re
import unicodedata
from contextlib import suppress

from captioner.core.context import get_logger
from captioner.core.errors import InputError, OptionError
from captioner.core.wording import list_some
from captioner.text.language_id import language_probability
from captioner.text.languages import base_language

logger = get_logger(__name__)

_CONTROL_CODE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
"""These may mean UTF-16, ISO-2022 or binary data, even where the bytes are valid UTF-8."""
_UNUSED_ENCODINGS = ["iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "johab", "shift_jis_2004"]
"""No subtitle editor writes these, and a short text in a common encoding can pass for them."""
_OTHER_ALPHABETS = ["cp874", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r", "koi8-u", "tis-620"]
_OTHER_ALPHABETS += [f"iso8859-{part}" for part in range(5, 9)]
_ACCENT_IN_WORD = re.compile(rb"[a-z][\xc0-\xff]|[\xc0-\xff][a-z]")
_WORD_OF_OTHER_ALPHABET = re.compile(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{3}")
_CLOSE_SCORE = 0.8
_SAMPLE_BYTES = 4000
# Composing would turn the CJK compatibility ideographs, which spell people's names, into other characters.
_COMPOSABLE = re.compile("[^\uf900-\ufaff\U0002f800-\U0002fa1f]+")


def decode(data: bytes, name: str, encoding: str | None, language: str | None = None) -> str:
    """The text in composed form, with "\\n" for every kind of line end and no byte-order mark."""
    text = None if encoding else _as_utf8(data, name)
    if text is None:
        text = _in_encoding(data, name, encoding or _detect_encoding(data, name, language))
    # Joined files have byte-order marks inside, and DOS editors end a file with Ctrl-Z.
    text = re.sub(
        r"\r\r\n|\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n", text.replace("\ufeff", "").rstrip("\0\x1a")
    )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: binary data. The file is damaged, or needs --encoding.")
    if unicodedata.is_normalized("NFC", text):
        return text
    return _COMPOSABLE.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)


def _as_utf8(data: bytes, name: str) -> str | None:
    """None unless it is UTF-8. chardet takes 70 ms to load, and one bad byte rules UTF-8 out for it."""
    if _CONTROL_CODE.search(data.rstrip(b"\0\x1a")):
        return None
    with suppress(UnicodeError):
        return data.decode()
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd")
    # In other encodings, few bytes make valid UTF-8 by chance.
    if len(text) - len(text.encode("ascii", "ignore")) < 2 * damaged:
        return None
    lines = [number for number, line in enumerate(text.split("\n"), 1) if "\ufffd" in line]
    logger.warning(
        "%s is UTF-8, but is damaged at line %s. U+FFFD marks each lost letter.", name, list_some(lines)
    )
    return text


def _in_encoding(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise OptionError(f"Unknown encoding '{encoding}'. Try utf-8, utf-16, cp1252 or gbk.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line}: not valid {encoding}. Give the right --encoding.") from error


def _detect_encoding(data: bytes, name: str, language: str | None) -> str:
    import chardet

    is_latin = _ACCENT_IN_WORD.search(data) and not _WORD_OF_OTHER_ALPHABET.search(data)
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=_UNUSED_ENCODINGS + _OTHER_ALPHABETS * bool(is_latin),
        prefer_superset=True,
        max_bytes=len(data),
    )
    if (encoding := guesses[0]["encoding"]) is None:
        raise InputError(f"{name} is not text in a known encoding. If it is text, give --encoding.")
    if encoding.lower().startswith("utf") or data.isascii():
        return encoding
    # chardet counts pairs of bytes, which settles little in a short file. fastText knows the words.
    sample = b" ".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    close = [guess for guess in guesses if guess["confidence"] >= _CLOSE_SCORE * guesses[0]["confidence"]]
    texts = [sample.decode(str(guess["encoding"]), "replace") for guess in close]
    if len(set(texts)) > 1:
        scores = [
            guess["confidence"] ** 4
            * language_probability(text, base_language(language or guess["language"] or ""))
            for guess, text in zip(close, texts, strict=True)
        ]
        encoding = str(close[scores.index(max(scores))]["encoding"])
    logger.warning("Reading %s as %s. If its letters come out wrong, give --encoding.", name, encoding)
    return encoding
