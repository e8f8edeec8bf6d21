"""Lists the channels, of the chosen track and of its fellows, that tags allow to be separate microphones."""

import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context

from captioner.core.activity import Channel
from captioner.core.context import current_job, get_logger
from captioner.core.errors import InputError, JobCancelledError
from captioner.core.progress import Progress, Step
from captioner.media.audio import MediaAudio, open_audio
from captioner.media.source import MediaFile
from captioner.media.tracks import Track

log = get_logger(__name__)

_MOST_TRACKS_AT_ONCE = 8

# What recorders and editors call a track, unlike the name of whoever speaks on it.
_STOCK_TITLE = re.compile(
    r"\d|audio|sound|track|channel|spur|piste|pista|\b(mic|microphone|aux|desktop|system|line|input|mono|"
    r"stereo|left|right|mix|main|default|original|boom|lav|cam|camera|voice|dialog|dialogue)\b|^.?$",
    re.IGNORECASE,
)


@contextmanager
def open_channels(file: MediaFile, audio: MediaAudio, progress: Progress) -> Iterator[list[Channel]]:
    """The chosen track's come first. The other tracks are decoded, and last as long as the context."""
    with ExitStack() as stack:
        sounds = [audio] if audio.track.may_hold_microphones else []
        sounds += _open_tracks(file, audio.fellows, progress, stack) if audio.fellows else []
        yield [
            Channel(channel, sound.track.number, number, _speaker(sound.track), sound.findings)
            for sound in sounds
            for number, channel in sound.distinct_channels().items()
        ]


def _open_tracks(
    file: MediaFile, tracks: Sequence[Track], progress: Progress, stack: ExitStack
) -> list[MediaAudio]:
    """Side by side, so that the disk is read once for them all. The first one's progress stands for all."""
    stop, job = threading.Event(), current_job()

    def check(step: Step) -> None:
        if stop.is_set() or (job and job.is_cancelled):
            raise JobCancelledError("The job was cancelled.")

    def open_track(track: Track, report: Progress) -> MediaAudio | None:
        try:
            return stack.enter_context(open_audio(file, track=track.number, progress=report, announces=False))
        except InputError as error:
            log.warning("Track %s is left out. %s", track.description, error)
            return None

    with ThreadPoolExecutor(_MOST_TRACKS_AT_ONCE - 1, "captioner-track") as pool:
        try:
            others = [pool.submit(copy_context().run, open_track, track, check) for track in tracks[1:]]
            sounds = [open_track(tracks[0], progress), *(other.result() for other in others)]
        finally:
            stop.set()
    return [sound for sound in sounds if sound is not None]


def _speaker(track: Track) -> str:
    return "" if _STOCK_TITLE.search(track.title) else " ".join(track.title.split())
