"""Gives every sentence of a transcript a translation, and makes a transcript of those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from captioner.core.captions import Transcript, TranslatedSentence, Translation
from captioner.core.context import get_logger
from captioner.core.errors import ModelError
from captioner.core.preset import Preset
from captioner.core.progress import Progress, Step
from captioner.core.timecode import format_clock
from captioner.core.types import Finding
from captioner.core.wording import list_some
from captioner.formats.paths import without_folders
from captioner.text.language_id import guess_language, language_probability
from captioner.text.languages import UNDETERMINED, base_language, language_name
from captioner.text.words import fold_letters
from captioner.translation.into_cues import put_into_cues
from captioner.translation.journal import Journal
from captioner.translation.over_speech import lay_over_speech
from captioner.translation.saved import with_saved
from captioner.translation.sentences import Outcome, Sentence, find_sentences

log = get_logger(__name__)

_QUOTED = 80
_UNLIKELY = 0.1


class SentenceTranslator(Protocol):
    """A text translator with its checks, or a model that listens."""

    @property
    def name(self) -> str: ...

    def translate(
        self, sentences: Sequence[Sentence], wanted: Sequence[int], languages: tuple[str, str]
    ) -> Iterator[Outcome]:
        """One outcome for each wanted sentence, as soon as it is settled, from the first language."""


@dataclass(frozen=True, slots=True)
class Translated:
    """A transcript's sentences in one language."""

    language: str
    translator: str
    sentences: Sequence[Sentence]

    @property
    def missing(self) -> list[int]:
        return [
            at for at, s in enumerate(self.sentences) if s.is_to_translate and (s.stale_source or not s.text)
        ]

    def lay_out(self, transcript: Transcript, preset: Preset) -> Transcript:
        """In the author's cues if there are any, and else over the speech."""
        cues = put_into_cues(self.sentences, transcript.cues, preset) if transcript.cues else []
        words = [word for cue in cues for word in cue.words]
        return replace(
            transcript,
            language=self.language,
            words=tuple(words or lay_over_speech(self.sentences, transcript.words, preset)),
            cues=tuple(cues),
            models={"translator": self.translator},
            findings=tuple(sorted([*transcript.findings, *self._findings()], key=lambda f: f.start_ms)),
            translations=(),
        )

    def record(self, laid_out: Transcript) -> Translation:
        rows = (
            TranslatedSentence(s.stale_source or s.source, s.text, s.start_ms, s.end_ms)
            for s in self.sentences
            if s.is_to_translate
        )
        return Translation(self.language, self.translator, tuple(rows), laid_out.words)

    def _findings(self) -> Iterator[Finding]:
        for sentence in (self.sentences[at] for at in self.missing):
            name, source = language_name(self.language), sentence.source
            problem = (
                f"Changed since it was translated into {name}"
                if sentence.text
                else f"Not translated into {name}, since {sentence.fault or 'no translator is named'}"
            )
            quoted = source if len(source) <= _QUOTED else source[:_QUOTED].rpartition(" ")[0] + " …"
            yield Finding("untranslated", sentence.start_ms, sentence.end_ms, f'{problem}: "{quoted}"')


def recall(transcript: Transcript, language: str, *, keeps_stale: bool = True) -> Translated:
    """With the translations that the transcript already holds."""
    sentences, translator = find_sentences(transcript), ""
    for saved in transcript.translations:
        if saved.language == language:
            sentences = with_saved(sentences, transcript.words, saved.sentences, keeps_stale=keeps_stale)
            translator = saved.translator
    if base_language(language) == base_language(transcript.language):
        passages = [finding for finding in transcript.findings if finding.kind == "foreign"]
        sentences = [
            replace(s, is_native=not (s.text or _is_foreign(s, passages, language))) for s in sentences
        ]
    return Translated(language, translator, sentences)


def _is_foreign(sentence: Sentence, passages: Sequence[Finding], language: str) -> bool:
    """Whether it was heard in another language than the rest, and is also written in one."""
    middle_ms = (sentence.start_ms + sentence.end_ms) // 2
    is_heard = any(passage.start_ms <= middle_ms <= passage.end_ms for passage in passages)
    return is_heard and language_probability(sentence.source, base_language(language)) < _UNLIKELY


def complete(
    known: Translated,
    source: str,
    translator: SentenceTranslator,
    journal_for: Callable[[Sequence[Sentence]], Journal],
    progress: Progress,
) -> Translated:
    """Translate what is missing."""
    sentences, journal = list(known.sentences), journal_for(known.sentences)
    if base_language(source) == base_language(known.language):
        source = guess_language(" ".join(sentences[n].source for n in known.missing)) or UNDETERMINED
    for number in known.missing:
        sentences[number] = replace(sentences[number], text=journal.find(number))
    wanted, name = replace(known, sentences=sentences).missing, language_name(known.language)
    if resumed := len(known.missing) - len(wanted):
        log.info(
            "Resuming the %s translation, with %d of %d sentences done.", name, resumed, len(known.missing)
        )
    label = f"Translating into {name}"
    progress(Step(label, 0, len(wanted), task="translate"))
    outcomes = translator.translate(tuple(sentences), wanted, (source, known.language))
    for done, (number, text, fault) in enumerate(outcomes, 1):
        sentences[number] = replace(sentences[number], text=text, fault=fault)
        if text:
            journal.add(number, text)
        progress(Step(label, done, len(wanted), task="translate"))
    result = Translated(known.language, without_folders(translator.name), sentences)
    same = [
        sentences[n]
        for n in known.missing
        if fold_letters(sentences[n].text) == fold_letters(sentences[n].source)
    ]
    _refuse_if_mostly_missing(result, source, len(same))
    if same:
        times = list_some([format_clock(sentence.start_ms) for sentence in same])
        log.info("The same in %s as in the original: the sentences at %s.", name, times)
    return result


def _refuse_if_mostly_missing(result: Translated, source: str, unchanged: int) -> None:
    """Such a file would bear one language's name and hold another."""
    missing, total = result.missing, sum(sentence.has_letters for sentence in result.sentences)
    if missing and 2 * (len(missing) + unchanged) > total:
        raise ModelError(
            f"{result.translator} could not translate {len(missing)} of {total} sentences from "
            f"{language_name(source)} into {language_name(result.language)}. With the first, "
            f"{result.sentences[missing[0]].fault}. Check --language, or choose another --translator-model."
        )
