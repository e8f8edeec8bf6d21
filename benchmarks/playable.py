"""How soon a browser has something to play, for recordings that it cannot play as they are.

python -m benchmarks.playable [CASE...]
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from captioner.media.probe import probe
from captioner.pipeline.playback import playable_versions

SAMPLE = Path(__file__).parents[1] / "examples" / "sample.mp4"
PIECE_S = 6
MOVING = "-vf scale=2112:1188,crop=1920:1080:n:0,noise=alls=6:allf=t"
H264 = "-vf scale=640:360 -c:v libx264 -preset veryfast"
# For each: the file's extension, its minutes, and how the piece that is looped is encoded.
CASES = {
    "mp4": ("mp4", 120, f"{H264} -ar 48000 -ac 2"),
    "mp3": ("mp3", 120, "-vn -q:a 4 -ar 44100 -ac 2"),
    "ac3": ("mkv", 120, f"{H264} -c:a ac3 -ar 48000 -ac 2"),
    "hevc": ("mp4", 1, f"{MOVING} -c:v libx265 -preset ultrafast -b:v 4M -x265-params log-level=0"),
    "mpeg2": ("ts", 1, f"{MOVING} -c:v mpeg2video -b:v 15M -flags +ildct+ilme -c:a ac3 -ar 48000"),
}


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def main() -> None:
    for name in sys.argv[1:] or CASES:
        extension, minutes, encoding = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CAPTIONER_CACHE"] = folder
            piece, path = Path(folder, f"piece.{extension}"), Path(folder, f"whole.{extension}")
            ffmpeg("-i", SAMPLE, "-t", PIECE_S, *shlex.split(encoding), piece)
            ffmpeg("-stream_loop", minutes * 60 // PIECE_S - 1, "-i", piece, "-c", "copy", path)
            media, cpu, wall = probe(path), time.process_time(), time.perf_counter()
            for version in playable_versions(path, media):
                what = "as it is" if version.path == path else "copy" if version.is_final else "sound alone"
                print(
                    f"{name}, {minutes} min, {what}: {time.process_time() - cpu:.1f} CPU s, "
                    f"{time.perf_counter() - wall:.1f} s, {version.path.stat().st_size / 1e6:.1f} MB"
                )


if __name__ == "__main__":
    main()
