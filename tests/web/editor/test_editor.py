"""The editor's server, on a port of its own, and the command as a process."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import av
import pytest

from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.editing.workspace import Workspace
from captioner.web.editor import tickets
from captioner.web.editor.running import prepared
from captioner.web.runner import serving
from tests.fakes import COMMAND, process
from tests.speech import ffmpeg, silence, speak, write_wav

SENTENCE = "The quick brown fox jumps over the lazy dog."
SRT = "1\n00:00:00,900 --> 00:00:04,500\n{\\an8}The quick round box jumps over the hazy log.\n\n"


class Page:
    def __init__(self, address):
        self.address, self._parts = address, urlsplit(address)

    def open(self, route, body=None, **headers):
        connection = HTTPConnection(self._parts.netloc, timeout=120)
        path = route if route.startswith("/") else self._parts.path + route
        body = body if isinstance(body, bytes | None) else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"connection": "close"}
        connection.request("GET" if body is None else "POST", path, body, headers)
        return closing(connection.getresponse())

    def ask(self, route, body=None, status=200, **headers):
        with self.open(route, body, **headers) as response:
            content = response.read()
            assert response.status == status, content
            return json.loads(content)

    def texts(self):
        return [" ".join(word[0] for line in cue[4] for word in line) for cue in self.ask("document")["cues"]]

    def wait_for(self, event, condition=bool, since=0):
        with self.open(f"events?since={since}") as response:
            for line in response:
                if line.startswith(b"event: "):
                    name = line[7:].strip().decode()
                elif (
                    line.startswith(b"data: ")
                    and name == event
                    and condition(content := json.loads(line[6:]))
                ):
                    return content
        raise AssertionError(f"The stream ended with no {event}.")

    def finish(self, task):
        return self.wait_for("task", lambda state: state["id"] == task["id"] and state["status"] != "running")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    write_wav(folder / "a.wav", silence(1), speak(SENTENCE), silence(2))
    picture = ("-f", "lavfi", "-i", "color=black:160x90:rate=10")
    ffmpeg(*picture, "-i", "a.wav", "-shortest", "-pix_fmt", "yuv420p", "a.mp4", cwd=folder)
    return (folder / "a.mp4").read_bytes()


@pytest.fixture(autouse=True)
def folder(video, tmp_path, monkeypatch):
    (folder := tmp_path / "films").mkdir()
    monkeypatch.setenv("CAPTIONER_STATE", str(tmp_path / "state"))
    monkeypatch.chdir(folder)
    Path("a.mp4").write_bytes(video)
    Path("a.srt").write_text(SRT)
    return folder


@pytest.fixture
def page():
    workspace = Workspace.find(Path("a.mp4"), None)
    options, models = Options(language="en"), ModelOptions(model="tiny")
    with prepared(workspace, options, models) as ready, serving(ready.app, ready.listener):
        yield Page(ready.address)


@contextmanager
def started(*args, **settings):
    command = [*COMMAND, "edit", "a.mp4", *args]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings
    ) as child:
        try:
            address = child.stdout.readline().strip()
            assert address, child.stderr.read()
            yield child, Page(address)
        finally:
            child.kill()


def test_another_tab_hears_of_an_edit_and_its_stale_one_is_refused(page):
    edit = {"type": "text", "cue": 1, "revision": 0}
    patch = page.ask("edits", edit | {"text": "One", "tab": "a"})
    assert page.wait_for("patch", lambda heard: heard["tab"] == "a") == patch
    assert "another tab" in page.ask("edits", edit | {"text": "Two", "tab": "b"}, 409)["error"]
    assert page.wait_for("patch", since=99)["reload"]
    page.ask("edits", [{"type": "merge", "cue": 1}, {"type": "text", "cue": 1, "text": "Closing"}])
    assert page.texts() == ["Closing"]


def test_nothing_is_served_without_the_token_or_to_another_site(page):
    for path in ("/", "/document", "/media", f"/{'0' * 32}/document", "/open/../document"):
        page.ask(path, status=401)
    page.ask("save", {}, 403, origin="http://127.0.0.1:1")
    page.ask("document", status=403, host="example.test")
    for route in ("a.srt", "../a.srt", "media/../../a.srt", "media?version=a.srt"):
        page.ask(route, status=404)
    with page.open("") as response:
        assert response.getheader("referrer-policy") == "no-referrer" and not response.getheader("set-cookie")
        assert page.address.split("/")[-2].encode() not in response.read()


def test_a_request_names_no_path_preset_file_or_model(page, folder):
    Path("mine.toml").write_text("[layout]\nmax_chars = 5\n")
    page.ask("edits", {"type": "preset", "name": "mine.toml"}, 400)
    page.ask("export", {"format": "../b.srt"}, 400)
    assert page.ask("export", {"format": "vtt", "path": "b.vtt"})["message"] == f"Wrote {folder / 'a.vtt'}."
    with page.open("download", {"format": "txt"}) as response:
        assert response.getheader("content-disposition").endswith("''a.txt") and b"hazy" in response.read()


def test_bad_requests_get_one_message(page):
    for body in (b"{", b"\xff", b"[" * 100_000, b"5", b'{"type": []}'):
        assert page.ask("edits", body, 400)["error"]
    assert "1 MB" in page.ask("edits", b" " * 1_000_001, 413)["error"]
    page.ask("events?since=soon", status=400)
    page.ask("tasks", {"kind": "recognize", "start": 900_000, "end": 901_000}, 400)
    page.ask("tasks", {"kind": "recognize", "start": 0, "end": 1000, "language": "Elvish"}, 400)


def test_the_recording_is_served_in_ranges(page, video):
    source = page.wait_for("source", lambda content: content["source"])["source"]
    with page.open(source, range="bytes=4-11") as response:
        assert (response.status, response.read()) == (206, video[4:12])


def test_a_ticket_is_good_once(page):
    ticket = "/" + tickets.ticket_address(page.address).split("/", 3)[3]
    for path, status in ((ticket + "0", 403), ("/open?ticket=%C3%A9", 403), (ticket, 303), (ticket, 403)):
        with page.open(path) as response:
            assert response.status == status
            assert response.getheader("location") == (urlsplit(page.address).path if status == 303 else None)


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="It starts a client as another user."
)
def test_another_user_cannot_spend_a_ticket(page):
    address = urlsplit(tickets.ticket_address(page.address))
    request = f"GET /open?{address.query} HTTP/1.0\\r\\nHost: {address.netloc}\\r\\n\\r\\n"
    script = f"exec 3<>/dev/tcp/127.0.0.1/{address.port}; printf '{request}' >&3; head -1 <&3"
    answers = [subprocess.check_output(["bash", "-c", script], user=user, cwd="/") for user in (65534, 0)]
    assert [answer.split()[1] for answer in answers] == [b"403", b"303"]


def test_cues_are_held_to_the_speech_after_an_edit(page):
    page.ask("edits", {"type": "times", "cue": 1, "start": 0, "end": 500})
    patch = page.wait_for(
        "patch", lambda patch: any(i["id"].startswith("sync") for i in patch["issues"]["added"])
    )
    page.ask("save", {})
    checked = json.loads(process("check", "a.srt", "--media", "a.mp4", "-l", "en", "--json").stdout)[
        "breaches"
    ]
    shown = page.ask("document")["issues"]
    assert not patch["splices"] and sorted(i["message"] for i in shown) == sorted(
        b["message"] for b in checked
    )


def test_a_span_is_recognised_again_as_one_step(page):
    done = page.finish(page.ask("tasks", {"kind": "recognize", "start": 2000, "end": 2100}, 202))
    assert done["status"] == "done", done
    (cue,) = page.ask("document")["cues"]
    assert "lazy dog" in page.texts()[0] and cue[3] == "top" and 800 < cue[1] < 1400
    page.ask("edits", {"type": "undo"})
    assert "hazy log" in page.texts()[0]


def test_a_preset_that_snaps_to_shots_looks_for_them_first(page):
    assert "shot changes" in page.ask("edits", {"type": "preset", "name": "netflix"})["message"]
    assert page.wait_for("patch", lambda patch: patch["reload"])["state"]["preset"] == "netflix"


def test_burn_draws_the_edited_text(page):
    page.ask("edits", {"type": "times", "cue": 1, "start": 5000, "end": 5500})
    assert page.finish(page.ask("tasks", {"kind": "burn"}, 202))["message"].endswith("a.captioned.mp4.")
    with av.open("a.captioned.mp4") as file:
        lit = [frame.time for frame in file.decode(video=0) if frame.to_ndarray(format="gray").max() > 100]
    assert lit[0] == pytest.approx(5.0) and 5.39 < lit[-1] < 5.5


def test_a_cancelled_burn_leaves_nothing(page, monkeypatch):
    from captioner.media import burn

    cancelled, real = threading.Event(), burn.burn
    monkeypatch.setattr(burn, "burn", lambda *args, **more: cancelled.wait(60) and real(*args, **more))
    task = page.ask("tasks", {"kind": "burn"}, 202)
    page.ask("tasks", {"kind": "burn"}, 409)
    page.ask(f"tasks/{task['id']}/cancel", {})
    cancelled.set()
    assert page.finish(task)["status"] == "cancelled" and len(list(Path().iterdir())) == 2


@pytest.mark.skipif(os.name != "posix", reason="The browser is a shell script.")
def test_a_killed_editor_loses_no_edit_that_it_answered(tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/opened\n')
    browser.chmod(0o700)
    with started("--no-browser") as (child, page):
        second = process("edit", "a.mp4", "a.srt", env=os.environ | {"BROWSER": str(browser)})
        assert (second.returncode, second.stdout.decode().strip()) == (0, page.address)
        opened, token = (tmp_path / "opened").read_text(), page.address.split("/")[-2]
        assert "ticket=" in opened and token not in opened
        answered = 0
        with pytest.raises((OSError, HTTPException)):
            while True:
                page.ask("edits", {"type": "text", "cue": 1, "text": str(answered + 1)})
                if (answered := answered + 1) == 5:
                    threading.Timer(0.02, child.kill).start()
        assert token not in child.stderr.read()
    with started("--no-browser") as (_, again):
        assert again.texts()[0] in (str(answered), str(answered + 1))
        again.ask(f"/{token}/document", status=401)
    assert Path("a.srt").read_text() == SRT


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["b.mp4"], "b.mp4 does not exist"),
        (["a.mp4", "b.srt"], "b.srt does not exist"),
        (["a.srt", "a.mp4"], "Name the recording first"),
        (["a.mp4", "a.mp4"], "a.mp4"),
        (["."], "is a folder"),
        (["a.mp4", "-p", "netflx"], "netflx"),
    ],
)
def test_bad_arguments_get_one_message(run, folder, args, message):
    os.chdir(folder)
    output = run("edit", *args, "--no-browser", code=1).output
    assert message in output and output.count("\n") == 1 and "Unexpected" not in output
