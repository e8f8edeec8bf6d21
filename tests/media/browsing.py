"""Recordings that say what time it is, and a way to ask a real browser what it shows and plays after a seek.

Each frame carries its number in stripes, and has a red corner. Over a steady hum, a tone starts on each
second, at a pitch that tells which.
"""

import json
import os
import shutil
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from subprocess import DEVNULL, Popen

import numpy as np

from tests.browser.driving import find_browser
from tests.speech import ffmpeg

FPS, SECONDS, BITS = 25, 12, 9
_RATE, _LEAD_S, _TONE_S = 48_000, 0.15, 0.06
_LOWEST_HZ, _STEP_HZ, _PITCHES = 600, 200, 24

_RECORDER = """registerProcessor("recorder", class extends AudioWorkletProcessor {
  process([[samples]]) {
    // Silence is the player's own, while it waits: the recording always hums.
    if (samples?.some((sample) => Math.abs(sample) > 1e-4)) this.port.postMessage(samples.slice());
    return true;
  }
});"""
_PAGE = """<!doctype html><body><script>
const probe = async ([name, times, count, rate]) => {
  const video = document.createElement("video"), results = [];
  const next = (event) => new Promise((resolve, reject) => {
    video.addEventListener(event, resolve, { once: true });
    video.onerror = () => reject(new Error(video.error.message));
    setTimeout(() => reject(new Error(`no ${event}`)), 20000);
  });
  document.body.replaceChildren(video);
  video.src = URL.createObjectURL(await (await fetch(name, { cache: "no-store" })).blob());
  await next("loadeddata");
  if (!window.sound) {
    window.sound = new AudioContext({ sampleRate: rate });
    await sound.audioWorklet.addModule("recorder.js");
    await Promise.race([sound.resume(), new Promise((resolve) => setTimeout(resolve, 5000))]);
  }
  if (sound.state !== "running") throw new Error("The browser has no sound device.");
  const source = sound.createMediaElementSource(video);
  const canvas = Object.assign(document.createElement("canvas"), { width: 72, height: 8 }).getContext("2d");
  for (const [time, listens] of times) {
    video.currentTime = time;
    await next("seeked");
    await new Promise((resolve) => setTimeout(resolve, 100));  // The frame is handed over after the event.
    if (video.videoWidth) canvas.drawImage(video, 0, 0, 72, 8);
    const samples = [], pixels = [...canvas.getImageData(0, 0, 72, 8).data];
    if (listens) {
      const mono = { channelCount: 1, channelCountMode: "explicit" };
      const recorder = new AudioWorkletNode(sound, "recorder", mono);
      source.connect(recorder).connect(sound.destination);
      await new Promise((resolve, reject) => {
        recorder.port.onmessage = ({ data }) => samples.push(...data) >= count && resolve();
        setTimeout(resolve, 8000);
        video.play().catch(reject);
      });
      video.pause();
      recorder.port.onmessage = null;
      source.disconnect();
      recorder.disconnect();
    }
    results.push({ pixels, samples, size: [video.videoWidth, video.videoHeight] });
  }
  video.removeAttribute("src");
  video.load();
  return results;
};
(async () => {
  for (let answer = null; ; ) {
    const question = await (await fetch("next", { method: "POST", body: JSON.stringify(answer) })).json();
    answer = await probe(question).catch(String);
  }
})();
</script>"""
_CHROMIUM_FLAGS = [
    "--no-sandbox",
    "--autoplay-policy=no-user-gesture-required",
    "--disable-background-networking",
    "--mute-audio",
]
# Without a sound device, real or mock, Firefox lets no page listen.
_FIREFOX_SETTINGS = [
    ("media.autoplay.default", 0),
    ("media.volume_scale", "0.0"),
    ("media.cubeb.force_mock_context", True),
]


def tones(seconds, first=0):
    time = np.arange(seconds * _RATE) / _RATE
    pitch = _LOWEST_HZ + _STEP_HZ * ((time.astype(int) + first) % _PITCHES)
    tone = np.sin(2 * np.pi * pitch * (time % 1)) * (time % 1 < _TONE_S)
    return (0.6 * tone + 0.03 * np.sin(2 * np.pi * 220 * time)).astype(np.float32)


def make_ingredients(folder):
    """v.mp4 and s.wav. In other.wav the tones are 12 seconds on, and in varied.wav the first half hisses."""
    frames = np.zeros((FPS * SECONDS, 80, 144, 3), np.uint8)
    bits = np.arange(len(frames))[:, None] >> np.arange(BITS) & 1
    frames[:, :40] = 255 * np.repeat(bits, 16, axis=1)[:, None, :, None]
    frames[:, 40:, :48, 0] = 255
    frames.tofile(folder / "frames")
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "144x80", "-r", str(FPS), "-i", "frames"]
    ffmpeg(*raw, "-pix_fmt", "yuv420p", "-g", "50", "v.mp4", cwd=folder)
    varied = tones(120)
    varied[: 60 * _RATE] += np.random.default_rng(0).normal(0, 0.02, 60 * _RATE)
    for name, samples in {"s": tones(SECONDS), "other": tones(SECONDS, 12), "varied": varied}.items():
        samples.tofile(folder / "samples")
        ffmpeg("-f", "f32le", "-ar", str(_RATE), "-i", "samples", f"{name}.wav", cwd=folder)
    for name in ("frames", "samples"):
        (folder / name).unlink()


def read_picture(pixels):
    """The frame's number, from upright RGB."""
    height, width = pixels.shape[:2]
    red, green, _ = pixels[height * 7 // 8, width // 6, :3].astype(int)
    assert red > green + 60, "The red corner is not at the bottom left."
    stripes = pixels[height // 8, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1] > 100
    return int(stripes @ (1 << np.arange(BITS)))


def read_tone(samples, rate):
    """When the first tone starts, in seconds, and the number of its pitch."""
    assert np.abs(samples).max(initial=0) > 0.2, "There is no tone."
    onset = int(np.argmax(np.abs(samples) > 0.5 * np.abs(samples).max()))
    spectrum = np.abs(np.fft.rfft(samples[onset : onset + int(_TONE_S * rate)], rate))
    return onset / rate, round((int(spectrum.argmax()) - _LOWEST_HZ) / _STEP_HZ)


@dataclass
class Seen:
    frame: int | None
    size: tuple[int, int]
    tone_s: float | None
    """On the browser's clock."""
    pitch: int | None


class Browser:
    def __init__(self, server, folder):
        self._server, self._folder = server, folder

    def seek(self, path, times, *, listens=True):
        """For each time at which a tone should start: the frame that is shown then, and the tone."""
        shutil.copy(path, self._folder / f"played{path.suffix}")
        steps = [[(time + 0.5 / FPS, False), (time - _LEAD_S, listens)] for time in times]
        arguments = [f"played{path.suffix}", [s for pair in steps for s in pair], 2 * _LEAD_S * _RATE, _RATE]
        self._server.questions.put(arguments)
        results, seen = self._server.answers.get(timeout=120), []
        assert isinstance(results, list), results
        for time, shown, heard in zip(times, results[::2], results[1::2], strict=True):
            frame = read_picture(np.reshape(shown["pixels"], (8, 72, 4))) if shown["size"][0] else None
            onset, pitch = read_tone(np.array(heard["samples"]), _RATE) if listens else (None, None)
            seen.append(Seen(frame, tuple(shown["size"]), onset and time - _LEAD_S + onset, pitch))
        return seen


class _Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        """Takes the answer to the last question, and waits for the next."""
        if self.path != "/next":
            self.send_error(404)
            return
        if answer := json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
            self.server.answers.put(answer)
        question = json.dumps(self.server.questions.get()).encode()
        with suppress(OSError):  # The browser may have been closed.
            self.send_response(200)
            self.end_headers()
            self.wfile.write(question)

    def log_message(self, *_):
        pass


@contextmanager
def open_browser(name, folder):
    """Pages cannot listen to a file: address, so the folder is served. The page asks for its own work."""
    program = find_browser(name)
    (folder / "recorder.js").write_text(_RECORDER)
    (folder / "index.html").write_text(_PAGE)
    profile = Path(tempfile.mkdtemp(dir=folder))
    (profile / "user.js").write_text(
        "".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in _FIREFOX_SETTINGS)
    )
    flags = [*_CHROMIUM_FLAGS, f"--user-data-dir={profile}"] if name == "chromium" else ["--profile", profile]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.questions, server.answers = Queue(), Queue()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # Neither browser's own traffic leaves the machine: it goes to this server, which refuses it.
        address = f"http://127.0.0.1:{server.server_port}"
        variables = os.environ | {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1"}
        command = [program, "--headless", *flags, f"{address}/"]
        with Popen(command, stdout=DEVNULL, stderr=DEVNULL, env=variables) as process:
            try:
                yield Browser(server, folder)
            finally:
                process.terminate()
                server.questions.put(None)
                server.shutdown()
