"""What a review page shows: cues that are in a file, with the breaches that `check` finds in that file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext
from captioner.core.job import Options, Output
from captioner.core.progress import Progress
from captioner.formats import traits
from captioner.output import links
from captioner.output.checks import format_of
from captioner.pipeline.captions import as_they_stand, make_captions
from captioner.pipeline.check import Checker
from captioner.pipeline.start_timecode import from_zero

if TYPE_CHECKING:
    from captioner.pipeline.job import JobRunner
    from captioner.pipeline.recording import OpenRecording

Fitted = tuple[Output, Captions]


def is_page(output: Output) -> bool:
    return format_of(output) in traits.NEEDS_MEDIA


def link(
    captions: Captions, output: Output, media: Path, progress: Progress, may_copy: bool = True
) -> Captions:
    """With the way to the recording. A page also gets a playable copy, if it needs one."""
    captions = links.linked(captions, output, media)
    if is_page(output):
        from captioner.output.playable import with_playable
        from captioner.pipeline.playback import load_detector

        captions = with_playable(captions, output, media, load_detector, progress, may_copy)
        links.tell_of_folders(captions, media)
    return captions


class Pages:
    """The review pages among one job's outputs. With none, it changes nothing."""

    def __init__(
        self, outputs: Sequence[Output], options: Options, runner: JobRunner, job: JobContext
    ) -> None:
        self._options, self._runner, self._job = options, runner, job
        self._are_pages = list(map(is_page, outputs))
        self._checker = Checker(runner, job)
        self._has_speakers = bool(
            options.speakers or options.speaker_names or options.voices or options.save_voices
        )
        self._authored: Transcript | None = None

    def note_as_read(self, transcript: Transcript) -> None:
        if any(self._are_pages) and _is_authored(transcript, self._options):
            self._authored = transcript

    @property
    def is_all_as_read(self) -> bool:
        """Whether the job needs nothing of its words but to show them."""
        return self._authored is not None and all(self._are_pages) and not self._has_speakers

    def make_captions(self, transcript: Transcript, opened: OpenRecording | None) -> Captions:
        """A job that only shows someone's subtitles leaves their cues as they are."""
        if any(self._are_pages):
            transcript = self._with_sound(transcript, opened)
        if self._authored:
            # Speakers that only a preset asks for are not in the author's file.
            self._authored = (
                transcript if self._has_speakers else replace(self._authored, media=transcript.media)
            )
            if all(self._are_pages):
                return self._as_given(self._authored)
        return make_captions(transcript, self._options)

    def shown(self, outputs: Sequence[Fitted]) -> list[Fitted]:
        """Each page shows the first subtitles that the job writes in its language, or else the author's."""
        if all(self._are_pages):
            return list(outputs)
        return [(o, self._shown(o, each, outputs) if is_page(o) else each) for o, each in outputs]

    def link(self, captions: Captions, output: Output, media: Path) -> Captions:
        return link(captions, output, media, self._job.report, may_copy=self._options.playable_copy)

    def _with_sound(self, transcript: Transcript, opened: OpenRecording | None) -> Transcript:
        if opened is not None:
            return replace(transcript, media=opened.with_sound(transcript.media))
        if self._options.media is None:
            return transcript
        from captioner.pipeline.playback import with_sound

        return with_sound(transcript, Path(self._options.media), self._options, self._runner, self._job)

    def _shown(self, page: Output, captions: Captions, outputs: Sequence[Fitted]) -> Captions:
        written = (
            each
            for output, each in outputs
            if output.language == page.language and format_of(output) not in traits.WITHOUT_NEW_CUES
        )
        first = next(written, None)
        if self._authored is None:
            return first or captions
        if first is None:
            return self._as_given(self._authored)
        # No writer keeps a double space.
        cues = tuple(
            replace(c, source=c.source and replace(c.source, has_double_space=False)) for c in first.cues
        )
        limits = as_they_stand(replace(first.transcript, cues=cues), self._options).breaches
        return self._checker.judge(replace(first, cues=cues, breaches=limits), self._options)

    def _as_given(self, transcript: Transcript) -> Captions:
        if self._options.media is None:  # No subtitles are written that would have the timecode added.
            transcript = from_zero(transcript, self._options)
        return self._checker.judge(as_they_stand(transcript, self._options), self._options)


def _is_authored(transcript: Transcript, options: Options) -> bool:
    """Whether a job's words are someone's subtitles, which it neither times nor translates."""
    is_changed = options.script or options.text or options.translate or transcript.translations
    return bool(transcript.cues) and transcript.cue_times == "authored" and not is_changed
