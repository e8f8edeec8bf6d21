"""What the review page and the editor need of a recording: its waveform, and something to play."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.config.options import language_of
from captioner.core.captions import Transcript
from captioner.core.context import JobContext
from captioner.core.job import Options
from captioner.core.options import TranscribeOptions
from captioner.core.progress import Progress, no_progress
from captioner.core.protocols import SpeechDetector
from captioner.core.types import MediaInfo
from captioner.media.audio import count_tracks
from captioner.media.playable.versions import Playable, versions
from captioner.media.probe import probe
from captioner.media.source import local_file
from captioner.media.waveform import read_sound

if TYPE_CHECKING:
    from captioner.pipeline.job import JobRunner

__all__ = ["Playable", "load_detector", "playable_versions", "with_sound"]


def with_sound(
    transcript: Transcript, path: Path, options: Options, runner: "JobRunner", job: JobContext
) -> Transcript:
    """For words that were not just recognised: with the tracks that they belong to, and their waveform."""
    with local_file(path) as file:
        media = transcript.media if transcript.media.duration_ms else probe(file, 1)
        count, tracks = count_tracks(file), transcript.media.audio_tracks
        if options.audio_track is not None:
            tracks = (options.audio_track,)
        elif count < 2:
            tracks = (1,) * count
        elif not tracks or max(tracks) > count:
            with runner.transcriber().open(
                file, TranscribeOptions(language=language_of(options)), job
            ) as recording:
                tracks = recording.tracks()
        return replace(transcript, media=read_sound(file, media, tracks, job.report))


def playable_versions(
    path: Path, media: MediaInfo, progress: Progress = no_progress, *, distrust: bool = False
) -> Iterator[Playable]:
    """Ends with the best. `media` is from `with_sound`, or from a job that found the waveform.

    `distrust` encodes everything afresh, for when a browser has failed on damage that only decoding shows.
    """
    with local_file(path) as file:
        yield from versions(file, media, load_detector, progress, distrust=distrust)


def load_detector() -> SpeechDetector:
    """For a playable copy to mix the channels as the job did."""
    from captioner.models.loaders.silero import load_vad

    return load_vad()
