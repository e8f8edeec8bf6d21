"""Chooses the aligners for a language, and says which and why."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from captioner import registry
from captioner.backends import store
from captioner.backends.qwen3 import sources as qwen3
from captioner.backends.whisper.loading import PUBLISHED
from captioner.core.errors import CaptionerError, DownloadError, ModelError, OptionError
from captioner.core.options import ModelOptions
from captioner.core.progress import Progress
from captioner.core.protocols import Aligner, ModelRequest
from captioner.pipeline.check import CheckFailed, check_aligner, verdicts
from captioner.pipeline.loader import Loader, forget_refusal, unless_refused
from captioner.text.languages import language_name

log = logging.getLogger(__name__)

# What `auto` tries, best first. Knowing the languages here spares a download that could not help.
_AUTO: dict[str, Callable[[str], bool]] = {
    "qwen3": {"zh", "yue", "en", "fr", "de", "it", "ja", "ko", "pt", "ru", "es"}.__contains__,
    "ctc": {"en"}.__contains__,
    "whisper": lambda language: True,
}
_AFTER_WHISPER = ("qwen3", "whisper", "ctc")  # Its attention is as exact as ctc, and is there already.
_FOR_SINGING = ("whisper", "ctc")  # Attention follows held notes better. Qwen3 was trained on speech alone.


def aligner_for(model: str, progress: Progress) -> str:
    """The aligner that runs this variant, hub id or folder."""
    if model.lower() in PUBLISHED:
        return "whisper"
    if model.lower() in qwen3.ALIGNERS or model in qwen3.ALIGNER_IDS:
        return "qwen3"
    try:
        config = store.read_config(store.Source(model), progress)
    except DownloadError:
        raise
    except ModelError:
        return "qwen3"  # Only its exports come without a config.json. It says so if this is not one.
    # Whisper in CTranslate2's format states no type.
    kind = str(config.get("model_type") or ("whisper" if "suppress_ids" in config else "qwen3"))
    for prefix, name in (("qwen3", "qwen3"), ("wav2vec2", "ctc"), ("whisper", "whisper")):
        if kind.startswith(prefix):
            return name
    raise ModelError(f"{model} is a {kind} model, but the aligners run Qwen3, wav2vec2 and Whisper.")


class Aligners:
    def __init__(
        self,
        options: ModelOptions,
        request: ModelRequest,
        loader: Loader,
        whisper: Callable[[], str | None],
        has_attention: Callable[[], bool],
    ) -> None:
        """`whisper` names the Whisper model that is loaded for recognition, if there is one."""
        self._choice = options.aligner.lower() if isinstance(options.aligner, str) else options.aligner
        known = ["auto", *registry.names("aligners")]
        if isinstance(self._choice, str) and self._choice not in known:
            raise OptionError(f"Unknown aligner '{options.aligner}'. Choose from: {', '.join(known)}.")
        self._model = options.aligner_model
        if self._model is not None and self._choice in ("auto", *_AUTO):
            _check_model_name(self._model, str(self._choice))
        self._request = request
        self._loader = loader
        self._whisper = whisper
        self._has_attention = has_attention

    @property
    def is_auto(self) -> bool:
        """Whether the user left the timing wholly to us, so that a recogniser's own times will do."""
        return self._choice == "auto" and self._model is None

    def named(self) -> Aligner | None:
        """The aligner that the user asked for, if any."""
        if not isinstance(self._choice, str):
            return self._choice
        return None if self._choice == "auto" else self.load(self._choice)

    def in_turn(self, language: str, *, singing: bool = False, recognized: bool = True) -> Iterator[Aligner]:
        """The aligners to try. Each is loaded only when the one before it has been passed over."""
        spoken, reasons = language_name(language), []
        if named := self.named():
            if named.covers(language):
                if self._choice == "qwen3" and not _AUTO["qwen3"](language):
                    self._say(logging.INFO, f"qwen3 was not trained on {spoken}, so check its times.")
                yield named
                return
            reasons.append(f"{named.name} does not know {spoken}")
        try:
            favoured = self._favoured()
        except CaptionerError as error:
            favoured = None
            reasons.append(f"{self._model} is unavailable ({_briefly(error)})")
        if singing and favoured == "qwen3":
            reasons.append("qwen3 is not for singing")
        first = True
        order = _AFTER_WHISPER if recognized and self._has_attention() else tuple(_AUTO)
        for name in sorted(_FOR_SINGING if singing else order, key=lambda name: name != favoured):
            # A model of the user's own is trusted to know the user's language, but Qwen3's are known.
            if not (_AUTO[name](language) or name == favoured != "qwen3"):
                reasons.append(f"{name} is not for {spoken}")
                continue
            try:
                aligner = self._load_for_auto(name)
            except CaptionerError as error:
                failed = isinstance(error, CheckFailed)
                reasons.append(_briefly(error) if failed else f"{name} is unavailable ({_briefly(error)})")
                continue
            if first:
                best = self._model if favoured else f"the best for {'singing' if singing else spoken}"
                level = logging.WARNING if self._model is not None and name != favoured else logging.INFO
                self._say(level, f"Timing words with {name}: {'; '.join(reasons) or best}.")
            first = False
            yield aligner
        if first:
            raise ModelError(f"No aligner can time the words: {'; '.join(reasons)}.")

    def load(self, name: str) -> Aligner:
        """Whatever earlier runs made of it. Success clears a remembered refusal."""
        request = self._request_for(name)

        def load() -> Aligner:
            aligner: Aligner = registry.load("aligners", name)(request)
            forget_refusal(_key(name, request.model))
            if name == "qwen3":
                verdicts.forget_failure(request)
            return aligner

        return self._loader.once(("aligner", name, request.model), load)

    def verify(self, name: str) -> str:
        """Check it now, whatever is remembered. `auto` goes by the result from then on."""
        if name == "qwen3":
            return verdicts.check_and_remember(self._request_for(name), self.load(name))
        return check_aligner(self.load(name))

    def _load_for_auto(self, name: str) -> Aligner:
        request = self._request_for(name)
        load: Callable[[], Aligner] = partial(self.load, name)
        if name == "qwen3":
            load = partial(verdicts.load_if_sound, request, load)
        unless_known_bad = partial(unless_refused, _key(name, request.model), load)
        return self._loader.once(("auto", name, request.model), unless_known_bad)

    def _favoured(self) -> str | None:
        """With `auto`, the aligner that --aligner-model is for."""
        if self._choice != "auto" or self._model is None:
            return None
        identify = partial(aligner_for, self._model, self._request.progress)
        return self._loader.once("favoured", partial(unless_refused, _key("model", self._model), identify))

    def _request_for(self, name: str) -> ModelRequest:
        try:
            model = self._model if name in (self._choice, self._favoured()) else None
        except CaptionerError:  # in_turn has said so.
            model = None
        return replace(self._request, model=model or (self._whisper() if name == "whisper" else None))

    def _say(self, level: int, message: str) -> None:
        self._loader.once(("said", message), partial(log.log, level, "%s", message))


def forget_model_refusal(model: str) -> None:
    forget_refusal(_key("model", model))


def _check_model_name(model: str, aligner: str) -> None:
    names = {"auto": [*qwen3.ALIGNERS, *PUBLISHED], "qwen3": [*qwen3.ALIGNERS], "whisper": [*PUBLISHED]}
    known = names.get(aligner, [])
    is_hub_id = model.count("/") == 1 and not model.startswith((".", "/", "~")) and not model.endswith("/")
    if model.lower() not in known and store.Source(model).folder is None and not is_hub_id:
        choices = f"a folder, a hub id or one of: {', '.join(known)}" if known else "a folder or a hub id"
        raise OptionError(f"Unknown --aligner-model '{model}' for --aligner {aligner}. Give {choices}.")


def _key(name: str, model: str | None) -> str:
    """A file name for a note. The default model's is plain."""
    if model is None or (name, model.lower()) == ("qwen3", "4bit"):
        return name
    return f"{name}-{hashlib.sha256(model.lower().encode(errors='replace')).hexdigest()[:12]}"


def _briefly(error: CaptionerError) -> str:
    return " ".join(str(error).partition(". ")[0].split()).rstrip(".")
