"""Real servers on loopback, and requests that no well-behaved client would send."""

import io
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from functools import cache

import openai
import requests

from captioner.web.runner import listening, serving
from captioner.web.service.app import access_for, make_app
from captioner.web.service.queue import Limits, Queue
from tests.speech import ffmpeg, speech_file

SENTENCE = "The morning train left the station a little after seven."
TRANSCRIPTIONS = "/v1/audio/transcriptions"
FORM = "multipart/form-data; boundary=cut"


class Server:
    def __init__(self, url):
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False
        self.client = self.client_with("any")

    def client_with(self, key):
        """It holds every answer to its own types."""
        return openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=key,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
            _strict_response_validation=True,
        )

    def transcribe(self, data=None, name="a.wav", **fields):
        file = name, io.BytesIO(wav() if data is None else data)
        return self.client.audio.transcriptions.create(file=file, **{"model": "whisper-1", **fields})

    def post(self, path, **settings):
        return self.session.post(self.url + path, timeout=120, **settings)

    def as_bazarr(self, path, sound, **query):
        return self.post(path, params={**query, "encode": "false"}, files={"audio_file": sound})

    def begin(self, body=b"", length=None, path=TRANSCRIPTIONS, header=""):
        """A connection that has sent this much of a request."""
        connection = socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2])), timeout=60)
        header = header or f"Content-Length: {length or len(body)}"
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n{header}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return connection


@contextmanager
def started(engine, *, jobs=8, waiting=8, upload_bytes=50_000_000, key=None, names=(), opens_bazarr=False):
    with listening() as listener, closing(Queue(Limits(jobs, waiting, upload_bytes))) as queue:
        access = access_for(listener, key, names, opens_bazarr=opens_bazarr)
        with serving(make_app(engine, queue, access), listener):
            yield Server(listener.url)


def form(data, field="file", **fields):
    parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    parts.append((f'name="{field}"; filename="a"', data))
    body = b"".join(
        f"--cut\r\nContent-Disposition: form-data; {h}\r\n\r\n".encode() + v + b"\r\n" for h, v in parts
    )
    return body + b"--cut--\r\n"


def status_of(connection):
    return int(connection.recv(4096).split()[1])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wav(text=SENTENCE, voice="ljspeech"):
    return speech_file(text, voice).read_bytes()


def raw(path):
    """As Bazarr encodes it."""
    return ffmpeg("-i", path, "-f", "s16le", "-ac", 1, "-ar", 16000, "-")


@cache
def spanish():
    text = (
        "Buenos días a todos. Hoy vamos a hablar de la historia de nuestra ciudad. "
        "Es muy importante para mi familia. Muchas gracias."
    )
    return subprocess.check_output(["espeak-ng", "-v", "es-419", "-s", "140", "--stdout", text])
