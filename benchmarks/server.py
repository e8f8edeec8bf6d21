"""Measures `captioner serve`, as a process of its own on loopback. Linux only.

python benchmarks/server.py DATA throughput   eight clients with 30 s clips, against a folder of the same
python benchmarks/server.py DATA overhead     one request at a time, against the same job through the API
python benchmarks/server.py DATA memory       1,000 requests, a tenth of them bad or abandoned
"""

import argparse
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests
import soundfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command sets it.

from captioner import Batch, Captioner, ModelOptions, render

SPEECH = "en-ljspeech-chapter/LJ001.flac"
CLIENTS = 8


@dataclass
class Server:
    pid: int
    port: int
    temporary: Path

    def __post_init__(self):
        self.url = f"http://127.0.0.1:{self.port}/v1/audio/transcriptions"
        self.session = requests.Session()
        self.session.trust_env = False

    def post(self, sound: bytes, **fields) -> requests.Response:
        return self.session.post(self.url, files={"file": sound}, data={"response_format": "srt", **fields})

    def caption(self, clip: Path) -> str:
        (answer := self.post(clip.read_bytes())).raise_for_status()
        return answer.text

    def abandon(self, sound: bytes, share: float, wait_s: float) -> None:
        """Send that share of a request, wait, and leave."""
        request = requests.Request("POST", self.url, files={"file": sound}).prepare()
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(f"POST {request.path_url} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n".encode())
            connection.sendall(request.body[: round(len(request.body) * share)])
            time.sleep(wait_s)

    def cpu_s(self) -> float:
        return time.clock_gettime((~self.pid << 3) | 2)  # clock_getcpuclockid's value.

    def holdings(self) -> str:
        status = Path(f"/proc/{self.pid}/status").read_text()
        memory, threads = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("VmRSS", "Threads"))
        descriptors, files = (
            len(list(each.iterdir())) for each in (Path(f"/proc/{self.pid}/fd"), self.temporary)
        )
        return (
            f"{memory / 1024:.0f} MB, {threads} threads, {descriptors} descriptors, {files} temporary files"
        )


@contextmanager
def started(work: Path, model: str):
    (temporary := work / "temporary").mkdir()
    command = [sys.executable, "-m", "captioner", "serve", "--port", "0", "--model", model]
    environment = {**os.environ, "TMPDIR": str(temporary), "CAPTIONER_KEY": ""}
    with (
        (log := work / "log").open("w") as file,
        subprocess.Popen(command, stderr=file, env=environment) as process,
    ):
        try:
            while not (found := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield Server(process.pid, int(found[1]), temporary)
        finally:
            process.terminate()


def cut(data: Path, folder: Path, count: int, seconds: float) -> list[Path]:
    """Clips of one speech. They overlap if it is too short for so many."""
    samples, rate = soundfile.read(data / SPEECH, always_2d=True)
    length, clips = round(seconds * rate), [folder / f"{number:03}.flac" for number in range(count)]
    step = (len(samples) - length) // count
    assert step > 0
    folder.mkdir()
    for number, clip in enumerate(clips):
        soundfile.write(clip, samples[number * step :][:length].mean(axis=1), rate)
    return clips


def timed(work, cpu_clock) -> tuple[float, float, object]:
    """Wall time, CPU time and the result."""
    wall, cpu = time.perf_counter(), cpu_clock()
    result = work()
    return time.perf_counter() - wall, cpu_clock() - cpu, result


def throughput(server: Server, work: Path, args) -> None:
    """Both have their models loaded, so the folder pays nothing for starting."""
    clips, rounds = cut(args.data, work / "clips", args.requests or 24, 30), []
    with Captioner(ModelOptions(args.model)) as captioner, ThreadPoolExecutor(CLIENTS) as clients:

        def folder(paths):
            report = captioner.caption_many(paths, Batch(folder=work / "out", overwrite=True))
            assert len(report.having("done")) == len(paths)

        folder(clips[:2]), list(clients.map(server.caption, clips[:2]))
        for _ in range(args.runs):
            in_folder = timed(lambda: folder(clips), time.process_time)
            served = timed(lambda: list(clients.map(server.caption, clips)), server.cpu_s)
            rounds.append((*in_folder[:2], *served[:2]))
    same = sum(
        text == (work / "out" / f"{c.stem}.srt").read_text() for c, text in zip(clips, served[2], strict=True)
    )
    folder_s, folder_cpu, server_s, server_cpu = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Folder: {folder_s:.1f} s ({folder_cpu:.1f} s of CPU). "
        f"Server: {server_s:.1f} s ({server_cpu:.1f} s)."
    )
    print(
        f"The server's throughput is {folder_s / server_s:.0%} ({folder_cpu / server_cpu:.0%} by CPU time)."
    )
    print(f"{same} of {len(clips)} answers equal the folder's files.")


def overhead(server: Server, work: Path, args) -> None:
    """The API has the clip on disk, and every core. Silence shows the cost without the model's noise."""
    clips = cut(args.data, work / "clips", args.requests or 12, 30)
    soundfile.write(silent := work / "silent.wav", [0.0] * 30 * 16000, 16000)
    with Captioner(ModelOptions(args.model)) as captioner:
        for name, paths in (("speech", clips), ("silence", [silent] * 40)):
            captioner.caption(paths[0]), server.caption(paths[0])
            rows = []
            for path in paths:
                job = timed(lambda path=path: render(captioner.caption(path), "srt"), time.process_time)
                request = timed(lambda path=path: server.caption(path), server.cpu_s)
                assert job[2] == request[2]
                rows.append((job[0], request[0] - job[0], request[1] - job[1]))
            job_ms, wall_ms, cpu_ms = (1000 * statistics.median(column) for column in zip(*rows, strict=True))
            print(
                f"30 s of {name}: the job takes {job_ms:.0f} ms, "
                f"and a request {wall_ms:+.0f} ms ({cpu_ms:+.0f} ms of CPU)."
            )


def memory(server: Server, work: Path, args) -> None:
    sounds = [clip.read_bytes() for clip in cut(args.data, work / "clips", 50, args.seconds)]
    formats, count = ("json", "text", "srt", "vtt", "verbose_json"), args.requests or 1000
    faults = [
        lambda sound: server.post(random.randbytes(len(sound))).status_code == 400,
        lambda sound: server.post(sound[: len(sound) // 2], stream="true").status_code in (200, 400),
        lambda sound: server.post(sound, language="none").status_code == 400,
        lambda sound: server.abandon(sound, 0.5, 0.01) is None,
        lambda sound: server.abandon(sound, 1, 0.05) is None,
    ]

    def ask(number: int) -> None:
        sound = sounds[number % len(sounds)]
        if number % 10 == 9:
            assert faults[number // 10 % len(faults)](sound)
        else:
            fields = {"stream": "true"} if number % 7 == 0 else {"response_format": formats[number % 5]}
            server.post(sound, **{"response_format": "json", **fields}).raise_for_status()

    print(f"At the start: {server.holdings()}")
    with ThreadPoolExecutor(CLIENTS) as clients:
        for done in range(0, count, count // 10):
            list(clients.map(ask, range(done, done + count // 10)))
            time.sleep(0.5)  # For the last abandoned job to end.
            print(f"After {done + count // 10}: {server.holdings()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=["throughput", "overhead", "memory"])
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--requests", type=int)
    parser.add_argument("--runs", type=int, default=3, help="of throughput")
    parser.add_argument("--seconds", type=float, default=3, help="the length of memory's clips")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, started(Path(folder), args.model) as server:
        {"throughput": throughput, "overhead": overhead, "memory": memory}[args.job](
            server, Path(folder), args
        )


if __name__ == "__main__":
    main()
