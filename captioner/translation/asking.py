"""Has a text translator do a few sentences at a time, and asks again for what it gets wrong."""

from collections.abc import Iterator, Sequence

from captioner.core.errors import ModelError
from captioner.core.protocols import TranslationRequest, Translator
from captioner.text.terms import TermFinder
from captioner.text.words import fold_letters
from captioner.translation.checks import NO_TEXT, TranslationChecker, agree, find_odd, is_shifted, tidy
from captioner.translation.sentences import Outcome, Sentence

# With its reply, a request then fits the 4,096 tokens that local servers allow by default.
_MOST_SENTENCES, _MOST_BYTES = 20, 1600
_BEFORE, _AFTER = 3, 2
_TRIES = 4
"""For a sentence on its own."""
_HOPELESS = 8
"""So many failures in a row end the job."""
_WHOLE_GLOSSARY = 30


class CheckedTranslator:
    def __init__(self, translator: Translator, glossary: Sequence[str]) -> None:
        """A glossary entry is a term, or "term=translation"."""
        self.name, self._translator, self._glossary = translator.name, translator, glossary

    def translate(
        self, sentences: Sequence[Sentence], wanted: Sequence[int], languages: tuple[str, str]
    ) -> Iterator[Outcome]:
        return _Asker(self._translator, sentences, languages, self._glossary).translate(wanted)


class _Asker:
    def __init__(
        self,
        translator: Translator,
        sentences: Sequence[Sentence],
        languages: tuple[str, str],
        glossary: Sequence[str],
    ) -> None:
        self._translator, self._sentences, self._languages = translator, sentences, languages
        self._glossary, self._checker = glossary, TranslationChecker(*languages, glossary)
        self._terms = TermFinder((entry.partition("=")[0] for entry in glossary), languages[0])
        self._texts = {number: each.text for number, each in enumerate(sentences) if each.text}

    def translate(self, wanted: Sequence[int]) -> Iterator[Outcome]:
        failures, has_worked = 0, False
        for batch in self._batches(wanted):
            for outcome in self._settle(batch):
                if outcome.text:
                    self._texts[outcome.number] = outcome.text
                    if fold_letters(outcome.text) != fold_letters(self._sentences[outcome.number].source):
                        failures, has_worked = 0, True
                elif outcome.fault == NO_TEXT or not has_worked:  # A whole song may come back unchanged.
                    failures += 1
                if failures == _HOPELESS:
                    raise ModelError(
                        f"The translator has failed on {failures} sentences in a row. With the last, "
                        f"{outcome.fault}. Run again to resume, or choose another --translator-model."
                    )
                yield outcome

    def _batches(self, wanted: Sequence[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        size = 0
        for number in wanted:
            length = len(self._sentences[number].source.encode())
            is_full = len(batch) == _MOST_SENTENCES or size + length > _MOST_BYTES
            if batch and (is_full or number > batch[-1] + _BEFORE):
                yield batch
                batch, size = [], 0
            batch.append(number)
            size += length
        if batch:
            yield batch

    def _settle(self, batch: Sequence[int]) -> Iterator[Outcome]:
        """A reply with a gap may be shifted anywhere, so none of it is used, and each half is asked for."""
        if len(batch) == 1:
            yield self._alone(batch[0])
            return
        sources, texts = [self._sentences[number].source for number in batch], self._ask(batch, 0)
        faulty = [at for at, text in enumerate(texts) if self._checker.find_fault(sources[at], text)]
        odd = sorted(find_odd(sources, texts).difference(faulty))
        is_sound = (
            all(texts) and len(faulty + odd) <= max(len(batch) // 3, 1) and not is_shifted(sources, texts)
        )
        # An odd length may be a free translation, or the end of a shift. A second opinion tells which.
        second = {at: self._alone(batch[at]) for at in odd if is_sound}
        if is_sound and all(agree(texts[at], outcome.text) for at, outcome in second.items()):
            yield from (
                second.get(at) or Outcome(n, texts[at]) for at, n in enumerate(batch) if at not in faulty
            )
            yield from (self._alone(batch[at]) for at in faulty)
        else:
            yield from self._settle(batch[: len(batch) // 2])
            yield from self._settle(batch[len(batch) // 2 :])

    def _alone(self, number: int) -> Outcome:
        source, fault = self._sentences[number].source, ""
        for attempt in range(_TRIES):
            (text,) = self._ask([number], attempt)
            fault = self._checker.find_fault(source, text) or ""
            # While it sees the neighbours, a model may still translate one of them too.
            if not fault and (attempt or not find_odd([source], [text])):
                return Outcome(number, text)
        return Outcome(number, "", fault)

    def _ask(self, batch: Sequence[int], attempt: int) -> list[str]:
        sentences = self._sentences
        own = [sentences[number] for number in batch]
        earlier = range(max(batch[0] - _BEFORE, 0), batch[0]) if not attempt else ()
        later = sentences[batch[-1] + 1 : batch[-1] + 1 + _AFTER] if not attempt else ()
        request = TranslationRequest(
            tuple(each.source for each in own),
            *self._languages,
            before=tuple((sentences[number].source, self._texts.get(number, "")) for number in earlier),
            after=tuple(each.source for each in later),
            speakers=tuple(each.speaker for each in own),
            glossary=self._glossary_for(own),
            attempt=attempt,
        )
        texts = list(self._translator.translate(request))
        if len(texts) != len(own):
            return [""] * len(own)
        return [tidy(text, each.source) for text, each in zip(texts, own, strict=True)]

    def _glossary_for(self, sentences: Sequence[Sentence]) -> tuple[tuple[str, str], ...]:
        """All of a short one, since a term may be inflected. Of a long one, the terms that are there."""
        pairs = [(term.strip(), to.strip()) for term, _, to in (e.partition("=") for e in self._glossary)]
        if len(pairs) > _WHOLE_GLOSSARY:
            text = " ".join(sentence.source for sentence in sentences)
            used = {term.strip() for found in self._terms.find(text) for term in found.terms}
            pairs = [pair for pair in pairs if pair[0] in used]
        return tuple((term, to or term) for term, to in pairs if term)
