"""What a review page shows: cues that are in a file, with the breaches that `check` finds in that file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from captioner.core.captions import Captions, Transcript
from captioner.core.job import Options, Output
from captioner.formats import traits
from captioner.output.checks import format_of
from captioner.pipeline.captions import as_they_stand
from captioner.pipeline.check import Checker
from captioner.pipeline.start_timecode import from_zero

if TYPE_CHECKING:
    from captioner.core.protocols import SpeechDetector

Fitted = tuple[Output, Captions]


def is_page(output: Output) -> bool:
    return format_of(output) in traits.NEEDS_MEDIA


def is_authored(transcript: Transcript, options: Options) -> bool:
    """Whether a job's words are someone's subtitles, which it neither times nor translates."""
    is_changed = options.script or options.text or options.translate or transcript.translations
    return bool(transcript.cues) and transcript.cue_times == "authored" and not is_changed


def as_given(transcript: Transcript, options: Options, checker: Checker) -> Captions:
    if options.media is None:  # Nothing is written that would have the timecode added.
        transcript = from_zero(transcript, options)
    return checker.judge(as_they_stand(transcript, options), options)


def for_pages(
    outputs: Sequence[Fitted], authored: Transcript | None, options: Options, checker: Checker
) -> list[Fitted]:
    """Each page shows the first subtitles that the job writes in its language, or else the author's own."""

    def shown(page: Output, captions: Captions) -> Captions:
        written = (
            each
            for output, each in outputs
            if output.language == page.language and format_of(output) not in traits.WITHOUT_NEW_CUES
        )
        first = next(written, None)
        if authored is None:
            return first or captions
        if first is None:
            return as_given(authored, options, checker)
        limits = as_they_stand(replace(first.transcript, cues=first.cues), options).breaches
        return checker.judge(replace(first, breaches=limits), options)

    return [(output, shown(output, each) if is_page(output) else each) for output, each in outputs]


def load_detector() -> "SpeechDetector":
    """For a playable copy to mix the channels as the job did."""
    from captioner.models.loaders.silero import load_vad

    return load_vad()
