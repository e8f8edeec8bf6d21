"""--mux and --burn: a copy of the video with the captions in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from captioner import registry
from captioner.core.captions import Captions, Cue
from captioner.core.context import get_logger
from captioner.core.errors import OptionError
from captioner.core.job import MUX, Output
from captioner.core.progress import Progress
from captioner.core.types import MediaInfo
from captioner.core.wording import list_some
from captioner.cues.frames import FrameGrid
from captioner.formats import ass
from captioner.formats.timeline import name_cue
from captioner.media import burn, mux
from captioner.media.backdrop import open_backdrop
from captioner.media.containers import find_container
from captioner.media.location import location_tags
from captioner.media.source import MediaFile, local_file, open_container
from captioner.output import replacing, written
from captioner.text.languages import UNDETERMINED

_log = get_logger(__name__)


def check_video(source: MediaFile, output: Output) -> None:
    replacing.check(output, str(output.format), written.fingerprint(source.path))
    (mux.check_mux if output.format == MUX else burn.check_burn)(source, _container(output))
    if output.background is not None:
        if output.format == MUX:
            raise OptionError("--background goes with --burn, since --mux leaves the picture as it is.")
        _background_frame(source, Path(output.background))


def write_video(
    source: Path, captions: Captions, output: Output, progress: Progress, *, is_styled: bool
) -> None:
    # A player's clock starts at zero.
    captions, *others = (
        replace(each, cues=_within_recording(each), start_timecode=None)
        for each in (captions, *(captions.others if output.format == MUX else ()))
    )
    background = None if output.background is None else Path(output.background)
    if background:
        with local_file(source) as file:
            frame = _background_frame(file, background)
        media_info = replace(captions.transcript.media, width=frame.width, height=frame.height, fps=frame.fps)
        captions = replace(captions, transcript=replace(captions.transcript, media=media_info))
    container, language = _container(output), captions.transcript.language
    styled = captions.karaoke or is_styled
    format = mux.subtitle_format(container, styled) if output.format == MUX else "ass"
    if captions.karaoke and output.format == MUX and find_container(container).is_mp4:
        _log.warning(
            "Subtitles in %s cannot light words. For karaoke, mux to .mkv or use --burn.", output.path
        )
    if output.format == MUX and language == UNDETERMINED and captions.cues:
        _log.info("The subtitle track has no language. Give one with --language.")
    if output.format != MUX:
        _warn_of_cues_between_frames(captions)
    (text, *tracks), fonts = _render([captions, *others], format)
    with local_file(source) as file, open_container(file) as media:
        origin, tags = written.fingerprint(file.path), [media.metadata, *(s.metadata for s in media.streams)]
    if output.format == MUX and any(map(location_tags, tags)):
        _log.info("The recording's tags say where it was made. --mux copies them, and --burn does not.")
    replacing.check(output, str(output.format), origin)  # Spares the encoding if a file has appeared.
    with replacing.staged(output, str(output.format), origin) as temporary:
        if output.format == MUX:
            more = [(each.transcript.language, track) for each, track in zip(others, tracks, strict=True)]
            mux.mux(
                source,
                temporary,
                text,
                container=container,
                language=language,
                fonts=fonts,
                others=more,
                progress=progress,
            )
        else:
            burn.burn(
                source,
                temporary,
                text,
                container=container,
                fonts=fonts,
                background=background,
                progress=progress,
            )


def _background_frame(source: MediaFile, background: Path) -> MediaInfo:
    with open_backdrop(source, background) as backdrop:
        assert backdrop
        return backdrop.frame


def _render(tracks: Sequence[Captions], format: str) -> tuple[list[str], dict[str, bytes]]:
    """Each track's text, and the font files that they need."""
    if format != "ass":
        return [registry.load("writers", format)(each.as_shown()) for each in tracks], {}
    texts, fonts = [], dict[str, bytes]()
    for number, each in enumerate(tracks):
        text, own = ass.write_for_video(each.as_shown())
        texts.append(text)
        fonts |= {
            (name if fonts.get(name, data) == data else f"{number}-{name}"): data
            for name, data in own.items()
        }
    return texts, fonts


def _within_recording(captions: Captions) -> tuple[Cue, ...]:
    """A later cue would make the video longer, with nothing to see or hear."""
    if not (end_ms := captions.transcript.media.duration_ms):
        return captions.cues
    return tuple(replace(c, end_ms=min(c.end_ms, end_ms)) for c in captions.cues if c.start_ms < end_ms)


def _warn_of_cues_between_frames(captions: Captions) -> None:
    grid = FrameGrid(burn.frame_rate(captions.transcript.media), gap=0)
    missed = [
        name_cue(number, cue)
        for number, cue in enumerate(captions.cues, 1)
        if cue.start_ms < cue.end_ms and grid.ceil(cue.start_ms) == grid.ceil(cue.end_ms)
    ]
    if missed:
        _log.warning("Too short to fall on any frame, and so not drawn: %s.", list_some(missed))


def _container(output: Output) -> str:
    return output.path.suffix[1:].lower()
