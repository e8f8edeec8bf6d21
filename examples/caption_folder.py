"""Caption a folder with models that stay loaded, and list what most needs review.

python examples/caption_folder.py examples subs
"""

import sys

from captioner import Batch, Captioner, ModelOptions, Step

folder, subs = sys.argv[1:]


def show(step: Step) -> None:
    if step.unit == "items" and step.total:
        print(f"{step.label}: {step.done:.0f} of {step.total:.0f}", file=sys.stderr)


with Captioner(ModelOptions(model="tiny"), progress=show) as captioner:
    report = captioner.caption_many(folder, Batch(folder=subs, formats=("srt", "vtt")))

for file in report.files:
    print(file.status, file.source, file.error or f"{file.doubtful_words} of {file.words} words doubtful")
sys.exit(bool(report.having("failed")))
