"""What to play, from the soonest to the best."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from captioner.core.digests import short_digest
from captioner.core.progress import Progress
from captioner.core.protocols import SpeechDetector
from captioner.core.types import MediaInfo
from captioner.media.playable import cache
from captioner.media.playable.copying import Copier, copy_key
from captioner.media.playable.plan import plan_copy
from captioner.media.source import MediaFile


@dataclass(frozen=True, slots=True)
class Playable:
    path: Path
    media_type: str
    is_final: bool = True
    """False for the sound alone, while the picture is being made."""


def _stem(file: MediaFile, media: MediaInfo, *, distrust: bool) -> str:
    key = f"{file.path.resolve()} {copy_key(file, media)} {distrust}"
    return short_digest(os.fsencode(key))


def cached_copy(file: MediaFile, media: MediaInfo, *, distrust: bool = False) -> Path | None:
    """The finished copy, if there is one. One that was encoded afresh is preferred."""
    stems = (_stem(file, media, distrust=each) for each in (True, distrust))
    return next(
        filter(None, (cache.find(stem + (".mp4" if media.width else ".m4a")) for stem in stems)), None
    )


def versions(
    file: MediaFile,
    media: MediaInfo,
    load_detector: Callable[[], SpeechDetector],
    progress: Progress,
    *,
    distrust: bool = False,
) -> Iterator[Playable]:
    """The file itself, or a copy in the cache. A picture that must be encoded comes after the sound alone."""
    cache.prune()
    suffix, media_type = (".mp4", "video/mp4") if media.width else (".m4a", "audio/mp4")
    stem = _stem(file, media, distrust=distrust)
    if found := cached_copy(file, media, distrust=distrust):
        yield Playable(found, media_type)
        return
    plan = plan_copy(file, media, progress, distrust=distrust)
    if not plan.fault:
        yield Playable(file.path, plan.media_type)
        return
    copier, sound = Copier(file, media, plan, load_detector, progress), None
    if plan.sound and plan.picture == "encode":
        sound = cache.find(f"{stem}.m4a") or cache.store(f"{stem}.m4a", copier.write_sound)
        yield Playable(sound, "audio/mp4", is_final=False)
    yield Playable(cache.store(stem + suffix, partial(copier.write, sound=sound)), media_type)
