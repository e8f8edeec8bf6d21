"""A job's captions in each language that it asks for."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from captioner import registry
from captioner.config.options import glossary, language_of, preset_for
from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext, get_logger
from captioner.core.errors import OptionError
from captioner.core.job import ORIGINAL, Options
from captioner.core.options import ModelOptions
from captioner.core.protocols import ModelRequest, PreparedTranslator, Translator
from captioner.formats.paths import without_folders
from captioner.pipeline.captions import make_captions
from captioner.text.languages import base_language, language_name
from captioner.translation import bilingual
from captioner.translation.asking import CheckedTranslator
from captioner.translation.journal import Journal
from captioner.translation.stage import SentenceTranslator, Translated, complete, recall

log = get_logger(__name__)

Listen = Callable[[], SentenceTranslator]
"""Gives a model that translates the job's recording into English."""


class TextTranslator:
    """The one that the user named. It is made when first needed, and a Captioner's jobs share it."""

    def __init__(self, models: ModelOptions) -> None:
        self._models, self.model, self._lock = models, models.translator_model, threading.Lock()
        self._made: Translator | None = None

    @property
    def identity(self) -> object:
        named = self._models.translator
        return named if isinstance(named, str | None) else named.name, self._models.translator_model

    def get(self, job: JobContext) -> Translator | None:
        with self._lock:
            self._made = self._made or self._make(job)
            return self._made

    def prepare(self, job: JobContext) -> None:
        if isinstance(translator := self.get(job), PreparedTranslator):
            translator.prepare()

    def _make(self, job: JobContext) -> Translator | None:
        named, model = self._models.translator, self._models.translator_model
        if not isinstance(named, str):
            return named
        if named.lower() in registry.names("translators"):
            request = ModelRequest(model, self._models.device, self._models.threads or 1)
            made: Translator = registry.load("translators", named)(request)
            return made
        if ":" not in named and "/" not in named:
            known = "".join(f", or {name}" for name in registry.names("translators"))
            raise OptionError(f"Unknown translator. Give an address such as http://localhost:11434{known}.")
        from captioner.translation.chat import ChatTranslator

        return ChatTranslator(named, model)


@dataclass(frozen=True, slots=True)
class Translating:
    """One job's translations."""

    targets: Sequence[str]
    options: Options
    job: JobContext
    text: TextTranslator
    journal: Path | None

    def check_before_listening(self) -> None:
        """Refuse now what could not be done once the recording is transcribed."""
        spoken = language_of(self.options)
        for target in self.targets:
            if self.text.get(self.job) is None and not _is_same(target, spoken) and not _is_english(target):
                raise _needs_translator(target)
        self.text.prepare(self.job)

    def listens(self, transcript: Transcript) -> bool:
        """Whether it will translate from the sound, given any."""
        english = (recall(transcript, target) for target in self.targets if _is_english(target))
        is_due = any(known.missing or _is_superseded(known, self.text.model) for known in english)
        return is_due and self.text.get(self.job) is None

    @contextmanager
    def captions(self, original: Captions, listen: Listen | None) -> Iterator[Captions]:
        """In the first language, with the rest as its `others`. The block is to save them.

        Until it has, and for as long as a sentence is left to try again, the journal stays.
        """
        yield (captions := self._captions(original, listen))
        if self.journal and self.targets and all(f.kind != "untranslated" for f in captions.findings):
            self.journal.unlink(missing_ok=True)

    def _captions(self, original: Captions, listen: Listen | None) -> Captions:
        transcript, made = original.transcript, dict[str, Captions]()
        records = {saved.language: saved for saved in transcript.translations}
        for language in dict.fromkeys([*self.targets, *records]):
            if language not in records and _needs_nothing(transcript, language):
                continue
            is_asked = language in self.targets
            translated = (
                self._translate(transcript, language, listen) if is_asked else recall(transcript, language)
            )
            options = replace(self.options, language=language)
            laid_out = translated.lay_out(transcript, preset_for(options))
            records[language] = translated.record(laid_out)
            if is_asked and self.options.bilingual:
                made[language] = self._stacked(original, translated, options)
            elif is_asked:
                made[language] = make_captions(laid_out, options)
        transcript = replace(transcript, translations=tuple(records.values()))
        original = _with(original, transcript=transcript)
        asked: dict[str, Captions] = {}
        for target in self.targets or (ORIGINAL,):
            if target in made:
                asked[target] = _with(made[target], original=original)
            else:
                captions = self._same(original, target)
                asked.setdefault(captions.transcript.language, captions)
        first, *others = asked.values()
        return _with(first, others=tuple(others))

    def _same(self, original: Captions, target: str) -> Captions:
        """A tag such as zh-Hant may still ask for another script."""
        spoken = original.transcript.language
        if target != ORIGINAL and len(self.targets) == 1:
            log.info("It is in %s already, so nothing is translated.", language_name(spoken))
        if target in (ORIGINAL, spoken):
            return original
        transcript = replace(original.transcript, language=target, translations=())
        return _with(make_captions(transcript, replace(self.options, language=target)), original=original)

    def _translate(self, transcript: Transcript, language: str, listen: Listen | None) -> Translated:
        known, text = recall(transcript, language), self.text.get(self.job)
        listen = listen if _is_english(language) else None
        if _is_superseded(known, text.name if text else listen and self.text.model):
            log.info("Translating again, in place of %s's %s.", known.translator, language_name(language))
            transcript = replace(transcript, translations=())
        elif not known.missing:
            return known
        elif text is None and listen is None:
            if 2 * len(known.missing) > len(known.sentences):
                raise _needs_translator(language)
            return known
        translator = self._translator(text, listen)
        settings = self.text.identity, translator.name, language, glossary(self.options)
        return complete(
            recall(transcript, language, keeps_stale=False),
            transcript.language,
            translator,
            partial(Journal, self.journal, settings),
            self.job.report,
        )

    def _translator(self, text: Translator | None, listen: Listen | None) -> SentenceTranslator:
        if text is None and listen is not None:
            return listen()
        assert text is not None
        return CheckedTranslator(text, glossary(self.options))

    def _stacked(self, original: Captions, translated: Translated, options: Options) -> Captions:
        """The original's cues, on half as many lines if they are ours, each under its translation."""
        transcript = original.transcript
        if not transcript.cues and (lines := original.preset.layout.max_lines // 2):
            original = make_captions(transcript, _overridden(self.options, {"layout.max_lines": lines}))
        cues = bilingual.numbered(original.cues)
        frame = replace(
            transcript, words=tuple(w for c in cues for w in c.words), cues=tuple(cues), cue_times="authored"
        )
        shown = replace(
            translated, sentences=bilingual.as_shown(translated.sentences, transcript.words, cues)
        )
        options = _overridden(options, {"layout.refit": False, "timing.retime": False, "speakers.label": ""})
        upper = make_captions(shown.lay_out(frame, preset_for(options)), options)
        stacked = bilingual.stack(upper.cues, original.cues, karaoke=original.karaoke)
        words = tuple(word for cue in stacked for word in cue.words)
        return replace(
            original,
            transcript=replace(upper.as_shown().transcript, words=words, cues=tuple(stacked)),
            cues=tuple(stacked),
            breaches=tuple(
                sorted({*original.breaches, *upper.breaches}, key=lambda b: (b.cue_number, b.message))
            ),
            edited=None,
            as_built=None,
        )


def _with(captions: Captions, **changes: object) -> Captions:
    """A change that does not put the cues out of date."""
    changed = replace(captions, **changes, as_built=None)  # type: ignore[arg-type]
    return replace(changed, as_built=captions.as_built and changed)


def _overridden(options: Options, overrides: dict[str, object]) -> Options:
    return replace(options, overrides={**options.overrides, **overrides})


def _is_superseded(known: Translated, translator: str | None) -> bool:
    """Whether the user has named another translator than the one that made it."""
    return bool(translator and known.translator and known.translator != without_folders(translator))


def _is_same(target: str, spoken: str | None) -> bool:
    return target == ORIGINAL or base_language(target) == base_language(spoken or "")


def _needs_nothing(transcript: Transcript, target: str) -> bool:
    """A recording in the target language may still have passages in another."""
    if target == ORIGINAL or not _is_same(target, transcript.language):
        return target == ORIGINAL
    return all(f.kind != "foreign" for f in transcript.findings) or not recall(transcript, target).missing


def _is_english(target: str) -> bool:
    return base_language(target) == "en"


def _needs_translator(target: str) -> OptionError:
    other = ", or name the recording with --media" if _is_english(target) else ""
    cause = "Whisper translates only speech" if other else "Whisper translates only into English"
    return OptionError(
        f"{cause}. For {language_name(target)}, name a chat endpoint with --translator, such as "
        f"http://localhost:11434 for Ollama{other}."
    )
