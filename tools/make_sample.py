"""Make examples/sample.mp4: a few bars of music, then the words of examples/sample.txt over three scenes.

Run `python -m tools.make_sample` in a checkout, with ffmpeg and the test extra installed. The voice is
Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings. The rest is made here.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.speech import SAMPLE, SAMPLE_RATE, SAMPLE_TEXT, ffmpeg, music, silence, speak_timed, write_wav

WIDTH, HEIGHT, FPS = 640, 360, 24
INTRO_S = 4
Y, X = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def rgb(code):
    return np.array(list(bytes.fromhex(code)), np.float32)


def sky(top, bottom, horizon):
    return rgb(top) + (rgb(bottom) - rgb(top)) * np.clip(Y / horizon, 0, 1)[..., None]


def paint(image, depth, color, opacity=1.0):
    """Fill where `depth`, the distance inside a shape in pixels, is positive. Edges come out smooth."""
    image += (rgb(color) - image) * (opacity * np.clip(depth + 0.5, 0, 1))[..., None]


def disc(x, y, radius):
    return radius - np.hypot(X - x, Y - y)


def hills(image, colors, top, time):
    for layer, color in enumerate(colors):
        x = X[:1] + time * 2 * (layer + 1) + 310 * layer
        paint(image, Y - (top + 38 * layer + 18 * np.sin(x / 95) + 8 * np.sin(x / 41 + layer)), color)


def morning(time):
    image = sky("6fb7e8", "fdeccb", 230)
    for radius, opacity in ((78, 0.15), (56, 0.25), (36, 1)):
        paint(image, disc(430, 190 - 11 * time, radius), "fff6d5", opacity)
    hills(image, ("9cc9a8", "62a583", "3a7d66", "22564d"), 195, time)
    return image


def evening(time):
    image = sky("4a3a7a", "ff9a62", 225)
    paint(image, disc(200, 185 + 4 * time, 44), "ffe0a3")
    for layer, color in enumerate(("7a4a78", "573b6c", "3a2d58", "261f42")):
        paint(image, Y - (225 + 30 * layer + layer * 2 * np.sin(X[:1] / 28 + time * 1.5 + layer)), color)
    x, y = X - (470 - 14 * time), Y - (240 + 1.5 * np.sin(2 * time))
    paint(image, np.minimum.reduce([y + 4, 7 - y, 30 - np.abs(x) - y]), "1d1733")
    paint(image, np.minimum.reduce([x - 1, -8 - y, 0.45 * (y + 72) - x]), "fdebd3")
    paint(image, np.minimum.reduce([-2 - x, -8 - y, 0.45 * (y + 58) + x]), "f3c9a8")
    return image


def night(time):
    image = sky("070d26", "24407a", 260)
    for x, y, radius, appears in np.random.default_rng(1).random((45, 4)):
        near = np.s_[int(y * 200) : int(y * 200) + 8, int(x * 630) : int(x * 630) + 8]
        star = 0.7 + radius - np.hypot(*np.mgrid[-4:4, -4:4])
        paint(image[near], star, "ffffff", np.clip(time + 1 - 4 * appears, 0, 1))
    paint(image, np.minimum(disc(500, 85, 30), -disc(487, 77, 27)), "f5f0d8")
    hills(image, ("1a2c58", "111e40", "0a132b"), 235, time)
    return image


def main():
    speech, sentences = speak_timed(SAMPLE_TEXT.read_text(encoding="utf-8"))
    sound = np.concatenate([music(INTRO_S), speech, silence(0.8)])
    cuts = [0] + [round((INTRO_S + span.start_ms / 1000 - 0.15) * FPS) for span in sentences[1:]]
    cuts.append(round(len(sound) / SAMPLE_RATE * FPS))
    with tempfile.TemporaryDirectory() as folder:
        for scene, first, last in zip((morning, evening, night), cuts, cuts[1:], strict=False):
            for frame in range(first, last):
                pixels = np.rint(scene((frame - first) / FPS)).astype(np.uint8)
                Image.fromarray(pixels).save(Path(folder, f"{frame:04}.bmp"))
        write_wav(Path(folder, "sound.wav"), sound)
        encoding = "-c:v libx264 -preset slow -crf 23 -pix_fmt yuv420p -c:a aac -b:a 56k -movflags +faststart"
        inputs = f"-framerate {FPS} -i %04d.bmp -i sound.wav -metadata:s:a language=eng"
        ffmpeg(*inputs.split(), *encoding.split(), "-threads", 1, SAMPLE, cwd=folder)
    print(f"{SAMPLE}: shots change at frames {cuts[1:-1]}")


if __name__ == "__main__":
    main()
