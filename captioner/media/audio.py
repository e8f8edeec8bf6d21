"""A recording's sound as the later stages want it: one channel, one rate, on the player's clock."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import av
from av.container import InputContainer

from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.progress import Progress, Step, no_progress
from captioner.core.protocols import SpeechDetector
from captioner.core.types import Finding, MediaInfo
from captioner.media import clock
from captioner.media.channels import ChannelSpeechScorer, at_usable_level, choose_mix
from captioner.media.damage import find_damage
from captioner.media.decode import SoundRun, decode
from captioner.media.preview import Preview, Previewer
from captioner.media.probe import GUESSED_LENGTHS, declared_duration, describe, picture
from captioner.media.sound import PlacedSound
from captioner.media.source import MediaFile, Source, local_file, open_container
from captioner.media.spool import DITHER, Block, Mix, Spool, solo
from captioner.media.tracks import Track, fellows, rank_tracks

log = get_logger(__name__)

_ENOUGH_SPEECH = 0.15
_MOST_STRAY_S = 0.04
# A program stream does not list its tracks, so one that starts late is found only by reading on.
_LOOK_FURTHER = {"analyzeduration": str(600 * av.time_base), "probesize": str(100 << 20)}


@dataclass(frozen=True, slots=True)
class _Sound:
    """A decoded track."""

    track: Track
    runs: list[SoundRun]
    blocks: list[Block]
    scorer: ChannelSpeechScorer
    mix: Mix


class MediaAudio(PlacedSound):
    """An Audio, with what was learned while decoding it."""

    def __init__(
        self,
        sound: _Sound,
        starts: list[float],
        info: MediaInfo,
        findings: tuple[Finding, ...],
        fellows: list[Track],
        announce: Callable[[], None],
    ) -> None:
        super().__init__(sound.scorer.spool, sound.runs, starts, sound.mix.weights)
        self.info = replace(info, duration_ms=max(info.duration_ms if info.width else 0, self.duration_ms))
        self.findings, self.track, self.fellows = findings, sound.track, fellows
        self.announce = announce
        """Says which track and channels are used."""
        self._sound, self._starts = sound, starts

    def distinct_channels(self) -> dict[int, PlacedSound]:
        """By their numbers from 0, those that are neither silent nor copies of another."""
        sound, channels = self._sound, {}
        for number in range(self.channel_count):
            if any(number < len(block.stored) and block.is_distinct(number) for block in sound.blocks):
                weights = at_usable_level(sound.blocks, [solo(number, len(b.stored)) for b in sound.blocks])
                channels[number] = PlacedSound(sound.scorer.spool, sound.runs, self._starts, weights)
        return channels


@contextmanager
def open_audio(
    source: Source,
    *,
    track: int | None = None,
    language: str | None = None,
    detector: SpeechDetector | None = None,
    progress: Progress = no_progress,
    preview: Preview | None = None,
    announces: bool = True,
) -> Iterator[MediaAudio]:
    """Decode a recording's sound into a private temporary file, which lasts as long as the context.

    `track` counts from 1. Without it, `language`, the file's flags and `detector` choose one.
    `preview` is shown the start of the likeliest track while it is decoded.
    """
    with ExitStack() as spools:
        with local_file(source) as file, _open_with_audio(file) as container:
            if container.format.name not in GUESSED_LENGTHS:
                clock.check_duration(declared_duration(container), file.name)
            groups = rank_tracks(container, file.name, track, language)
            sound = _choose(file, container, groups, detector, progress, preview, spools)
            starts = clock.place(
                sound.runs,
                clock.origin(container),
                clock.is_broadcast(container),
                lambda: _picture_runs(file),
            )
            clock.check_duration(starts[-1] + sound.runs[-1].length, file.name)
            findings = find_damage(file, container, sound.runs, starts)
            announce = partial(_announce, file, sound, len(container.streams.audio), is_chosen=track is None)
            is_broken = _is_broken(container, sound.runs)
            tracks = (sound.track.number,)
            info = replace(describe(file, container), audio_tracks=tracks, is_sound_broken=is_broken)
            audio = MediaAudio(sound, starts, info, findings, fellows(sound.track, groups), announce)
        if announces:
            announce()
        yield audio


def count_tracks(file: MediaFile) -> int:
    with _open_with_audio(file) as container:
        return len(container.streams.audio)


def _is_broken(container: InputContainer, runs: list[SoundRun]) -> bool:
    """Whether a player that counts samples could stop, or stray from the clock."""
    if any(run.follows_damage for run in runs):
        return True
    if not container.format.name.startswith(("mov", "matroska")):  # A new run may have another format.
        return len(runs) > 1
    counted = accumulate((run.length for run in runs), initial=runs[0].start)
    return any(abs(run.start - time) > _MOST_STRAY_S for run, time in zip(runs, counted, strict=False))


@contextmanager
def _open_with_audio(file: MediaFile) -> Iterator[InputContainer]:
    with open_container(file) as container:
        if container.streams.audio or container.format.name not in ("mpeg", "mpegts", "flv"):
            yield container
            return
    with open_container(file, **_LOOK_FURTHER) as container:
        yield container


def _choose(
    file: MediaFile,
    unread: InputContainer,
    groups: list[list[Track]],
    detector: SpeechDetector | None,
    progress: Progress,
    preview: Preview | None,
    spools: ExitStack,
) -> _Sound:
    """The first track with speech in the best group that is not all silent."""
    best: _Sound | None = None
    best_score = -2.0
    for group in groups:
        for track in group:
            scorer = ChannelSpeechScorer(spools.enter_context(closing(Spool())), detector)
            with ExitStack() as stack:
                is_first = track is groups[0][0]
                container = unread if is_first else stack.enter_context(_open_with_audio(file))
                sound = _decode(file, container, track, scorer, progress, preview if is_first else None)
            if sound is None:
                continue
            if all(sum(block.powers) < DITHER for block in sound.blocks):
                score = -1.0
            else:
                score = scorer.speech_share(sound.blocks, sound.mix.weights) if len(group) > 1 else 0.0
            loser: _Sound | None = sound
            if score > best_score:
                loser, best, best_score = best, sound, score
            if loser is not None:
                loser.scorer.spool.close()
            if best_score >= _ENOUGH_SPEECH:
                break
        if best_score >= 0:
            break
    if best is None:
        raise InputError(f"{file.name} has no sound that can be decoded: its audio is empty or damaged.")
    return best


def _decode(
    file: MediaFile,
    container: InputContainer,
    track: Track,
    scorer: ChannelSpeechScorer,
    progress: Progress,
    preview: Preview | None,
) -> _Sound | None:
    label, total_ms = f"Reading {file.name}", round(declared_duration(container) * 1000)
    previewer = Previewer(container, scorer, preview) if preview else None

    def report(seconds: float, runs: list[SoundRun]) -> None:
        clock.check_duration(seconds, file.name)
        if previewer:
            previewer.note(seconds, runs)
        done_ms = seconds * 1000
        progress(Step(label, done_ms, total_ms if done_ms < total_ms else None, "ms", "read"))

    try:
        runs = decode(container, container.streams.audio[track.number - 1], scorer.spool, report)
    except av.FFmpegError as error:
        raise InputError(f"{file.name} has audio that cannot be converted: {error.strerror}.") from error
    blocks = [block for run in runs for block in run.blocks]
    mix = choose_mix(blocks, scorer)
    progress(Step(label, total_ms or 1, total_ms or 1, "ms", "read"))
    return _Sound(track, runs, blocks, scorer, mix) if blocks else None


def _picture_runs(file: MediaFile) -> list[clock.Run]:
    with open_container(file) as container:
        video = picture(container)
        return [] if video is None else clock.packet_runs(container, [video])[video.index]


def _announce(file: MediaFile, sound: _Sound, track_count: int, is_chosen: bool) -> None:
    if track_count > 1:
        choice = f"{file.name}: of {track_count} audio tracks, using track {sound.track.description}"
        if is_chosen and sound.track.matches_language is False:
            log.warning("%s, which is tagged as another language. --audio-track picks another.", choice)
        else:
            log.info("%s.%s", choice, " --audio-track picks another." if is_chosen else "")
    for notice in sound.mix.notices:
        log.info("%s: %s", file.name, notice)
