"""Caption a video, then restyle the saved words with no model.

python examples/caption_video.py examples/sample.mp4
"""

import sys
from pathlib import Path

import captioner
from captioner import ModelOptions, Options

video = Path(sys.argv[1])
words = f"{video.stem}.json"

captions = captioner.caption(video, f"{video.stem}.srt", words, models=ModelOptions(model="tiny"))
print(captioner.render(captions, "srt"))

vertical = Options(presets=("shorts",), overrides={"style.highlight_color": "#FFD400"})
captioner.caption(words, f"{video.stem}.ass", options=vertical)

for breach in captioner.check(f"{video.stem}.srt", Options(presets=("netflix",))).breaches:
    print(f"Cue {breach.cue_number}: {breach.message}")
