"""Language ID for Parakeet.

The model is never told the language and never names it. It writes any speech that it does not know as
nonsense in its own alphabets, but with low confidence. So a confident transcript shows its own language, at
no cost, and a second model is asked only about the rest. A neighbour of one of its languages is the
exception: it writes that as its own, and is only a little less confident.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, starmap
from typing import Literal

from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.settings import FRAME_MS, Settings
from captioner.backends.parakeet.words import confidence, spell
from captioner.backends.sessions import Array
from captioner.core.clip import Clip
from captioner.core.roles import EncoderDecoder, Encoding, LanguageId, LanguageShares
from captioner.core.runs import cut_after
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.text.language_id import language_shares
from captioner.text.languages import UNDETERMINED, likeliest
from captioner.text.related_languages import neighbours, related
from captioner.text.sentences import ends_sentence

Quality = Literal["quick", "careful"]
"""A quick model chooses among Parakeet's languages, helped by the transcript. A careful one, among all."""
SecondModel = Callable[[Quality], tuple[EncoderDecoder, LanguageId] | None]

# Whole clips in a known language score above the first. Most sentences in another score under the second.
_SURE = 0.9
_DOUBTFUL = 0.72
_SURE_TEXT_SHARE = 0.9
_FEWEST_WORDS = 5
_LEAST_SHARE = 0.003
_SLOWEST_TOKEN_MS = 800
_PAUSE_FRAMES = 6
_SHORTEST_PASSAGE_FRAMES = 15
_MARGIN_FRAMES = 3
_FOREIGN_SHARE = 0.7
_BEYOND_A_NEIGHBOUR = 0.96  # A confidence that takes clean speech in a known language.
_ACCENTED = 0.8
_LEGIBLE = 0.6
_HEARD_SHARE = 0.5
_LEAST_HEARD_SHARE = 0.3
_CLEARLY_HEARD_SHARE = 0.6
_FAMILY_TEXT_SHARE = 0.7
_TRACE_SHARE = 0.015
_RESPELLED = 0.5  # How often text in a known language is the model's spelling of a neighbour.
# Labels that count for another: Whisper's and fastText's Nynorsk, and fastText's Serbo-Croatian.
_COUNTS_AS = {"nn": "no", "sh": "sr"}


@dataclass(frozen=True, slots=True)
class ParakeetEncoding:
    clip: Clip
    frames: Array
    decoded: Callable[[], list[Emission]]
    """Decodes once, when first asked. So the workers share that, and a GPU's batch does not wait for it."""
    second_encodings: dict[Quality, Encoding] = field(default_factory=dict)
    """The clip as the second models have encoded it, once they were asked."""
    second_answers: dict[Quality, LanguageShares] = field(default_factory=dict)
    """Their answers about the whole clip."""

    @property
    def emissions(self) -> list[Emission]:
        """The greedy transcript, which language ID needs as much as recognition does."""
        return self.decoded()


class ParakeetLanguageId:
    by_passage = True

    def __init__(self, settings: Settings, second_model: SecondModel) -> None:
        self._settings = settings
        self._second_model = second_model

    def identify(self, encoding: ParakeetEncoding) -> LanguageShares:
        """Slower than by passage, since it also rules out the languages that the model lacks."""
        emissions = encoding.emissions
        shares, clear = self._identify(encoding, emissions), self._clear(emissions)
        judged = clear if 2 * len(clear) >= len(emissions) else emissions  # Without a foreign aside.
        text, sureness = self._text(judged), confidence(judged)
        if len(text.split()) < _FEWEST_WORDS:
            return shares
        written = likeliest(shares if sureness >= _SURE else self._weighed(shares, text))
        by_text = _text_shares(text, [written, *self._unknown_neighbours([written])])
        is_plain = confidence(emissions) >= _BEYOND_A_NEIGHBOUR and by_text[written] >= _SURE_TEXT_SHARE
        if sureness >= _SURE and (len(by_text) == 1 or is_plain):
            return shares
        if not (heard := _folded(self._ask_whole("careful", encoding))):
            return shares
        among_known = language_shares(text, self._settings.languages)
        if sureness >= _SURE or _agree(heard, among_known, written):
            return _against_neighbours(written, heard, by_text)
        is_legible = among_known[written] >= _SURE_TEXT_SHARE
        if heard[best := likeliest(heard)] >= _CLEARLY_HEARD_SHARE:
            # No unrelated language comes out as fluent text. An accent does.
            is_accent = is_legible and sureness >= _ACCENTED and best not in among_known
            return {written: 1.0} if is_accent else heard
        guess = self._hinted_at(text)
        if guess == UNDETERMINED and is_legible and sureness >= _LEGIBLE:
            guess = written
        return {guess: _HEARD_SHARE}

    def identify_passages(self, encoding: ParakeetEncoding, passages: Sequence[Span]) -> list[LanguageShares]:
        emitted = {
            span: [
                item for item in encoding.emissions if span.start_ms <= item.frame * FRAME_MS < span.end_ms
            ]
            for span in passages
        }
        # Foreign speech is often skipped rather than misspelled, together with what follows it.
        unclear = [
            span
            for span, items in emitted.items()
            if confidence(items) < _DOUBTFUL or len(items) * _SLOWEST_TOKEN_MS < span.duration_ms
        ]
        asked = dict(zip(unclear, self._ask("careful", encoding, unclear), strict=False)) if unclear else {}
        clear = [item for span, items in emitted.items() if span not in asked for item in items]
        overall = self._identify(encoding, clear) if len(asked) < len(emitted) else {}
        known = not overall or likeliest(overall) in self._settings.languages
        return [
            asked.get(span) or (self._weighed(overall, self._text(emitted[span])) if known else overall)
            for span in passages
        ]

    def without_unknown_languages(
        self, encoding: ParakeetEncoding, emissions: list[Emission], language: str
    ) -> list[Emission]:
        """Leaves out passages in a language that the model lacks. They then show as speech without words."""
        kept = []
        for doubtful, run in self._runs(emissions):
            if not doubtful or not self._is_foreign(
                encoding if run == emissions else _part(encoding, run), language
            ):
                kept += run
        return kept

    def _identify(self, encoding: ParakeetEncoding, emissions: Sequence[Emission]) -> LanguageShares:
        clear = self._clear(emissions)
        text = self._text(clear)
        sure = bool(clear) and confidence(clear) >= _SURE
        if sure and len(text.split()) >= _FEWEST_WORDS:
            shares = language_shares(text, self._settings.languages)
            if shares[best := likeliest(shares)] >= _SURE_TEXT_SHARE:
                return {best: len(clear) / len(emissions)}
        if sure and confidence(emissions) >= _SURE:
            return self._weighed(self._ask_whole("quick", encoding), text)
        return self._ask_whole("careful", encoding) or self._weighed({}, text)

    def _unknown_neighbours(self, languages: Iterable[str]) -> list[str]:
        near = {other for language in languages for other in neighbours(language)}
        return sorted(near - {*self._settings.languages, *_COUNTS_AS})

    def _hinted_at(self, text: str) -> str:
        """For speech that neither model can place: the neighbour of which the text has a trace, if any."""
        known = self._settings.languages
        shares = _text_shares(text, [*known, *self._unknown_neighbours(known)])
        traces = {language: share for language, share in shares.items() if language not in known}
        return likeliest(traces | {UNDETERMINED: _TRACE_SHARE})

    def _clear(self, emissions: Sequence[Emission]) -> list[Emission]:
        return [item for doubtful, run in self._runs(emissions) if not doubtful for item in run]

    def _text(self, emissions: Sequence[Emission]) -> str:
        return "".join(spell(emissions, self._settings.pieces))

    def _ask(
        self, quality: Quality, encoding: ParakeetEncoding, passages: Sequence[Span]
    ) -> list[LanguageShares]:
        """Empty if that model cannot be had."""
        if (second := self._second_model(quality)) is None:
            return []
        encoder, language_id = second
        if quality not in encoding.second_encodings:
            (encoding.second_encodings[quality],) = encoder.encode([encoding.clip])
        return language_id.identify_passages(encoding.second_encodings[quality], passages)

    def _ask_whole(self, quality: Quality, encoding: ParakeetEncoding) -> LanguageShares:
        if quality not in encoding.second_answers:
            answers = self._ask(quality, encoding, [Span(0, encoding.clip.duration_ms)])
            encoding.second_answers[quality] = answers[0] if answers else {}
        return encoding.second_answers[quality]

    def _is_foreign(self, encoding: ParakeetEncoding, language: str) -> bool:
        foreign = [
            share
            for other, share in self._ask_whole("careful", encoding).items()
            if other not in self._settings.languages and not related(other, language)
        ]
        return sum(foreign) >= _FOREIGN_SHARE

    def _weighed(self, shares: Mapping[str, float], text: str) -> dict[str, float]:
        """The shares of the model's own languages, by the sound and the text. With neither, English leads."""
        # Text language ID is overconfident about a word or two, such as a name.
        trust = min(len(text.split()) / _FEWEST_WORDS, 1)
        scores = {
            language: (shares.get(language, 0) + _LEAST_SHARE * (2 if language == "en" else 1))
            * by_text**trust
            for language, by_text in language_shares(text, self._settings.languages).items()
        }
        return _normalised(scores)

    def _runs(self, emissions: Sequence[Emission]) -> Iterator[tuple[bool, list[Emission]]]:
        """Stretches of whole phrases, each with whether it is doubtful and long enough to ask about."""
        phrases = _phrases(emissions, self._settings.pieces)
        for doubtful, group in groupby(phrases, key=lambda phrase: confidence(phrase) < _DOUBTFUL):
            run = [item for phrase in group for item in phrase]
            yield doubtful and run[-1].frame - run[0].frame >= _SHORTEST_PASSAGE_FRAMES, run


def _normalised(scores: Mapping[str, float]) -> dict[str, float]:
    total = sum(scores.values())
    return {language: score / total for language, score in scores.items()}


def _folded(shares: Mapping[str, float]) -> dict[str, float]:
    folded: defaultdict[str, float] = defaultdict(float)
    for language, share in shares.items():
        folded[_COUNTS_AS.get(language, language)] += share
    return dict(folded)


def _text_shares(text: str, among: list[str]) -> dict[str, float]:
    aliases = [alias for alias, language in _COUNTS_AS.items() if language in among]
    return _folded(language_shares(text, among + aliases))


def _agree(heard: Mapping[str, float], read: Mapping[str, float], language: str) -> bool:
    """Whether both the sound and the text point to this language or its neighbours."""
    family = {language, *neighbours(language)}
    by_sound, by_text = (sum(shares.get(member, 0) for member in family) for shares in (heard, read))
    needed = _LEAST_HEARD_SHARE if likeliest(heard) in family else _HEARD_SHARE
    return by_sound >= needed and by_text >= _FAMILY_TEXT_SHARE


def _against_neighbours(
    written: str, heard: Mapping[str, float], read: Mapping[str, float]
) -> dict[str, float]:
    """Text in the model's own language speaks for its neighbours too, so the sound counts for more."""
    return _normalised(
        {
            language: (heard.get(language, 0) + _LEAST_SHARE)
            * (share if language == written else share + _RESPELLED * read[written])
            for language, share in read.items()
        }
    )


def _phrases(emissions: Sequence[Emission], pieces: Sequence[str]) -> list[list[Emission]]:
    """Split before each word that follows a pause or the end of a sentence."""

    def is_cut(before: Emission, item: Emission) -> bool:
        paused = item.frame - before.frame - before.duration >= _PAUSE_FRAMES
        return pieces[item.token].startswith(" ") and (paused or ends_sentence(pieces[before.token]))

    return cut_after(list(emissions), starmap(is_cut, pairwise(emissions)))


def _part(encoding: ParakeetEncoding, run: list[Emission]) -> ParakeetEncoding:
    first, last = max(run[0].frame - _MARGIN_FRAMES, 0), run[-1].frame + _MARGIN_FRAMES
    span = Span(first * FRAME_MS, min(last * FRAME_MS, encoding.clip.duration_ms))
    samples = encoding.clip.samples[span.start_ms * SAMPLES_PER_MS : span.end_ms * SAMPLES_PER_MS]
    return ParakeetEncoding(Clip(samples, (span,)), encoding.frames[first:last], lambda: run)
