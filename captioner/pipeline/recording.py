"""What a job can learn from its recording: words, speakers, speech and a translation."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.activity import Activity, Recording
from captioner.core.captions import Transcript
from captioner.core.options import SpeakerOptions
from captioner.core.protocols import Audio
from captioner.core.types import ESTIMATED, MediaInfo
from captioner.media.audio import MediaAudio, open_audio
from captioner.media.microphones import open_channels
from captioner.media.preview import Preview
from captioner.media.source import MediaFile, open_container
from captioner.media.waveform import waveform
from captioner.models.translation import speech_translator
from captioner.pipeline import voices
from captioner.pipeline.sound import SoundTranscriber
from captioner.recognition.main_language import MainLanguage
from captioner.recognition.microphones import ChannelPlan, with_speakers

if TYPE_CHECKING:
    from captioner.translation.listening import Listener

_SHORTEST_TO_GUESS_S = 300
_NO_SPEAKERS = SpeakerOptions()


class OpenRecording:
    """Its sound is decoded and its microphones are found once, on first use. They last as long as `stack`."""

    def __init__(self, file: MediaFile, seconds: float, sounds: SoundTranscriber, stack: ExitStack) -> None:
        self._file, self._seconds, self._sounds, self._stack = file, seconds, sounds, stack
        self._options, self._job = sounds.options, sounds.job
        self._decoded: tuple[MediaAudio, ChannelPlan] | None = None

    def transcribe(
        self, checkpoint: Path | None = None, speakers: SpeakerOptions = _NO_SPEAKERS
    ) -> Transcript:
        """`checkpoint` is a file that lets an interrupted job resume. The caller removes it afterwards."""
        sounds, name, has_script = self._sounds, self._file.name, self._sounds.script is not None
        shots = self._start_shots() if self._options.find_shots else None
        # A guess pays only where it fills idle cores, and has time to be of use.
        is_resumed = checkpoint is not None and os.path.exists(checkpoint)  # noqa: PTH110
        guesses = self._seconds >= _SHORTEST_TO_GUESS_S and not (self._job.is_in_batch or is_resumed)
        # A script's models depend on what is heard, so they wait.
        with sounds.head_start(name, loads=not has_script, recognizes=guesses) as head_start:
            audio, plan = self._decode(
                head_start.preview, is_one_sound=self._options.singing, recognizes=not has_script
            )
            early = head_start.finish(None if plan.mix else audio)
            if plan.mix is None:
                audio.announce()
            voices.prepare(sounds.inference(), speakers, may_be_known=bool(plan.speakers) or has_script)
            recording = plan.mix or sounds.find_speech(name, audio, early)
            transcript = sounds.transcribe(recording, plan.speakers, checkpoint, early)
        media = replace(audio.info, duration_ms=max(audio.info.duration_ms, recording.audio.duration_ms))
        transcript = self._with_voices(transcript, speakers, is_authored=has_script)
        media = replace(media, shot_changes_ms=shots.result() if shots else (), audio_tracks=self.tracks())
        aligners = Counter(word.timed_by for word in transcript.words if word.timed_by != ESTIMATED)
        models = transcript.models | ({"aligner": aligners.most_common(1)[0][0]} if aligners else {})
        findings = sorted([*audio.findings, *plan.findings, *transcript.findings], key=lambda f: f.start_ms)
        return replace(transcript, media=media, models=models, findings=tuple(findings))

    def label_speakers(self, transcript: Transcript, speakers: SpeakerOptions) -> Transcript:
        """For words that are already timed to this recording."""
        _, plan = self._decode()
        labelled = with_speakers(transcript, plan.speakers)
        return self._with_voices(labelled, speakers, is_authored=bool(transcript.cues))

    def find_speech(self) -> Activity | None:
        """Where anyone speaks, on any microphone. None for a video with no sound."""
        with open_container(self._file) as container:
            if not container.streams.audio:
                return None
        return self._with_speech().activity

    def identify_language(self) -> MainLanguage | None:
        """None if nothing is said or sung."""
        return self._sounds.identify_language(self._with_speech())

    def tracks(self) -> tuple[int, ...]:
        """Those that a job captions, counted from 1."""
        audio, plan = self._decode()
        return plan.tracks or (audio.track.number,)

    def with_sound(self, media: MediaInfo) -> MediaInfo:
        """With what a review page needs to draw the sound, and to play it."""
        peaks, is_broken = waveform(self.mix()), self._decode()[0].info.is_sound_broken
        return replace(media, waveform=peaks, audio_tracks=self.tracks(), is_sound_broken=is_broken)

    def listener(self, glossary: Sequence[str]) -> "Listener":
        """What translates the recording's sentences into English."""
        from captioner.translation.listening import Listener

        audio, sounds = self.mix(), self._sounds
        return Listener(
            speech_translator(sounds.models, sounds.roles.models), audio, sounds.executor, glossary
        )

    def _with_speech(self) -> Recording:
        with self._sounds.head_start(self._file.name) as head_start:
            audio, plan = self._decode(head_start.preview)
            return plan.mix or self._sounds.find_speech(self._file.name, audio, head_start.finish(audio))

    def _with_voices(
        self, transcript: Transcript, wanted: SpeakerOptions, *, is_authored: bool
    ) -> Transcript:
        _, plan = self._decode()
        return voices.label_speakers(
            self._sounds.inference(), self.mix(), plan.speakers, transcript, wanted, is_authored=is_authored
        )

    def mix(self) -> Audio:
        audio, plan = self._decode()
        return plan.mix.audio if plan.mix else audio

    def _decode(
        self, preview: Preview | None = None, *, is_one_sound: bool = False, recognizes: bool = False
    ) -> tuple[MediaAudio, ChannelPlan]:
        if self._decoded is None:
            file, keep, report = self._file, self._stack.enter_context, self._job.report
            opened = open_audio(
                file,
                track=self._options.audio_track,
                language=self._options.language,
                detector=self._sounds.roles.vad,
                progress=report,
                preview=preview,
                announces=False,
            )
            audio = keep(opened)
            channels = [] if is_one_sound else keep(open_channels(file, audio, report))
            self._decoded = audio, self._sounds.plan_channels(file.name, channels, recognizes=recognizes)
        return self._decoded

    def _start_shots(self) -> Future[tuple[int, ...]]:
        from captioner.media.shots import find_shot_changes

        background, stop = self._stack.enter_context(ThreadPoolExecutor(1)), threading.Event()
        self._stack.callback(stop.set)
        return background.submit(find_shot_changes, self._file, stop)
