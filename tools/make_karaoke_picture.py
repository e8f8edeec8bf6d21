"""Renders karaoke in four scripts and in the shorts preset with libass, as one picture.

python tools/make_karaoke_picture.py docs/karaoke.png
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from captioner.config.presets import load_preset
from captioner.core.captions import Captions, Transcript
from captioner.core.types import MediaInfo, Word
from captioner.cues.build import build_cues
from captioner.formats import ass
from captioner.text.words import split_words

WORD_MS, GAP = 350, 8
WIDE, TALL = (528, 297), (339, 602)
# Language, text, how many words have been spoken, and the sky's colours from top to horizon.
SCENES = [
    ("en", "We left before sunrise, and the road was ours.", 4.55, (36, 48, 110), (250, 160, 110)),
    ("ja", "夜が明ける前に、私たちは町を出ました。", 5.5, (48, 30, 88), (236, 130, 160)),
    ("ar", "انطلقنا قبل شروق الشمس، وكان الطريق لنا.", 2.5, (18, 62, 100), (238, 190, 120)),
    ("th", "เราออกเดินทางก่อนพระอาทิตย์ขึ้น", 3.5, (12, 70, 92), (140, 214, 190)),
]
SHORT = ("en", "Wait for the sunrise!", 3.5, (40, 24, 96), (252, 128, 92))


def paint_hills(size: tuple[int, int], top: tuple[int, ...], horizon: tuple[int, ...]) -> Image.Image:
    """Twice the size, so that shrinking smooths the edges."""
    width, height = size[0] * 2, size[1] * 2
    y, x = np.mgrid[:height, :width] / height
    picture = np.array(top) + np.clip(y / 0.5, 0, 1)[..., None] * (np.array(horizon) - top)
    picture[np.hypot(x - width / height * 0.7, y - 0.36) < 0.09 * min(width / height, 1)] = (255, 240, 214)
    for layer in range(3):
        phase = top[1] + layer * 2
        ridge = 0.44 + layer * 0.11 + 0.04 * np.sin(x * 5 + phase) + 0.018 * np.sin(x * 13 + phase * 3)
        picture[y > ridge] = np.array(top) * (0.75 - 0.15 * layer) + np.array(horizon) * (0.3 - 0.13 * layer)
    return Image.fromarray(picture.clip(0, 255).astype(np.uint8))


def render(scene: tuple, size: tuple[int, int], presets: list[str], overrides: dict) -> Image.Image:
    language, text, spoken, top, horizon = scene
    words = tuple(
        Word(token.text, index * WORD_MS, (index + 1) * WORD_MS, token.space_after)
        for index, token in enumerate(split_words(text, language))
    )
    transcript = Transcript(language, words, MediaInfo(width=size[0] * 2, height=size[1] * 2))
    preset = load_preset(language, presets, overrides)
    captions = Captions(transcript, build_cues(transcript, preset), preset, karaoke=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ass").write_text(ass.write(captions), encoding="utf-8")
        paint_hills(size, top, horizon).save(Path(folder, "in.png"))
        draw = f"settb=1/1000,setpts={round(spoken * WORD_MS)},ass=in.ass"
        command = ["ffmpeg", "-v", "error", "-i", "in.png", "-vf", draw, "-frames:v", "1", "out.png"]
        subprocess.run(command, cwd=folder, check=True)
        with Image.open(Path(folder, "out.png")) as frame:
            return frame.resize(size, Image.Resampling.LANCZOS)


def main() -> None:
    sheet = Image.new("RGB", (2 * (WIDE[0] + GAP) + TALL[0], TALL[1]), "white")
    for index, scene in enumerate(SCENES):
        # Larger than the default, since the frames are shown small.
        overrides = {"style.size": load_preset(scene[0]).style.size * 1.9}
        overrides |= {"layout.max_chars": 13 if scene[0] == "ja" else 28}
        corner = (index % 2 * (WIDE[0] + GAP), index // 2 * (WIDE[1] + GAP))
        sheet.paste(render(scene, WIDE, [], overrides), corner)
    sheet.paste(render(SHORT, TALL, ["shorts"], {}), (2 * (WIDE[0] + GAP), 0))
    sheet.save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
