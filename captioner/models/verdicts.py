"""What earlier runs found out about a model that a job can do without, so that none repeats a failure."""

from collections.abc import Callable
from typing import Any, TypeVar

from captioner.core.errors import DownloadError, DownloadRefusedError, ModelError
from captioner.models import catalogue, notes, store
from captioner.models.catalogue import Model
from captioner.models.check import CheckFailed, check_aligner, check_speakers

T = TypeVar("T")

_PASSED = "passed"
_FAILURE_LASTS_S = 24 * 3600  # Unlike a wrong answer, it may come from a full disk or a lack of memory.


def unless_refused(name: str, load: Callable[[], T]) -> T:
    """After a refusal, leave the hub alone for a day."""
    if (refusal := notes.recall(_refusal_key(name), within_s=_FAILURE_LASTS_S)) is not None:
        raise DownloadRefusedError(refusal)
    try:
        return load()
    except DownloadRefusedError as error:
        notes.remember(_refusal_key(name), str(error))
        raise


def load_if_sound(model: Model, device: str, load: Callable[[], T]) -> T:
    """The model, checked if it is new. One that is known to fail is not even loaded."""
    if (failure := notes.recall(_key("failed", model, device), within_s=_FAILURE_LASTS_S)) is not None:
        raise ModelError(failure)
    if (verdict := notes.recall(_key("checked", model, device))) not in (None, _PASSED):
        raise CheckFailed(verdict)
    try:
        loaded = load()
    except ModelError as error:
        if not isinstance(error, DownloadError):
            notes.remember(_key("failed", model, device), str(error))
        raise
    if notes.recall(_key("checked", model, device)) is None:  # Loading may have changed the files.
        check_and_remember(model, device, loaded)
    return loaded


def check_and_remember(model: Model, device: str, loaded: Any) -> str:
    key = _key("checked", model, device)
    try:
        result = check_speakers(loaded) if model.family == catalogue.SPEAKERS else check_aligner(loaded)
    except ModelError as error:
        notes.remember(key, str(error))
        raise
    notes.remember(key, _PASSED)
    return result


def forget_failures(model: Model, device: str) -> None:
    """For a model that has just loaded."""
    names = [each.name for each in catalogue.MODELS if each.source == model.source]
    for name in names or [model.source.location]:
        notes.remember(_refusal_key(name), None)
    if model.family.is_checked_first:
        notes.remember(_key("failed", model, device), None)


def _refusal_key(name: str) -> str:
    model = catalogue.find(name)
    return f"refused-{model.name}" if model else notes.key_for("refused", name.lower())


def _key(kind: str, model: Model, device: str) -> str:
    """A note holds only while the model's files stay as they are."""
    folder = model.source.folder
    folders = [folder] if folder else [build.path for build in store.builds(model.source)]
    stamps = sorted(stamp for each in folders for stamp in store.file_stamps(each))
    return notes.key_for(kind, (model.source.location, model.precision, stamps, device))
