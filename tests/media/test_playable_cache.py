import os
import random
import stat
import time
from contextlib import suppress

import av
import pytest

from captioner.core.errors import CaptionerError, JobCancelledError, OutputError
from captioner.core.types import MediaInfo
from captioner.media.playable import cache
from captioner.media.probe import probe
from captioner.pipeline.playback import playable_versions


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "playable"


@pytest.fixture
def film(make):
    return make("-i v.mp4 -i s.wav -t 3 -c copy film.mkv")


def kinds(path):
    with av.open(str(path)) as media:
        return sorted(stream.type for stream in media.streams)


def test_the_sound_comes_first_and_the_copy_is_private_and_reused(film, folder):
    steps = []
    sound, whole = playable_versions(film, probe(film), steps.append)
    assert (sound.is_final, sound.media_type, kinds(sound.path)) == (False, "audio/mp4", ["audio"])
    assert (whole.is_final, whole.media_type, kinds(whole.path)) == (True, "video/mp4", ["audio", "video"])
    done = [step.done for step in steps if step.label == steps[-1].label]
    assert len(done) > 2 and done == sorted(done) and done[-1] == steps[-1].total
    assert os.name == "nt" or [stat.S_IMODE(p.stat().st_mode) for p in (folder, whole.path)] == [0o700, 0o600]
    steps.clear()
    assert list(playable_versions(film, probe(film), steps.append)) == [whole] and not steps
    os.utime(film, (0, 0))
    assert list(playable_versions(film, probe(film)))[-1].path != whole.path


def test_a_cancelled_copy_leaves_only_the_finished_sound(film, folder):
    def cancel(step):
        if "sound" not in step.label and step.task == "copy" and step.done > 900:
            raise JobCancelledError("Stopped.")

    with pytest.raises(JobCancelledError):
        list(playable_versions(film, probe(film), cancel))
    assert [path.suffix for path in folder.iterdir()] == [".m4a"]


def test_a_file_that_a_browser_failed_on_is_encoded_afresh_and_stays_so(make):
    path = make("-i v.mp4 -i s.wav -t 3 o.mp4")
    assert [version.path for version in playable_versions(path, probe(path))] == [path]
    *_, afresh = playable_versions(path, probe(path), distrust=True)
    assert afresh.path != path and list(playable_versions(path, probe(path))) == [afresh]


def test_the_copies_longest_unused_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    names = [f"{number:032x}.mp4" for number in range(5)]

    def store(name, size, days_ago=0):
        path = cache.store(name, lambda path: path.write_bytes(bytes(size)))
        os.utime(path, (time.time() - days_ago * 86_400, 0))

    store(names[0], 10, days_ago=31)
    (folder / "notes.txt").write_bytes(bytes(1000))
    store(names[1], 100, days_ago=2)
    assert cache.find(names[0]) is None
    store(names[2], 100, days_ago=1)
    assert cache.find(names[1])
    store(names[3], 100)
    assert sorted(path.name for path in folder.iterdir()) == [names[1], names[3], "notes.txt"]
    store(names[4], 300)
    assert sorted(path.name for path in folder.iterdir()) == [names[4], "notes.txt"]


def test_a_cache_that_cannot_be_written_is_explained(film, folder):
    folder.parent.touch()
    with pytest.raises(OutputError, match="CAPTIONER_CACHE"):
        list(playable_versions(film, MediaInfo()))


@pytest.mark.parametrize(
    "encoding",
    ["-c:v libx264 o.mp4", "-c:v libx264 -c:a aac o.mkv", "-c:v libx264 -c:a aac o.ts", "o.avi", "-vn o.mp3"],
)
def test_random_damage_gives_a_copy_or_a_clear_error(make, encoding):
    path, outcomes = make(f"-i v.mp4 -i s.wav -t 1.5 {encoding}"), []
    whole = path.read_bytes()
    for seed in range(int(os.environ.get("CAPTIONER_FUZZ_CASES", "6"))):
        chance, data = random.Random(seed), bytearray(whole)
        for _ in range(chance.choice([1, 5, 40])):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (damaged := path.with_stem(str(seed))).write_bytes(data)
        with suppress(CaptionerError):
            *_, last = playable_versions(damaged, probe(damaged), distrust=seed % 2 == 1)
            outcomes.append(kinds(last.path))
    assert outcomes and all("audio" in each or "video" in each for each in outcomes)
