"""Print the time of each word of a script.

python examples/time_script.py examples/sample.mp4 examples/sample.txt
"""

import sys

import captioner
from captioner import ModelOptions, Options

recording, script = sys.argv[1:]

try:
    transcript = captioner.transcribe(recording, Options(script=script), ModelOptions(model="tiny"))
except captioner.CaptionerError as error:
    sys.exit(str(error))

for word in transcript.words:
    print(f"{word.start_ms / 1000:6.2f} {word.end_ms / 1000:6.2f}  {word.text}")
for finding in transcript.findings:
    print(f"At {finding.start_ms / 1000:.1f} s: {finding.message}")
