"""Gets models for one job. Each loads once, and one that has failed is not tried again in that job."""

from collections.abc import Callable
from copy import copy
from typing import TypeVar

from captioner.core.context import JobContext, current_job, get_logger
from captioner.core.errors import DownloadError, ModelError, OptionError
from captioner.core.protocols import ModelRequest
from captioner.core.roles import SpeakerModels
from captioner.models import catalogue, devices, loaders, naming, verdicts
from captioner.models.cache import ModelCache
from captioner.models.catalogue import Kind, Model
from captioner.models.check import CheckFailed
from captioner.models.loaders import Loaded

log = get_logger(__name__)

T = TypeVar("T")


class JobModels:
    def __init__(self, cache: ModelCache, job: JobContext, device: str) -> None:
        self._cache, self._job = cache, job
        # A model outlives the job that loads it, and may keep its request.
        self._request = ModelRequest(
            None, device.lower(), cache.threads, lambda step: (current_job() or job).report(step)
        )

    def required(self, model: Model) -> Loaded:
        def load() -> Loaded:
            loaded = loaders.load(model, self._request)
            verdicts.forget_failures(model, self._request.device)
            return loaded

        return self._once(model, load)

    def wanted(self, model: Model) -> Loaded:
        """As `required`, but a hub that refused it lately is not asked again."""
        return self._once(("optional", model), lambda: self._unless_refused(model))

    def optional(self, model: Model) -> Loaded | None:
        """None if it cannot be downloaded."""
        try:
            return self.wanted(model)
        except DownloadError as error:
            log.debug("%s", error)
            return None

    def resolve(self, name: str, kind: Kind | None) -> Model:
        return self._once((name, kind), lambda: naming.resolve(name, kind, self._job.report))

    def speakers(self, model: Model, *, required: bool) -> SpeakerModels | None:
        """None, after a warning, only if they are not required and cannot be had."""
        if required or model.source.folder:
            try:
                return self._checked_speakers(model, self.required)
            except DownloadError as error:
                raise type(error)(f"{error} --speaker-model takes a folder with the models.") from error
        try:
            return self._checked_speakers(model, self._unless_refused)
        except ModelError as error:
            # Once for a whole batch, whose files share their failures.
            if self._job.load_failures.setdefault("told of speakers", told := copy(error)) is told:
                log.warning(
                    "Going on without finding speakers. %s. See --speaker-model, or pass --speakers off.",
                    briefly(error),
                )
            return None

    def checked_aligner(self, model: Model) -> Loaded | str:
        """The aligner, or why it is passed over."""

        def checked() -> Loaded:
            if model.family.is_checked_first:
                # Not remembered, since installing a package cures it.
                devices.check(self._request.device, needs_provider=True)
                verdicts.load_if_sound(
                    model, self._request.device, lambda: present(self._unless_refused(model).aligner)
                )
            return self._unless_refused(model)

        try:
            return self._once(("auto", model), checked)
        except CheckFailed as error:
            return briefly(error)
        except (ModelError, OptionError) as error:
            return f"{model.family.aligner} is unavailable ({briefly(error)})"

    def _checked_speakers(self, model: Model, load: Callable[[Model], Loaded]) -> SpeakerModels:
        def checked() -> SpeakerModels:
            return verdicts.load_if_sound(model, "cpu", lambda: present(load(model).speakers))

        return self._once(("checked", model), checked)

    def _once(self, key: object, load: Callable[[], T]) -> T:
        def unless_failed() -> T:
            # Copies, since a raised error holds its callers' frames, and so their encodings.
            if key in self._job.load_failures:
                raise copy(self._job.load_failures[key])
            try:
                return load()
            except (ModelError, OptionError) as error:
                self._job.load_failures[key] = copy(error)
                raise

        return self._cache.get(key, unless_failed)

    def _unless_refused(self, model: Model) -> Loaded:
        name = model.name if model in catalogue.MODELS else model.source.location
        return verdicts.unless_refused(name, lambda: self.required(model))


def present(role: T | None) -> T:
    assert role is not None, "The catalogue and the loader disagree about what a model can do."
    return role


def briefly(error: Exception) -> str:
    return " ".join(str(error).partition(". ")[0].split()).rstrip(".")
