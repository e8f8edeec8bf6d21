"""Readies a model for offline use, and checks that it works."""

from captioner.core.context import JobContext
from captioner.core.cores import usable_cores
from captioner.core.options import ModelOptions
from captioner.core.roles import SpeakerModels
from captioner.models import catalogue, check, devices, naming, verdicts
from captioner.models.cache import ModelCache
from captioner.models.catalogue import Model
from captioner.models.job_models import JobModels, present
from captioner.models.roles import AssignedRoles, assign_roles, check_options


def download(name: str, options: ModelOptions, job: JobContext) -> None:
    """Fetch, convert and load a recogniser or an aligner, with the small models that its jobs may need."""
    if speakers := _open_speakers(name, options, job):
        verdicts.load_if_sound(speakers[0], "cpu", lambda: speakers[1])
        return
    roles, model, is_aligner = _open(name, options, job)
    needed = [model, catalogue.SPEECH_SCREENER]
    if not is_aligner and model.family.aligner is None:
        needed += [catalogue.BY_NAME[name] for name in model.family.language_id_helpers.values()]
        needed.append(catalogue.DEFAULT_ALIGNERS["whisper"])  # The only one for most languages.
        if roles.language_id(required=False) is None:
            needed.append(catalogue.LANGUAGE_ID)
    elif model == catalogue.DEFAULT_RECOGNIZER and not is_aligner:
        needed.append(catalogue.LYRICS_RECOGNIZER)
    elif model.source.folder and not is_aligner:
        needed = [model]  # It screens for itself.
    if is_aligner and model.family.loader != "plugin":
        # So that `auto` can tell its kind without the hub.
        roles.models.resolve(model.source.location, "aligner")
    for each in needed:
        devices.retry_downloads(each)
    for each in needed:
        roles.models.required(each)


def verify(name: str, options: ModelOptions, job: JobContext) -> str:
    """How well the model did on the check clip. Raises ModelError if it failed. `auto` goes by the result."""
    if speakers := _open_speakers(name, options, job):
        return verdicts.check_and_remember(speakers[0], "cpu", speakers[1])
    roles, model, is_aligner = _open(name, options, job)
    if not is_aligner:
        return check.check_recognizer(roles.recognizer)
    aligner = present(roles.models.required(model).aligner)
    return verdicts.check_and_remember(model, options.device.lower(), aligner)


def _open_speakers(name: str, options: ModelOptions, job: JobContext) -> tuple[Model, SpeakerModels] | None:
    """None if the name is another model's."""
    if (known := catalogue.find(name)) is None or known.family != catalogue.SPEAKERS:
        return None
    model = naming.for_speakers(options.speaker_model)
    models = JobModels(ModelCache(options.threads or usable_cores()), job, options.device)
    return model, present(models.required(model).speakers)


def _open(name: str, options: ModelOptions, job: JobContext) -> tuple[AssignedRoles, Model, bool]:
    """Roles with that name as their recogniser, the model, and whether it is meant as an aligner."""
    names_aligner = name.lower() in naming.aligner_names()
    aligner, variant = (name, options.aligner_model) if names_aligner else ("auto", None)
    check_options(ModelOptions(None, aligner, variant, options.device, options.threads))
    known = [
        *naming.recognizer_names(),
        *naming.aligner_names(),
        *naming.aligner_model_names("qwen3"),
        "speakers",
    ]
    naming.check_name(name, known, "model")
    cache = ModelCache(options.threads or usable_cores())
    roles = assign_roles(ModelOptions(name, device=options.device), cache, job)
    model = naming.for_aligner(name.lower(), variant) if names_aligner else roles.models.resolve(name, None)
    return roles, model, names_aligner or not model.family.recognizes
