import logging
from itertools import cycle

import numpy as np
import pytest
import soundfile

from captioner.core.errors import OptionError
from captioner.media.audio import open_audio
from tests.media.measures import assert_speech, level_db
from tests.speech import SAMPLE_RATE, TEXT, music, silence, speak, write_wav

VOICES = ("ljspeech", "john")
NOISE = "-f lavfi -i anoisesrc=c=pink:a=0.5:r=16000:d=13:seed=1"
SILENCE = "-f lavfi -t 12 -i anullsrc=cl=stereo:r=16000"


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "captioner")


def stereo(left, right):
    return np.stack(np.broadcast_arrays(left, right), axis=1)


@pytest.mark.parametrize("output", ["o.wav", "-ar 48000 o.m4a", "o.opus"])
@pytest.mark.parametrize(("voice", "source"), [("ljspeech", "s.wav"), ("john", "john.wav")])
def test_opposite_phase_does_not_cancel(make, detector, caplog, output, voice, source):
    with open_audio(make(f"-i {source} -af pan=stereo|c0=c0|c1=-1*c0 {output}"), detector=detector) as audio:
        assert_speech(audio, voice=voice)
        assert level_db(audio) > -26
    assert "opposite phase" in caplog.text


def test_one_passage_in_opposite_phase_is_kept(tmp_path, detector):
    speech = speak()
    path = write_wav(tmp_path / "o.wav", *[stereo(speech, sign * speech) for sign in (1, -1, 1)])
    with open_audio(path, detector=detector) as audio:
        for part in range(3):
            assert_speech(audio, part * len(speech) // 16, likeness=0.8)


def test_speech_in_opposite_phase_is_found_under_music_that_is_not(tmp_path, detector):
    speech = 0.3 * speak()
    tune = 2 * music(len(speech) / SAMPLE_RATE)
    with open_audio(
        write_wav(tmp_path / "o.wav", stereo(tune + speech, tune - speech)), detector=detector
    ) as audio:
        assert_speech(audio)


def test_ordinary_stereo_is_averaged_without_remark(tmp_path, detector, caplog):
    speech = speak()
    tune = 0.3 * music(len(speech) / SAMPLE_RATE)
    with open_audio(
        write_wav(tmp_path / "o.wav", stereo(speech + tune, speech - tune)), detector=detector
    ) as audio:
        assert np.abs(audio.read(0, 12_000) - speech[: 12 * SAMPLE_RATE]).max() < 0.001
    assert not caplog.text


@pytest.mark.parametrize("other", ["silence", "hiss", "timecode", "music"])
@pytest.mark.parametrize("side", [1, -1])
def test_a_channel_without_speech_is_left_out(tmp_path, detector, other, side):
    speech, random = 0.3 * speak(), np.random.default_rng(0)
    signal = {
        "silence": 0,
        "hiss": random.normal(0, 0.1, len(speech)),
        "timecode": random.choice([-0.5, 0.5], len(speech)).repeat(4)[: len(speech)],
        "music": 2 * music(len(speech) / SAMPLE_RATE),
    }[other]
    with open_audio(
        write_wav(tmp_path / "o.wav", stereo(speech, signal)[:, ::side]), detector=detector
    ) as audio:
        assert_speech(audio, likeness=0.99)


def test_a_speaker_on_each_channel_is_heard_equally(tmp_path, detector):
    near, far = speak(), 0.03 * speak(TEXT, "john")
    with open_audio(
        write_wav(tmp_path / "o.wav", stereo(near, 0), stereo(0, far)), detector=detector
    ) as audio:
        assert_speech(audio)
        assert_speech(audio, len(near) // 16, voice="john")
        assert level_db(audio, 12_300, 23_000) == pytest.approx(level_db(audio), abs=3)


@pytest.mark.parametrize(
    ("layout", "output"),
    [("5.1", "-ar 48000 o.m4a"), ("5.1", "-ar 48000 o.ac3"), ("7.1", "-c:a pcm_s16le o.mkv")],
)
def test_dialogue_comes_from_the_centre(make, detector, caplog, layout, output):
    pan = f"[0][1]amerge,pan={layout}|FC=c0|FL=c1|FR=c1|BL=c1|BR=c1"
    with open_audio(make(f"-i s.wav {NOISE} -filter_complex {pan} {output}"), detector=detector) as audio:
        assert_speech(audio, within_ms=6, likeness=0.95)
    assert "taking speech from channel 3 of" in caplog.text


@pytest.mark.parametrize("centre", ["0*c1", "0.3*c1"])
def test_the_mix_is_used_when_the_centre_has_no_speech(make, detector, centre):
    path = make(f"-i s.wav -i m.wav -filter_complex [0][1]amerge,pan=5.1|FC={centre}|FL=c0|FR=c0 o.flac")
    with open_audio(path, detector=detector) as audio:
        assert_speech(audio)


def test_a_stereo_item_inside_a_surround_track_is_kept(tmp_path, detector):
    speech = speak()[:, None]
    path = write_wav(tmp_path / "o.wav", speech * [0, 0, 1, 0, 0, 0], speech * [1, 1, 0, 0, 0, 0])
    with open_audio(path, detector=detector) as audio:
        assert_speech(audio)
        assert_speech(audio, len(speech) // 16)


@pytest.mark.parametrize("count", [3, 4, 8, 16, 32])
def test_one_live_microphone_among_many_is_heard(tmp_path, detector, count):
    path = write_wav(tmp_path / "o.wav", speak()[:, None] * np.eye(count)[-1])
    with open_audio(path, detector=detector) as audio:
        assert_speech(audio)


def in_turn(*placements, background=0.0):
    """Two voices by turns, each with a gain for each channel. Also gives where each turn starts, in ms."""
    turns = [speak(TEXT, voice)[:, None] * np.array(gains) for voice, gains in zip(cycle(VOICES), placements)]
    sound = np.concatenate(turns)
    sound += np.random.default_rng(0).normal(size=sound.shape) * background
    return sound, [sum(map(len, turns[:index])) // 16 for index in range(len(turns))]


@pytest.mark.parametrize(
    ("placements", "background"),
    [
        pytest.param([[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]], 0.001, id="field recorder"),
        pytest.param([[0, 0, 1, 0, 0, 0], [0, 0, 0, 0.02, 0, 0]], 0, id="a quiet microphone on the LFE"),
        pytest.param([[1, 0.1, 0], [-0.1, -1, 0]], [0.001, 0.001, 0.3], id="spill, polarity and hiss"),
        pytest.param([[0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 1, 0]], [0.1, 0.1, 0.01, 0, 0, 0.1], id="behind"),
        pytest.param([[1, 1, 0, 0], [1, -1, 0, 0], [1, 0, 0, -1]], 0.001, id="AmbiX"),
        pytest.param([[0.7, -1, 0, 0], [0.7, 0, -0.7, -0.7]], 0.001, id="FuMa"),
    ],
)
def test_each_speaker_is_heard_wherever_the_layout_puts_them(tmp_path, detector, placements, background):
    sound, starts = in_turn(*placements, background=np.array(background))
    with open_audio(write_wav(tmp_path / "o.wav", 0.5 * sound), detector=detector) as audio:
        for voice, start_ms in zip(cycle(VOICES), starts):
            assert_speech(audio, start_ms, voice=voice, likeness=0.95)
            assert level_db(audio, start_ms, start_ms + 10_000) == pytest.approx(level_db(audio), abs=6)


def test_one_word_on_another_channel_is_heard_between_two_sentences(tmp_path, detector):
    first, word = speak()[:, None] * np.eye(6)[2], speak("Never.", "john")
    path = write_wav(tmp_path / "o.wav", first, word[:, None] * np.eye(6)[5], first)
    with open_audio(path, detector=detector) as audio:
        heard = audio.read(0, audio.duration_ms)[len(first) :][: len(word)]
    assert np.corrcoef(heard, word)[0, 1] > 0.99


def test_sound_that_vad_rejects_is_kept_where_the_speech_channel_is_empty(tmp_path, detector):
    speech, tune = speak()[:, None] * np.eye(6)[2], music(12)
    path = write_wav(tmp_path / "o.wav", speech, tune[:, None] * np.eye(6)[0])
    with open_audio(path, detector=detector) as audio:
        heard = audio.read(0, audio.duration_ms)[len(speech) :]
    assert np.corrcoef(heard[64_000:160_000], tune[64_000:160_000])[0, 1] > 0.99


class HearsSpeechInHiss:
    """As VAD does in the dither that some AC-3 decoders add."""

    def detect(self, samples):
        frames = samples.reshape(-1, 512)
        return (np.diff(frames).var(axis=1) > frames.var(axis=1)).astype(np.float32)


@pytest.mark.parametrize("dither", [5e-7, 2e-5])
@pytest.mark.parametrize("start", [0, 4 * SAMPLE_RATE], ids=["throughout", "later"])
def test_dither_in_empty_channels_does_not_take_the_place_of_steady_sound(tmp_path, dither, start):
    sound = np.random.default_rng(0).normal(0, dither, (12 * SAMPLE_RATE, 6))
    sound[:start] = 0
    sound[:, 2] = 0.1 * np.sin(np.arange(len(sound)) / 10)
    soundfile.write(tmp_path / "o.wav", sound, SAMPLE_RATE, "FLOAT")
    with open_audio(tmp_path / "o.wav", detector=None if start else HearsSpeechInHiss()) as audio:
        assert np.corrcoef(audio.read(0, 12_000), sound[:, 2])[0, 1] > 0.99


def test_each_channel_can_be_read_alone(tmp_path, detector):
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (3 * SAMPLE_RATE, 9))
    with open_audio(write_wav(tmp_path / "o.wav", sound), detector=detector) as audio:
        channels = [audio.read(0, 3000, channel) for channel in range(audio.channel_count)]
    assert np.abs(np.transpose(channels) - sound).max() < 0.001


@pytest.mark.parametrize(("gain", "offset"), [(0.001, 0), (0.003, 0.1), (32768, 0)])
def test_extreme_levels_are_brought_to_normal(tmp_path, gain, offset):
    soundfile.write(tmp_path / "o.wav", speak() * gain + offset, SAMPLE_RATE, subtype="FLOAT")
    with open_audio(tmp_path / "o.wav") as audio:
        assert_speech(audio, likeness=0.99)
        assert -26 < level_db(audio) < -18


def test_clipped_and_invalid_samples_stay_in_range(tmp_path):
    samples = np.clip(speak() * 12, -1.5, 1.5)
    samples[100:103] = np.nan, np.inf, -np.inf
    soundfile.write(tmp_path / "o.wav", samples, SAMPLE_RATE, subtype="FLOAT")
    with open_audio(tmp_path / "o.wav") as audio:
        assert_speech(audio, likeness=0.75)
        assert np.abs(audio.read(0, 12_000)).max() <= 1


def test_silence_stays_silence(tmp_path, detector):
    with open_audio(write_wav(tmp_path / "o.wav", stereo(silence(3), 0)), detector=detector) as audio:
        assert audio.duration_ms == 3000
        assert not audio.read(0, 3000).any()


@pytest.mark.parametrize("output", ["-c:a flac o.mkv", "-c:a alac o.mp4"])
@pytest.mark.parametrize(
    ("first", "tags", "language"),
    [
        (SILENCE, "-metadata:s:a:0 language=jpn -metadata:s:a:1 language=eng", "en"),
        (SILENCE, "-metadata:s:a:0 language=eng -metadata:s:a:1 language=jpn", "en"),
        ("-i john.wav", "-metadata:s:a:0 language=eng -metadata:s:a:1 language=ger", "de-CH"),
        ("-i john.wav", "-disposition:a:0 0 -disposition:a:1 default", None),
        ("-i john.wav", "-disposition:a:0 default+comment", None),
        (
            "-i john.wav",
            "-disposition:a:0 default+visual_impaired+descriptions -metadata:s:a language=eng",
            "en",
        ),
        ("-i john.wav", "-metadata:s:a:0 'handler_name=Commentary by the director'", None),
        ("-i m.wav", "", None),
    ],
)
def test_the_main_speech_track_is_chosen_and_named(make, detector, caplog, first, tags, language, output):
    path = make(f"{first} -i s.wav -map 0 -map 1 {tags} {output}")
    with open_audio(path, language=language, detector=detector) as audio:
        assert_speech(audio)
    assert "of 2 audio tracks, using track 2" in caplog.text


def test_commentary_does_not_win_by_having_more_speech(make, detector, caplog):
    path = make("-i m.wav -i s.wav -map 0 -map 1 -metadata:s:a:1 title=Audiokommentar -c:a flac o.mkv")
    with open_audio(path, detector=detector):
        assert "using track 1" in caplog.text


def test_a_track_can_be_named_by_its_number(make):
    path = make(
        "-i v.mp4 -i s.wav -i john.wav -map 0 -map 1 -map 2 -metadata:s:a:1 language=fre -c copy o.mkv"
    )
    with open_audio(path, track=2) as audio:
        assert_speech(audio, voice="john")
    with (
        pytest.raises(OptionError, match=r"no audio track 3\. It has: 1, 2 \(fre\)"),
        open_audio(path, track=3),
    ):
        pass
