"""Mixes a scene's sound down and captions it, in other processes."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

import bpy

from .strips import CaptionError, Cue, free_channel, sounds_of

_CUE = re.compile(r"^(\d+:\d\d:\d\d\.\d+) --> (\d+:\d\d:\d\d\.\d+).*\n((?:.+\n)+)", re.MULTILINE)
_UNDRAWN = re.compile("<[^>]*>|[\u200e\u200f\u202a-\u202e\u2060]")  # Tags and marks of direction.
_GRACE_S = 1


class Job:
    """It holds no reference into Blender's data, which an undo would leave dangling."""

    def __init__(self, scene, program, options):
        self._command, self._extra = _find_program(program), _split(options)
        self._sounds = sounds_of(scene)
        self._first, self._last = scene.frame_start, scene.frame_end
        if not any(sound.start <= self._last and sound.end > self._first for sound in self._sounds):
            raise CaptionError(f"No sound plays in the scene's frames, {self._first} to {self._last}.")
        free_channel(scene)  # Refuses before the long work.
        self._scene, self._fps = _identity(scene), _frame_rate(scene)
        self._folder = Path(tempfile.mkdtemp(prefix="captions-", dir=bpy.app.tempdir))
        self._sound, self._output, self._progress, self._log = (
            self._folder / name for name in ("edit.flac", "edit.vtt", "progress", "log")
        )
        self._is_mixed = False
        copy = str(self._folder / "edit.blend")
        bpy.data.libraries.write(copy, {scene}, path_remap="ABSOLUTE")
        self._run(
            [
                *(bpy.app.binary_path, "--background", "--factory-startup", copy, "--scene", scene.name),
                *("--python-exit-code", "1", "--python", Path(__file__).with_name("mixdown.py")),
                *("--", self._sound),
            ]
        )

    def advance(self):
        """Whether the captions are ready. It never waits."""
        status = self._process.poll()
        if status is None:
            return False
        if not self._is_mixed:
            if status or not self._sound.exists():
                print(_text_of(self._log))
                raise CaptionError("Blender could not mix the sound down. The system console says why.")
            self._is_mixed = True
            outputs = ("--output", self._output, "--progress", self._progress)
            self._run(
                [self._command, self._sound, *outputs, "--fps", self._fps, *self._extra], _environment()
            )
            return False
        if status or not self._output.exists():
            _, found, reason = f"\n{_text_of(self._log)}".rpartition("\nError: ")
            raise CaptionError(reason.strip() if found else f"captioner wrote nothing (status {status}).")
        return True

    def status(self):
        lines = _text_of(self._progress).split("\n")[:-1]  # The rest is still being written.
        if not lines:
            return "Starting captioner" if self._is_mixed else "Mixing the sound down"
        step = json.loads(lines[-1])
        label = step["label"].replace(self._sound.name, "the edit")
        return label if step["percent"] is None else f"{label}: {step['percent']}%"

    def cues(self):
        cues = []
        for start, end, text in _CUE.findall(_text_of(self._output)):
            first = self._frame(start)
            text = html.unescape(_UNDRAWN.sub("", text)).strip()
            cues.append(Cue(first, max(self._frame(end), first + 1), text))
        return cues

    def find_scene(self):
        for scene in bpy.data.scenes:
            if _identity(scene) == self._scene:
                return scene
        raise CaptionError("The scene was removed or renamed while it was captioned.")

    def warnings(self, scene):
        found = re.findall(r"^Warning: (.*)", _text_of(self._log), re.MULTILINE)
        if any(sound.start < self._first or sound.end > self._last + 1 for sound in self._sounds):
            found.insert(0, f"Only the scene's frames, {self._first} to {self._last}, were captioned.")
        if sounds_of(scene) != self._sounds or _frame_rate(scene) != self._fps:
            found.insert(0, "The sound was edited meanwhile, so they may be out of step.")
        return found

    def close(self):
        self._process.terminate()
        try:
            self._process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _frame(self, clock):
        hours, minutes, seconds = map(Fraction, clock.split(":"))
        return self._first + round((3600 * hours + 60 * minutes + seconds) * self._fps)

    def _run(self, command, environment=None):
        with self._log.open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    cwd=Path(bpy.data.filepath).parent if bpy.data.filepath else None,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise CaptionError(f"Cannot start {command[0]}: {error.strerror}.") from error


def _find_program(name):
    if path := shutil.which(Path(bpy.path.abspath(name)).expanduser()):
        return Path(path).absolute()
    raise CaptionError(f"Cannot find \"{name}\". Give captioner's full path in the add-on's preferences.")


def _split(options):
    words = shlex.shlex(options, posix=True)
    words.whitespace_split = True
    words.escape = words.commenters = ""  # Windows's paths have backslashes, and colours have #.
    try:
        return list(words)
    except ValueError as error:
        raise CaptionError("A quote is not closed in the options.") from error


def _environment():
    """Without what points at Blender's Python or libraries, which captioner's own Python would load."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    home = Path(bpy.utils.resource_path("LOCAL")).parent
    for name in kept.keys() & {"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}:
        folders = kept[name].split(os.pathsep)
        kept[name] = os.pathsep.join(each for each in folders if not Path(each).is_relative_to(home))
    return kept | {"PYTHONIOENCODING": "utf-8"}


def _identity(scene):
    """Both outlast an undo. Older versions have only the name."""
    return getattr(scene, "session_uid", scene.name_full)


def _frame_rate(scene):
    """Blender keeps 29.97 as 30 over a rounded 1.001."""
    return scene.render.fps / Fraction(scene.render.fps_base).limit_denominator(10_000)


def _text_of(path):
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
