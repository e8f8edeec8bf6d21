"""Who may ask, and the command itself."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from captioner.core.errors import OptionError
from captioner.web.runner import Listener
from captioner.web.service.app import access_for
from tests.speech import SAMPLE
from tests.web.service.servers import TRANSCRIPTIONS, Server, form, raw, started, wait_until, wav


def statuses(server, **headers):
    """Of an OpenAI route, a Bazarr route and the health check."""
    paths = ("/v1/models", "/status", "/health")
    return [server.session.get(server.url + path, headers=headers).status_code for path in paths]


def test_a_key_closes_bazarrs_routes_until_they_are_opened(engine):
    with started(engine, key="secret") as server:
        assert statuses(server) == [401, 401, 200]
        assert statuses(server, authorization="Bearer secret") == [200, 200, 200]
        refused = server.as_bazarr("/asr", bytes(32000))
        assert (refused.status_code, refused.content) == (401, b"")
        assert "--open-bazarr" in refused.headers["captioner-error"]
        with pytest.raises(openai.AuthenticationError):
            server.transcribe()


def test_opening_bazarrs_routes_opens_nothing_else(engine):
    with started(engine, names=["Captions.example:443"], opens_bazarr=True) as server:
        assert statuses(server, host="captions.example") == [401, 200, 200]
        assert statuses(server, host="other.example") == [403] * 3
        assert statuses(server, origin="https://other.example") == [403] * 3
        assert server.post(TRANSCRIPTIONS, files={"file": wav()}).status_code == 401


@pytest.mark.parametrize(
    ("host", "key", "names", "message"),
    [
        ("0.0.0.0", None, [], "needs a key"),
        ("::", None, [], "needs a key"),
        ("127.0.0.1", None, ["captions.example"], "needs a key"),
        ("0.0.0.0", "", [], "is empty"),
        ("0.0.0.0", "clé", [], "ASCII"),
        ("127.0.0.1", "secret", ["https://captions.example/"], "a name alone"),
    ],
)
def test_it_does_not_start_open(host, key, names, message):
    with pytest.raises(OptionError, match=message):
        access_for(Listener(None, host, 9000), key, names, opens_bazarr=False)


def test_a_bad_option_is_found_at_the_start(run):
    assert "no-such" in run("serve", "--port", 0, "-p", "no-such", code=1).output
    assert "absent" in run("serve", "--port", 0, "--key-file", "absent", code=1).output


def test_the_command_serves_until_it_is_terminated(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    command = "serve --port 0 -m tiny --aligner whisper --max-words 3 --low-memory --key-file key"
    key = {"authorization": "Bearer secret"}
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen(
            [sys.executable, "-m", "captioner", *command.split()],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(temporary)},
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            server = Server(
                next(found[0] for line in process.stderr if (found := re.search(r"http\S+", line)))
            )
            server.post("/asr?key=secret", headers={"authorization": "Bearer secret2"})
            server.client = server.client_with("secret")
            answer = server.transcribe(response_format="verbose_json")
            assert max(len(segment.text.split()) for segment in answer.segments) == 3
            running = pool.submit(
                server.post, "/asr?encode=false", files={"audio_file": raw(SAMPLE) * 40}, headers=key
            )
            wait_until(lambda: any(file.stat().st_size > 10**7 for file in temporary.glob("*/upload")))
            with server.begin(
                form(wav())[:999], header="Content-Length: 9999\r\nAuthorization: Bearer secret"
            ):
                wait_until(lambda: len(list(temporary.glob("*/upload"))) == 2)
                process.terminate()
                log = process.stderr.read()
        finally:
            process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert running.result().status_code == 503
    assert "a.wav" in log
    assert not re.search("secret|Traceback", log)
    assert not list(temporary.iterdir())
