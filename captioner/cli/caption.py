"""captioner INPUT...: the main job."""

from __future__ import annotations

import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from captioner.cli import options
from captioner.cli.console import console
from captioner.cli.options import PATH, flag
from captioner.cli.places import named_outputs, names_a_folder, source_named, target_named

if TYPE_CHECKING:
    from captioner.core.job import Options, Output, Place

_NO_HIGHLIGHT = frozenset({"srt", "txt", "scc", "itt", "ttml", "fcpxml", "stl", "ebuttd", "md"})


overwrite = flag("Output", "--overwrite", is_flag=True, help="Replace existing files, and keep no copy.")


def _complete_input(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    # Shells offer either words or files, so a command is offered only where no file matches.
    commands = [name for name in options.COMMANDS if typed and name.startswith(typed)]
    if commands and not ctx.params.get("inputs") and not any(Path().glob(f"{typed}*")):
        return [CompletionItem(name, help=options.COMMANDS[name]) for name in commands]
    return [CompletionItem(typed, type="file")]


@click.command()
@click.argument(
    "inputs",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=PATH,
    callback=options.expand_wildcards,
    shell_complete=_complete_input,
)
@flag(
    "Output",
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    help="A file, a folder, or - for a pipe. May repeat. Default: beside the input.",
)
@flag(
    "Output",
    "-f",
    "--format",
    "formats",
    metavar="NAME",
    multiple=True,
    shell_complete=options.completing("writers"),
    help="Where no extension says: srt, vtt, ass, json, lrc, txt, md, ttml, ebuttd, stl, itt, fcpxml, scc, "
    "textgrid or html (a review page). May repeat.",
)
@flag("Output", "-k", "--karaoke", is_flag=True, help="Light each word as it is spoken (ass, vtt, lrc).")
@flag("Output", "--mux", type=PATH, metavar="VIDEO", help="Copy the video, with a subtitle track added.")
@flag("Output", "--burn", type=PATH, metavar="VIDEO", help="Draw the captions into the picture.")
@flag("Output", "--background", type=PATH, metavar="FILE", help="A picture or video to --burn a song over.")
@flag("Output", "--media", type=PATH, metavar="VIDEO", help="The recording of a word or subtitle INPUT.")
@flag("Output", "--start-timecode", metavar="TIME", help="Add this, such as 01:00:00:00, or auto.")
@flag("Output", "--no-playable-copy", is_flag=True, help="Never put a copy of the recording beside a page.")
@overwrite
@options.words
@options.speakers
@options.translation
@options.presets
@options.limits
@options.fps
@options.styles
@options.models
@flag("Folders", "--language-suffix", is_flag=True, help="Write film.en.srt, as Plex and Jellyfin expect.")
@flag("Folders", "--summary", type=PATH, metavar="FILE", help="Save the summary as JSON; - prints it.")
@flag("Folders", "--exclude", metavar="PATTERN", multiple=True, help="Pass over these, as in 'extras/*'.")
@flag("Folders", "--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@flag("Folders", "--ray", metavar="ADDRESS", help="Run on a Ray cluster; local starts one here.")
@flag("General", "--progress", type=PATH, metavar="FILE", help="Log progress as JSON, for other programs.")
@options.verbosity
@click.version_option(package_name="captioner", message="captioner %(version)s")
def command(inputs: tuple[str, ...], **flags: Any) -> None:
    """Make word-timed captions from video or audio.

    \b
    captioner video.mp4 -o out.srt           the format follows the extension
    captioner video.mp4 --karaoke            video.ass, lit word by word
    captioner video.mp4 --script script.txt  time your own text or subtitles
    captioner video.mp4 --burn out.mp4       draw them into the picture
    captioner film.mkv --translate en        film.en.srt, in English
    captioner words.json -o out.vtt          restyle, with no model
    captioner season/ -o subs/               a whole folder
    """
    job = replace(options.job_options(flags), playable_copy=not flags["no_playable_copy"])
    if not job.translate and (flags["translator"] or flags["translator_model"]):
        raise click.UsageError("Name the language to translate into, as in --translate de.")
    if flags["background"] is not None and flags["burn"] is None:
        raise click.UsageError("--background goes with --burn, as in --burn sing.mp4.")
    if flags["progress"]:
        console.log_progress(Path(flags["progress"]))
    if _is_batch(inputs, flags):
        from captioner.cli.batch import caption_batch

        formats = flags["formats"] or (_default_format(job),)
        _warn_of_no_highlight(job, [format.lower().lstrip(".") for format in formats])
        caption_batch(inputs, flags, job, formats)
    else:
        source = source_named(inputs[0])
        _caption(source, _outputs(source, flags, job), flags, job)


def _is_batch(inputs: Sequence[str], flags: Mapping[str, Any]) -> bool:
    return (
        len(inputs) > 1
        or any(flags[name] for name in ("language_suffix", "summary", "ray", "exclude", "dry_run"))
        or any(map(names_a_folder, (*inputs, *flags["outputs"])))
    )


def _default_format(job: Options) -> str:
    """SRT, unless the options ask for something that only ASS can show."""
    from captioner.config.options import preset_for, sets_style

    return "ass" if job.karaoke or sets_style(job) or preset_for(job).style.karaoke else "srt"


def _warn_of_no_highlight(job: Options, formats: Sequence[str]) -> None:
    if job.karaoke and _NO_HIGHLIGHT.issuperset(formats):
        console.warn(f"{formats[0].upper()} cannot light words. For karaoke, write .ass, .vtt or .lrc.")


def _outputs(source: Place, flags: Mapping[str, Any], job: Options) -> list[Output]:
    from captioner.core.files import is_stream
    from captioner.core.job import BURN, MUX, Output
    from captioner.output.checks import known_formats

    formats, overwrite = known_formats(flags["formats"]), flags["overwrite"]
    videos = [
        Output(target_named(flags[kind]), kind, overwrite=overwrite, background=background)
        for kind, background in ((MUX, None), (BURN, flags["background"]))
        if flags[kind] is not None
    ]
    if names := flags["outputs"]:
        return named_outputs(names, formats, _default_format(job), overwrite) + videos
    if videos and not formats:
        return videos
    formats = formats or (_default_format(job),)
    if isinstance(source, Path) and not is_stream(source):
        return [replace(_beside(source, format, job), overwrite=overwrite) for format in formats] + videos
    return named_outputs(["-"], formats, formats[0], overwrite) + videos


def _beside(source: Path, format: str, job: Options) -> Output:
    """A translation has its language in its name, in place of any that film.en.srt has."""
    from captioner.core.job import Output
    from captioner.formats.sources import stem_without_language

    is_named = bool(job.translate) and format != "json"
    stem = stem_without_language(source) if is_named else source.stem
    return Output(source.with_name(f"{stem}.{format}"), replace=False, language_suffix=is_named)


def _caption(source: Place, outputs: list[Output], flags: Mapping[str, Any], job: Options) -> None:
    from captioner.api import Captioner
    from captioner.cli.summary import report_job
    from captioner.config.translation import target_languages
    from captioner.formats.sources import is_named_as_words
    from captioner.output.checks import by_language, named_for

    started = time.monotonic()
    if isinstance(source, Path) and is_named_as_words(source):
        gc.disable()  # Words and cues hold no cycles, and searching them for some slows a restyle.
        click.get_current_context().call_on_close(gc.enable)
    _warn_of_no_highlight(job, [str(output.format) for output in outputs])
    with Captioner(options.model_options(flags), console.progress) as captioner:
        captions = captioner.caption(source, *outputs, options=job)
    outputs = named_for(by_language(outputs, target_languages(job)), captions.spoken.language)
    report_job(captions, outputs, time.monotonic() - started)
