"""The script in a real mpv, driven by its key."""

import json
import os
import re
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.integrations.hosts import (
    CAPTIONER,
    HILLS,
    INTEGRATIONS,
    MORNING,
    PATIENCE_S,
    TINY,
    calls,
    has_ended,
    host,
    stand_in,
    wait_for,
)
from tests.speech import SAMPLE, ffmpeg, silence, speak, speech_file, write_wav

SRT = "1\n00:00:00,000 --> 00:00:09,000\nNew\n\n"
# Root may write to a read-only folder, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and os.geteuid() == 0 else []


class Player:
    def __init__(self, process, connection):
        self.process, self._connection = process, connection
        self._lines = connection.makefile("rb")
        self.messages, self.log = [], []
        self.ask("request_log_messages", "v")

    def ask(self, *command):
        self._connection.sendall(json.dumps({"command": command}, ensure_ascii=False).encode() + b"\n")
        while "event" in (reply := json.loads(self._lines.readline())):
            self.log.append(reply.get("text", reply["event"]))
            if reply.get("prefix") == "captioner" and reply["level"] in ("info", "error"):
                self.messages.append(reply["text"].strip())
        return reply.get("data")

    def __getitem__(self, name):
        return self.ask("get_property", name)

    def open(self, name):
        self._until_playing("loadfile", str(name))

    def text_at(self, seconds):
        self._until_playing("seek", seconds, "absolute+exact")
        return self["sub-text"] or ""

    def _until_playing(self, *command):
        self.log.clear()
        self.ask(*command)
        wait_for(lambda: self["pid"] and "playback-restart" in self.log)

    def press(self):
        self.ask("keypress", "Ctrl+g")

    def message(self):
        wait_for(lambda: self["pid"] and self.messages)
        return self.messages.pop(0)

    def caption(self):
        self.press()
        return self.message()


@pytest.fixture
def play(tmp_path, small_models):
    """Starts mpv in tmp_path, paused, with the script installed as the manual says."""
    mpv = host("mpv")

    def play(name, *flags, program=CAPTIONER, args=TINY):
        config = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path must be short.
        (config / "scripts").symlink_to(INTEGRATIONS / "mpv")
        (config / "script-opts").mkdir()
        (config / "script-opts/captioner.conf").write_text(f"program={program}\nargs={args}\n")
        command = [*AS_A_USER, mpv, f"--config-dir={config}", f"--input-ipc-server={config / 'ipc'}"]
        command += ["--vo=null", "--ao=null", "--idle", "--pause", "--keep-open", "--no-terminal", *flags]
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment))
        stack.callback(process.terminate)
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(PATIENCE_S)
        wait_for(lambda: connection.connect_ex(str(config / "ipc")) == 0)
        player = Player(process, connection)
        wait_for(lambda: "captioner/toggle" in str(player["input-bindings"]))
        if name:
            player.open(name)
        return player

    with ExitStack() as stack:
        yield play


def video(path, *sounds, flags=()):
    inputs = [arg for sound in sounds for arg in ("-i", sound)]
    maps = [arg for index in range(len(sounds) + 1) for arg in ("-map", index)]
    ffmpeg("-f", "lavfi", "-i", "color=s=64x36:d=8", *inputs, *maps, "-c:a", "aac", "-g", 5, *flags, path)
    return path


def test_it_captions_the_playing_track_and_leaves_the_users_subtitles(play, tmp_path):
    stem = """-it's "ça" {\\b1} $HOME ${path} 100% 日本"""
    video(tmp_path / f"{stem}.mkv", speech_file(MORNING), speech_file(HILLS))
    (tmp_path / f"{stem}.srt").write_text(mine := SRT.replace("New", "Mine"))
    player = play(f"{stem}.mkv", "--aid=2", "--no-sub-visibility")
    assert player.text_at(1) == "Mine"
    assert player.caption() == f"Saved {stem}.2.srt"
    assert "green hills" in player.text_at(1) and player["sub-visibility"]
    assert (tmp_path / f"{stem}.srt").read_text() == mine
    assert not list((tmp_path / "cache/captioner-mpv").iterdir())


@pytest.mark.parametrize(
    ("name", "flags"), [("a.ts", []), ("a.mkv", []), ("a.mkv", ["--rebase-start-time=no"])]
)
def test_captions_are_in_sync_where_timestamps_start_late(play, tmp_path, name, flags):
    sound = write_wav(tmp_path / "a.wav", silence(2), speak(MORNING))
    path = video(tmp_path / name, sound, flags=["-output_ts_offset", 600])
    # Another mpv says when the speech starts on its clock.
    detect = ["--no-config", "--no-video", "--ao=null", "--ao-null-untimed", "--msg-level=ffmpeg=v"]
    heard = subprocess.check_output([host("mpv"), *detect, "--af=silencedetect=-40dB:1", *flags, path])
    onset = float(re.search(rb"silence_end: ([\d.]+)", heard)[1])
    player = play(name, *flags, "--hr-seek-demuxer-offset=2")  # A seek in MPEG-TS would overshoot.
    assert player.caption() == "Saved a.srt"
    assert "morning train" in player.text_at(onset + 0.2)
    assert player.text_at(onset - 0.2) == ""


def test_an_external_track_is_counted_in_its_own_file_and_arguments_arrive_whole(play, tmp_path):
    video(tmp_path / "film.mkv", speech_file(MORNING))
    dub = video(tmp_path / "dub.mkv", speech_file(MORNING), speech_file(HILLS))
    args = r"""--vocabulary "O'Neil, Bo"  --preset C:\my\p.toml --text '' ;$(x)"""
    flags = ["--audio-file=dub.mkv", "--aid=3"]
    player = play((tmp_path / "film.mkv").as_uri(), *flags, program=stand_in(tmp_path, SRT), args=args)
    assert player.caption() == player.caption() == "Saved film.srt"  # The same captions make no second file.
    assert [track["type"] for track in player["track-list"]].count("sub") == 1
    sent = calls(tmp_path)[0]["args"]
    assert (tmp_path / sent[0]).samefile(dub) and sent[1:3] == ["--audio-track", "2"]
    assert sent[7:] == ["--vocabulary", "O'Neil, Bo", "--preset", r"C:\my\p.toml", "--text", "", ";$(x)"]


def test_a_read_only_folder(play, tmp_path):
    (folder := tmp_path / "disc").mkdir()
    path = video(folder / "a.mp4", speech_file(MORNING))
    folder.chmod(0o555)
    player = play(path)
    assert f"cannot be written, so the subtitles are in {tmp_path / 'cache'}" in player.caption()
    assert "morning train" in player.text_at(1)
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize("command", [("keypress", "Ctrl+g"), ("loadfile", str(SAMPLE)), ("quit",)])
def test_playback_goes_on_with_progress_shown_until_it_is_cancelled(play, tmp_path, command):
    path = video(tmp_path / "a.mp4", speech_file(MORNING))
    player = play(path, "--loop", "--no-pause", program=stand_in(tmp_path))
    player.ask("request_log_messages", "trace")
    player.press()
    pid, started = wait_for(lambda: calls(tmp_path))[0]["pid"], player["time-pos"]
    wait_for(lambda: player["time-pos"] != started and "captioner: Transcribing: 42%" in str(player.log))
    player.ask(*command)
    if command == ("quit",):
        assert player.process.wait(PATIENCE_S) == 0
    else:
        assert player.message() == "Cancelled."
    wait_for(lambda: has_ended(pid))
    assert not list(tmp_path.rglob("*.srt")) + list(tmp_path.rglob("*.progress"))


def test_what_cannot_be_captioned_gets_one_message(play, tmp_path):
    player = play(None, program=tmp_path / "absent")
    assert player.caption() == "No file is playing."
    player.open("av://lavfi:sine")
    assert "not a stream, URL or disc" in player.caption()
    (tmp_path / "cut.edl").write_text(f"# mpv EDL v0\n{SAMPLE},2,3\n")
    player.open("cut.edl")
    assert "put together from parts" in player.caption()
    player.open(video(tmp_path / "mute.mp4"))
    assert player.caption() == "No sound track is playing."
    player.open(SAMPLE)
    assert player.caption().startswith(f'Cannot start "{tmp_path / "absent"}".')
    assert not player.messages


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--language klingonese", "klingonese"),
        ("--no-such-flag", "No such option"),
        ("--text 'open", "A quote is not closed"),
        (TINY, "No speech was found."),
    ],
)
def test_captioners_own_words_are_shown(play, tmp_path, args, message):
    player = play(write_wav(tmp_path / "a.wav", silence(1)), args=args)
    assert message in player.caption()
    assert not list(tmp_path.rglob("*.srt"))
