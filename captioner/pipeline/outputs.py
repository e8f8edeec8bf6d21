"""A job's outputs: checked before the long work, and written after it."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from captioner import registry
from captioner.core.captions import Captions
from captioner.core.errors import CaptionerError, OptionError, OutputError
from captioner.core.job import BURN, MUX, Options, Output, Place, place_name
from captioner.core.progress import Progress
from captioner.core.scratch import is_temporary
from captioner.formats import traits
from captioner.pipeline import atomic, from_words, links, replacing

_log = logging.getLogger(__name__)


def render(captions: Captions, format: str) -> str:
    """The text of a file in that format, which is named by its extension: "srt", "vtt", "ass"..."""
    text: str = registry.load("writers", format)(captions)
    return text


def known_formats(names: Iterable[str]) -> tuple[str, ...]:
    formats = tuple(dict.fromkeys(name.lower().lstrip(".") for name in names))
    for name in formats:
        registry.load("writers", name)
    return formats


def format_of(output: Output) -> str:
    if output.format is not None:
        return output.format.lower()
    place = output.place
    extension = place.suffix[1:].lower() if isinstance(place, Path) else ""
    if extension not in registry.names("writers"):
        raise OptionError(
            f"Cannot tell the format of {place_name(place)}. Use --format, or one of these extensions: "
            f"{', '.join(registry.names('writers'))}. End a folder's name with a slash."
        )
    return extension


def is_video(output: Output) -> bool:
    return output.format in (MUX, BURN)


def named_for(outputs: Sequence[Output], language: str) -> list[Output]:
    return [
        replace(output, target=path.with_suffix(f".{language}{path.suffix}"), language_suffix=False)
        if output.language_suffix and isinstance(path := output.place, Path)
        else output
        for output in outputs
    ]


def identity(place: Place) -> object:
    """Equal for two names of one file, whether by links or by letter case."""
    with suppress(OSError, AttributeError):
        status = place.stat() if isinstance(place, Path) else os.fstat(place.fileno())
        if status.st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(place)) if isinstance(place, Path) else place


def check_outputs(outputs: Sequence[Output], inputs: Iterable[Place]) -> None:
    protected, taken = set(map(identity, inputs)), set()
    for output in outputs:
        place, file = output.place, identity(output.place)
        if not is_video(output):
            registry.load("writers", format_of(output))
        elif atomic.is_stream(place):
            raise OptionError(f"--{output.format} needs a file name, since a video cannot go down a pipe.")
        if file in taken:
            raise OutputError(f"Two outputs would be written to {place_name(place)}.")
        taken.add(file)
        if isinstance(place, Path):
            if file in protected and os.path.isfile(place):  # noqa: PTH113 (never raises)
                raise OutputError(f"{place} is an input, so it is not replaced. Name another file with -o.")
            atomic.check_writable(place, replace=output.replace or output.overwrite)


def check_existing(outputs: Sequence[Output]) -> None:
    """Refuse to replace a file of another kind. A video is checked later, against its recording."""
    for output in outputs:
        if not is_video(output) and not atomic.is_stream(output.place):
            replacing.check(output, format_of(output))


def rehearse(captions: Captions, outputs: Sequence[Output]) -> None:
    """Let each writer object to the options, such as a frame rate that it needs and lacks."""
    for output in outputs:
        if not is_video(output):
            render(captions, format_of(output))


def write_outputs(
    captions: Captions, outputs: Sequence[Output], options: Options, media: Path | None, progress: Progress
) -> None:
    """One output's failure does not cost the others."""
    failures: list[CaptionerError] = []
    for output in sorted(outputs, key=_turn):
        try:
            if is_video(output) and media is not None:
                from captioner.pipeline.video import write_video

                write_video(media, captions, output, options, progress)
            else:
                fitted = _fitted(captions, format_of(output), options)
                text = render(_linked(fitted, output, options, media), format_of(output))
                _write(output, text.encode("utf-8"))
        except CaptionerError as error:
            failures.append(error)
    for failure in failures[1:]:
        _log.warning("%s", failure)
    if failures:
        raise failures[0]


def _write(output: Output, content: bytes) -> None:
    if atomic.is_stream(output.place):
        atomic.write(output.place, content)
    else:
        with replacing.staged(output, format_of(output)) as draft:
            draft.write_bytes(content)


def _turn(output: Output) -> tuple[bool, bool, bool]:
    """The word file can remake the rest, so it is first. Pipes, whose readers may leave, are last."""
    return atomic.is_stream(output.place), is_video(output), format_of(output) != "json"


def _fitted(captions: Captions, format: str, options: Options) -> Captions:
    """The cues again, for a format whose lines are shorter than the preset's."""
    most = traits.MAX_CHARS.get(format)
    if most is None:
        return captions
    overrides = {**options.overrides, "layout.max_chars": min(most, captions.preset.layout.max_chars)}
    return from_words.make_captions(captions.transcript, replace(options, overrides=overrides))


def _linked(captions: Captions, output: Output, options: Options, media: Path | None) -> Captions:
    if media is None:
        return captions
    place, needs_media = output.place, format_of(output) in traits.NEEDS_MEDIA
    folder = place.parent if isinstance(place, Path) and not atomic.is_stream(place) else Path()
    if not atomic.is_stream(media) and not is_temporary(media):  # The copy of a pipe goes with the job.
        captions = replace(captions, media_path=links.relative_link(media, folder))
        if needs_media:
            links.tell_of_folders(media, folder)
    if not needs_media:
        return captions
    from captioner.media.audio import open_audio
    from captioner.media.waveform import waveform

    with open_audio(media, track=options.audio_track, language=from_words.language_of(options)) as audio:
        return replace(captions, waveform=waveform(audio))
