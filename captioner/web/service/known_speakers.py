"""OpenAI's known speakers: each name comes with a short sample of its voice, as a data URL."""

from base64 import b64decode
from contextlib import suppress
from pathlib import Path

from captioner.core.errors import InputError
from captioner.core.job import Options
from captioner.media.source import UNNAMED, working_folder
from captioner.web.service.engine import Engine
from captioner.web.service.errors import Refusal
from captioner.web.service.fields import Fields
from captioner.web.service.job import RequestJob

_NAMES, _SAMPLES = "known_speaker_names", "known_speaker_references"
_MOST_SPEAKERS = 8


def read_samples(fields: Fields) -> list[tuple[str, bytes]]:
    names, urls = fields.getlist(_NAMES), fields.getlist(_SAMPLES)
    if len(names) != len(urls) or len(names) > _MOST_SPEAKERS or not all(map(str.strip, names)):
        raise Refusal(400, f"Give up to {_MOST_SPEAKERS} {_NAMES}, and one of {_SAMPLES} for each.", _NAMES)
    return [(name[:100], _decoded(url)) for name, url in zip(names, urls, strict=True)]


def _decoded(url: str) -> bytes:
    head, _, data = url.partition(",")
    with suppress(ValueError):
        if head.startswith("data:") and head.endswith(";base64") and (sound := b64decode(data)):
            return sound
    raise Refusal(400, f"{_SAMPLES} must be data URLs in base64. No address is opened.", _SAMPLES)


def save_voices(engine: Engine, samples: list[tuple[str, bytes]], voices: Path, job: RequestJob) -> None:
    for name, sound in samples:
        before = voices.stat().st_size if voices.exists() else 0
        with working_folder() as folder:
            (path := folder / "sample").write_bytes(sound)
            try:
                engine.caption(path, Options(speakers=1, speaker_names=[name], save_voices=voices), job)
            except InputError as error:
                raise Refusal(400, str(error).replace(UNNAMED, f"The sample of {name}"), _SAMPLES) from None
        if not voices.exists() or voices.stat().st_size == before:
            raise Refusal(400, f"The sample of {name} has too little speech. Give 3 to 10 s.", _SAMPLES)
