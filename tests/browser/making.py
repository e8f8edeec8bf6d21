"""Inputs that the page's tests share."""

import subprocess
from contextlib import contextmanager

from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.editing.workspace import Workspace
from captioner.web.editor.running import prepared
from captioner.web.runner import serving

MARKUP = "</script><img src=x onerror=alert(1)> $script <!--"
WEBM = ("-c:v", "libvpx", "-g", "5", "-c:a", "libvorbis")


def make_video(path, *codecs, seconds=12, loud="1,3", fps=5):
    sound = f"aevalsrc='sin(2000*t)*between(t,{loud})':s=16000:d={seconds}"
    sources = ["-f", "lavfi", "-i", f"color=black:64x36:r={fps}:d={seconds}", "-f", "lavfi", "-i", sound]
    subprocess.run(["ffmpeg", "-y", "-v", "error", *sources, *codecs, f"file:{path}"], check=True)


@contextmanager
def served(recording, words, language, **options):
    """Gives the editor's address."""
    workspace, options = (
        Workspace.find(recording, words),
        Options(language=language, speakers="off", **options),
    )
    models = ModelOptions(model="tiny", aligner="whisper")
    with prepared(workspace, options, models) as editor, serving(editor.app, editor.listener):
        yield editor.address
