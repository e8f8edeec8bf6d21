"""People with microphones of their own, on channels and on tracks, with real VAD and Whisper tiny."""

import logging
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from captioner import Captioner, ModelOptions, Options, Transcript, caption
from captioner.backends.silero import Silero
from captioner.core.activity import Activity, Recording
from captioner.core.types import SAMPLE_RATE, WAVEFORM_STEP_MS, Span, Word
from captioner.media.audio import open_audio
from captioner.speech.activity import measure
from captioner.speech.joining import EndToEnd
from captioner.speech.microphones import find_microphones, may_be_separate
from tests.rooms import across_room, gain, in_room, in_turns
from tests.speech import TEXT, VOICES, ffmpeg, music, silence, speak, write_wav

OTHER = (
    "My brother keeps three horses on his farm. "
    "They sleep in the old barn behind the house. "
    "Every winter he buys more food than they can eat."
)
SPANISH = "El tren de la mañana salió de la estación un poco después de las siete, y nadie dijo nada. " * 2


class Sound:
    def __init__(self, samples):
        self.samples, self.duration_ms = np.asarray(samples, np.float32), len(samples) // 16

    def read(self, start_ms, end_ms):
        indices = np.arange(start_ms * 16, end_ms * 16)
        return self.samples.take(indices, mode="clip") * ((indices >= 0) & (indices < len(self.samples)))


@pytest.fixture(scope="module")
def tiny():
    with Captioner(ModelOptions(model="tiny", aligner="whisper")) as captioner:
        yield captioner


@pytest.fixture(scope="module")
def find():
    vad = Silero()

    def find(channels):
        activities = [measure(Sound(each), vad, Span(0, len(each) // 16)) for each in channels]
        found = find_microphones(activities)
        assert found is None or may_be_separate([each.level_db for each in activities])
        return [each.channel for each in found.found] if found and found.one_for_each_speaker else []

    return find


def together(*parts):
    """Each (start in seconds, samples) on a channel of its own."""
    voices = [np.concatenate([silence(start), samples * np.float32(0.4)]) for start, samples in parts]
    return [np.pad(voice, (0, max(map(len, voices)) - len(voice))) for voice in voices]


def conversation(overlap_s=0.0):
    first = speak(TEXT)
    return together((0, first), (len(first) / SAMPLE_RATE - overlap_s, speak(OTHER, "john")))


def as_channels(folder, channels):
    return write_wav(folder / "in.wav", np.stack(channels, axis=1))


def as_tracks(folder, channels, *options):
    files = [write_wav(folder / f"{at}.wav", each) for at, each in enumerate(channels)]
    inputs = [part for file in files for part in ("-i", file)]
    maps = [part for at in range(len(channels)) for part in ("-map", at)]
    ffmpeg(*inputs, *maps, "-c:a", "flac", *options, folder / "in.mkv")
    return folder / "in.mkv"


def spanish(folder):
    subprocess.run(["espeak-ng", "-v", "es", "-s", "150", "-w", folder / "es.wav", SPANISH], check=True)
    return np.frombuffer(ffmpeg("-i", folder / "es.wav", "-ar", SAMPLE_RATE, "-f", "f32le", "-"), np.float32)


def plain(text):
    return text.lower().replace("7", "seven").replace(".", "").replace(",", "").split()


def assert_said(transcript, expected):
    """Each speaker has their own text, with at most one word wrong, and nobody else speaks."""
    heard = {}
    for word in transcript.words:
        heard.setdefault(word.speaker, []).extend(plain(word.text))
    assert list(heard) == list(expected), transcript.text
    for speaker, text in expected.items():
        assert Levenshtein.distance(heard[speaker], plain(text)) <= 1, " ".join(heard[speaker])
    assert all(one.start_ms <= other.start_ms for one, other in pairwise(transcript.words))


BOTH = {"Speaker 1": TEXT, "Speaker 2": OTHER}


@pytest.mark.parametrize("save", [as_channels, as_tracks])
def test_both_are_captioned_whole_when_they_talk_at_once(tiny, tmp_path, save):
    transcript = tiny.transcribe(save(tmp_path, conversation(overlap_s=8)[::-1]))
    assert_said(transcript, BOTH)
    assert transcript.findings == ()


@pytest.mark.parametrize(
    "record",
    [
        lambda voices: in_room(voices, -12),
        lambda voices: in_room(voices, -18, delay_ms=250),
        lambda voices: [each * gain(db) for each, db in zip(in_room(voices, -15), (0, -25), strict=True)],
        lambda voices: [voices[0] + 0.2 * voices[1], voices[1] + 0.2 * voices[0]],
    ],
    ids=["room", "echo", "unequal gains", "crosstalk"],
)
def test_bleed_is_captioned_once(tiny, tmp_path, record):
    assert_said(tiny.transcribe(as_channels(tmp_path, record(conversation(overlap_s=1.5)))), BOTH)


def test_a_track_that_mixes_the_others_adds_nobody(tiny, tmp_path):
    voices = in_room(conversation(), -20)
    assert_said(tiny.transcribe(as_tracks(tmp_path, [sum(voices), *voices])), BOTH)


@pytest.mark.parametrize(
    ("titles", "names"), [(("Host", "Guest"), ("Host", "Guest")), (("Mic/Aux", "Guest"), tuple(BOTH))]
)
def test_titles_name_the_speakers_unless_they_name_the_equipment(tiny, tmp_path, titles, names):
    tags = [part for at, title in enumerate(titles) for part in (f"-metadata:s:a:{at}", f"title={title}")]
    transcript = tiny.transcribe(as_tracks(tmp_path, conversation(), *tags))
    assert_said(transcript, dict(zip(names, (TEXT, OTHER), strict=True)))


@pytest.mark.parametrize(
    "tags",
    [
        "-metadata:s:a:0 language=eng -metadata:s:a:1 language=fra",
        "-metadata:s:a:1 title=Commentary",
        "-disposition:a:1 visual_impaired",
    ],
)
def test_a_track_that_its_tags_set_apart_is_no_microphone(tiny, tmp_path, tags):
    assert_said(tiny.transcribe(as_tracks(tmp_path, conversation(), *tags.split())), {"": TEXT})


def test_a_named_track_is_captioned_alone(tiny, tmp_path):
    assert_said(tiny.transcribe(as_tracks(tmp_path, conversation()), Options(audio_track=2)), {"": OTHER})


@pytest.mark.parametrize("save", [as_channels, as_tracks])
def test_a_dub_with_no_tag_is_left_out(tiny, tmp_path, save, caplog):
    caplog.set_level(logging.INFO, "captioner")
    path = save(tmp_path, together((0, speak(TEXT)), (0, spanish(tmp_path))))
    assert_said(tiny.transcribe(path), {"": TEXT})
    assert "2 has another language at the same time" in caplog.text


def test_the_given_language_picks_a_dub_with_no_tag(tiny, tmp_path):
    path = as_channels(tmp_path, together((0, spanish(tmp_path)), (0, speak(TEXT))))
    assert_said(tiny.transcribe(path, Options(language="en")), {"": TEXT})


def test_a_description_with_no_tag_is_left_out(tiny, tmp_path):
    programme, narrator = conversation()
    assert_said(tiny.transcribe(as_tracks(tmp_path, [programme, 0.5 * programme + narrator])), {"": TEXT})


def test_a_commentary_with_no_tag_is_listed(tiny, tmp_path):
    voices = together((0, np.tile(speak(TEXT), 4)), (0, np.tile(speak(OTHER, "john"), 4)))
    transcript = tiny.transcribe(as_tracks(tmp_path, voices))
    assert "horses" not in transcript.text
    assert any("Track 2 has other speech throughout" in each.message for each in transcript.findings)


def test_a_room_microphone_on_a_second_track_adds_its_words_and_no_speaker(tiny, tmp_path):
    near, far = conversation()
    room = across_room(near, -3, 1) * 0.3 + 0.7 * near + far
    transcript = tiny.transcribe(as_tracks(tmp_path, [near + 0.01 * far, room]))
    assert_said(transcript, {"": f"{TEXT} {OTHER}"})


def test_a_script_is_timed_on_every_track_and_gets_its_speakers(tiny, tmp_path):
    (tmp_path / "script.txt").write_text(f"{TEXT} {OTHER}")
    transcript = tiny.transcribe(as_tracks(tmp_path, conversation()), Options(script=tmp_path / "script.txt"))
    assert_said(transcript, BOTH)
    assert transcript.findings == ()


def three_voices():
    return in_turns([np.tile(speak(TEXT, voice), 2) * 0.4 for voice in VOICES], [4, 3, 3])


def test_the_review_page_of_saved_words_shows_every_microphone(tmp_path):
    voices = conversation()
    words = [Word("One.", 0, 500, speaker="Ann"), Word("Two.", 9000, 9500, speaker="Bo")]
    page, options = tmp_path / "page.html", Options(media=as_tracks(tmp_path, voices))
    peaks = np.array(list(caption(Transcript("en", words), page, options=options).transcript.media.waveform))
    for voice in voices:
        assert peaks[np.abs(voice).argmax() // 16 // WAVEFORM_STEP_MS - 1 :][:3].max() == 255


def test_the_review_page_plays_every_microphone_at_one_loudness(tmp_path):
    first, second = conversation()
    options = Options(media=as_tracks(tmp_path, [first, second / 10]))
    caption(Transcript("en", [Word("One.", 0, 500)]), tmp_path / "page.html", options=options)
    with open_audio(tmp_path / "in.mkv.playable.m4a") as audio:
        played = audio.read(0, len(first) // 16 + 1)[: len(first)]
    likeness = [np.corrcoef(played, voice)[0, 1] for voice in (first, second)]
    assert min(likeness) > 0.5


def test_each_of_three_microphones_is_found_among_a_mix_and_an_empty_seat(find):
    voices = three_voices()
    own = in_room(voices, -14)
    empty = sum(across_room(voice, -14, 90 + at) for at, voice in enumerate(voices))
    assert find([sum(own), *own, empty]) == [1, 2, 3]


STEREO = {
    "panned": lambda a, b, c, t: [0.7 * a + 0.3 * b, 0.3 * a + 0.7 * b],
    "left, centre and right": lambda a, b, c, t: [a + 0.7 * b, 0.7 * b + c],
    "close and room microphones": lambda a, b, c, t: [a, across_room(a, -6, 1)],
    "spaced pair": lambda a, b, c, t: [across_room(a + b, 0, 1), across_room(a + b, 0, 2)],
    "walking away": lambda a, b, c, t: [a + b + c, across_room(a + b + c, 0, 1) * gain(-25 * t)],
    "crossing the picture": lambda a, b, c, t: [(a + b + c) * (1 - t), (a + b + c) * t],
    "one channel late": lambda a, b, c, t: [a + b, np.roll(a + b, 3000)],
    "a radio microphone drops out": lambda a, b, c, t: [(a + b + c) * (t < 0.6), a + b + c],
    "music on the other side": lambda a, b, c, t: [a + b, np.resize(music(8), len(a))],
}


@pytest.mark.parametrize("record", STEREO.values(), ids=STEREO)
def test_ordinary_stereo_has_no_speakers(find, record):
    voices = three_voices()
    assert find(record(*voices, np.linspace(0, 1, len(voices[0])))) == []


@pytest.mark.parametrize("seed", range(5))
def test_sound_and_words_laid_end_to_end_come_back_to_their_own_places(seed):
    random = np.random.default_rng(seed)
    count, frames = random.integers(2, 6), random.integers(40, 400)
    sounds = [Sound(random.uniform(-1, 1, frames * 512)) for _ in range(count)]
    activity = Activity(np.ones(frames, np.float32), np.zeros(frames, np.float32))
    joined = EndToEnd([Recording("a.wav", sound, activity) for sound in sounds])
    starts = (32 * np.flatnonzero(joined.recording.activity.speech)).tolist()
    words = [Word("a", start, start + 32) for start in starts]
    heard = iter(words)
    for sound, part in zip(sounds, joined.parted(words), strict=True):
        assert len(part) == frames
        for word, laid in zip(part, heard, strict=False):
            expected = sound.read(word.start_ms, word.end_ms)
            assert np.array_equal(joined.recording.audio.read(laid.start_ms, laid.end_ms), expected)
