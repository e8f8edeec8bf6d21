"""The options that commands share, and how --help groups them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from captioner.cli.console import console

if TYPE_CHECKING:
    from captioner.core.job import Options
    from captioner.core.options import ModelOptions
    from captioner.registry import Group

F = TypeVar("F", bound=Callable[..., Any])

COMMANDS = {
    "align": "Print the time of each word.",
    "check": "Report what a delivery desk would reject in subtitles.",
    "edit": "Correct captions in the browser, beside the video.",
    "serve": "Answer OpenAI's clients and Bazarr, with the models kept loaded.",
    "presets": "List and show presets.",
    "models": "List, download, remove and verify models.",
}

# A flag's name is its key in this table of a preset.
_OVERRIDES = {
    "layout": ("max_chars", "max_lines", "max_words"),
    "timing": ("reading_speed", "min_duration", "max_duration"),
    "style": ("font", "size", "bold", "color", "highlight_color", "outline_color", "position", "effect"),
}
SHELL_EXPANDS = os.name != "nt"
_GENERAL = "General"


class _Flag(click.Option):
    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


class GroupedCommand(click.Command):
    """Lists its options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", _GENERAL), []).append(record)
        for heading, records in sorted(sections.items(), key=lambda section: section[0] == _GENERAL):
            with formatter.section(heading):
                formatter.write_dl(records)


def flag(section: str, *names: str, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, cls=_Flag, section=section, **settings)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def completing(*groups: Group, also: tuple[str, ...] = ()) -> Callable[..., list[str]]:
    """Shell completion from the installed plug-ins."""

    def complete(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        from captioner import registry
        from captioner.models import naming

        listings = {"recognizers": naming.recognizer_names, "aligners": naming.aligner_names}
        names = [*also, *(n for g in groups for n in (listings[g]() if g in listings else registry.names(g)))]
        return [name for name in names if name.startswith(typed)]

    return complete


def _complete_preset(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from captioner.config.presets import preset_names

    names = [CompletionItem(name) for name in preset_names() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def _complete_key(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from captioner.config.presets import resolve_settings

    return [f"{key}=" for key in resolve_settings(None)[1] if key.startswith(typed)]


def _set_verbosity(ctx: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        setattr(console, str(parameter.name), True)
        console.set_levels()


class _Path(click.Path):
    """The job reports a bad path, as it does to Python callers."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # An unset shell variable, which would mean the whole working folder.
            self.fail("the name is empty.", param, ctx)
        return value if SHELL_EXPANDS else os.path.expanduser(value)  # noqa: PTH111


PATH = _Path()


def expand_wildcards(
    ctx: click.Context, parameter: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    """For inputs, where the shell does not. A name that exists, such as "Film [1].mkv", is no pattern."""
    if SHELL_EXPANDS:
        return names
    found = ([] if os.path.lexists(name) else sorted(glob(name, recursive=True)) for name in names)  # noqa: PTH207
    return tuple(match for name, matches in zip(names, found, strict=True) for match in matches or [name])


_switch: dict[str, Any] = {"is_flag": True, "expose_value": False, "callback": _set_verbosity}

verbosity = together(
    flag(_GENERAL, "-q", "--quiet", help="Show only warnings and errors.", **_switch),
    flag(_GENERAL, "--debug", help="Show details, raw word times and tracebacks.", **_switch),
)
language = flag("Words", "-l", "--language", metavar="LANG", help="A code or a name. Detected when absent.")
encoding = flag("Words", "--encoding", metavar="NAME", help="The encoding of a text input, such as cp1252.")
vocabulary = flag(
    "Words",
    "--vocabulary",
    multiple=True,
    metavar="WORDS|FILE",
    help="Names and terms to expect, parted by commas or on lines of a file.",
)
words = together(
    language,
    flag("Words", "--script", type=PATH, metavar="FILE", help="Time this text, or retime these subtitles."),
    flag("Words", "--text", help="Time exactly these words."),
    vocabulary,
    flag(
        "Words",
        "--audio-track",
        type=click.IntRange(min=1),
        metavar="N",
        help="The audio track, counted from 1. Chosen when absent.",
    ),
    encoding,
)
translator = together(
    flag(
        "Translation",
        "--translator",
        metavar="URL",
        shell_complete=completing("translators"),
        help="A chat endpoint, such as http://localhost:11434, or a plug-in. The text is sent there. "
        "A key goes in $CAPTIONER_TRANSLATOR_KEY.",
    ),
    flag(
        "Translation", "--translator-model", metavar="NAME", help="The endpoint's model, or else a Whisper."
    ),
)
translation = together(
    flag(
        "Translation",
        "--translate",
        metavar="LANG",
        multiple=True,
        help="Write this language. English needs no set-up. For several, list them: original,de,fr.",
    ),
    flag("Translation", "--bilingual", is_flag=True, help="Show the translation above the original."),
    translator,
)
speaker_model = flag(
    "Speakers", "--speaker-model", type=PATH, metavar="FOLDER", help="The two models, in place of a download."
)
speaker_count = flag(
    "Speakers",
    "--speakers",
    metavar="auto|N|off",
    help="Tell speakers apart by voice; N is how many there are. The netflix, bbc and sdh presets do.",
)
voices = flag(
    "Speakers", "--voices", type=PATH, metavar="FILE", help="Name the speakers whose voices it holds."
)
speakers = together(
    speaker_count,
    flag("Speakers", "--speaker-names", metavar="NAMES", help="In order of appearance, as in 'Ann, Bo'."),
    flag("Speakers", "--save-voices", type=PATH, metavar="FILE", help="Add the named voices to this file."),
    voices,
    speaker_model,
)
assignments = flag(
    "Layout",
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    shell_complete=_complete_key,
    help="Any preset key, as in style.outline=8. `captioner presets general` lists them. May repeat.",
)
_preset_names = flag(
    "Layout",
    "-p",
    "--preset",
    "presets",
    multiple=True,
    metavar="NAME|FILE",
    shell_complete=_complete_preset,
    help="netflix, bbc, sdh, youtube, shorts, karaoke, another that `captioner presets` lists, or your own "
    "TOML file. May repeat.",
)
presets = together(_preset_names, assignments)
limits = together(
    flag("Layout", "--max-chars", type=float, metavar="N", help="The longest line."),
    flag("Layout", "--max-lines", type=int, metavar="N", help="The most lines in a cue."),
    flag("Layout", "--max-words", type=int, metavar="N", help="The most words in a cue."),
    flag("Layout", "--reading-speed", type=float, metavar="N", help="The most characters a second."),
    flag("Layout", "--min-duration", type=float, metavar="SECONDS", help="The shortest cue."),
    flag("Layout", "--max-duration", type=float, metavar="SECONDS", help="The longest cue."),
)
fps = flag("Layout", "--fps", metavar="RATE", help="Such as 25, 29.97 or 24000/1001. Default: the video's.")
styles = together(
    flag("Style", "--font", metavar="NAME", help="The font family."),
    flag("Style", "--size", type=float, metavar="PERCENT", help="Of the frame's shorter side."),
    flag("Style", "--bold/--no-bold", default=None, help="Bold or regular letters."),
    flag("Style", "--color", metavar="COLOR", help="The text: a name, '#RRGGBB' or '#RRGGBBAA'."),
    flag("Style", "--highlight-color", metavar="COLOR", help="Lit karaoke words."),
    flag("Style", "--outline-color", metavar="COLOR", help="The edge of the letters."),
    flag(
        "Style",
        "--position",
        type=click.Choice(["bottom", "middle", "top"], case_sensitive=False),
        help="Where the captions stand.",
    ),
    flag(
        "Style",
        "--effect",
        type=click.Choice(["sweep", "switch", "word"], case_sensitive=False),
        help="Fill each word, light it at once, or light only the current one. Implies --karaoke.",
    ),
)
aligner_model = flag(
    "Models", "--aligner-model", metavar="NAME", help="A variant (4bit, 8bit, fp32), a hub id or a folder."
)
hardware = together(
    flag(
        "Models",
        "--device",
        metavar="NAME",
        help="auto (default), cpu, cuda, webgpu, directml, coreml or mlx.",
    ),
    flag("Models", "--threads", type=click.IntRange(min=1), metavar="N", help="Default: every core."),
)
models = together(
    flag(
        "Models",
        "-m",
        "--model",
        metavar="NAME",
        shell_complete=completing("recognizers"),
        help="turbo (default), tiny, base, small, medium, large-v3, qwen3-0.6b, qwen3-1.7b, parakeet, "
        "a hub id or a folder.",
    ),
    flag(
        "Models",
        "--aligner",
        metavar="NAME",
        shell_complete=completing("aligners", also=("auto",)),
        help="auto (default), qwen3, ctc or whisper.",
    ),
    aligner_model,
    hardware,
)


def job_options(flags: Mapping[str, Any]) -> Options:
    from captioner.config.assignments import parse_assignments
    from captioner.core.job import Options

    return Options(
        **_given(flags, ("language", "presets", "script", "text", "audio_track", "encoding", "media")),
        **_given(flags, ("fps", "start_timecode", "speakers", "speaker_names", "voices", "save_voices")),
        **_given(flags, ("translate", "bilingual")),
        karaoke=bool(flags.get("karaoke") or flags.get("effect")),
        overrides={
            f"{table}.{key}": value
            for table, keys in _OVERRIDES.items()
            for key, value in _given(flags, keys).items()
        }
        | parse_assignments(flags.get("assignments", ())),
        vocabulary=tuple(map(_terms_or_file, flags.get("vocabulary", ()))),
    )


def model_options(flags: Mapping[str, Any]) -> ModelOptions:
    from captioner.core.options import ModelOptions

    return ModelOptions(
        **_given(flags, ("model", "aligner", "aligner_model", "device", "threads", "speaker_model")),
        **_given(flags, ("translator", "translator_model")),
    )


def _given(flags: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: flags[name] for name in names if flags.get(name) is not None}


def _terms_or_file(value: str) -> str | Path:
    # A mistyped file name must not become a word to listen for.
    is_file = value.lower().endswith((".txt", ".csv")) or value.startswith("/dev/")
    with suppress(OSError):  # A long list of terms is too long for a name.
        is_file = is_file or Path(value).is_file()
    return Path(value) if is_file else value
