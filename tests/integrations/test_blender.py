"""The add-on in a real Blender, installed from its zip file."""

import json
import os
import shutil
import subprocess
import textwrap
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.integrations.hosts import (
    CAPTIONER,
    HILLS,
    INTEGRATIONS,
    MORNING,
    NOBODY,
    PATIENCE_S,
    TINY,
    calls,
    has_ended,
    host,
    stand_in,
    wait_for,
)
from tests.speech import silence, speak, speech_file, write_wav

NTSC = Fraction(30000, 1001)


@pytest.fixture
def blender(tmp_path):
    """Runs a script that has the names of in_blender.py, and gives what it saved."""
    path = host("blender")
    archive = shutil.make_archive(tmp_path / "add-on", "zip", INTEGRATIONS / "blender", "captioner_strips")

    def blender(script, program=CAPTIONER, options=TINY, interface=False):
        opening = [
            f"import sys; sys.dont_write_bytecode = True; sys.path.append({str(Path(__file__).parent)!r})",
            "from in_blender import *",
            f"install({archive!r}, {str(program)!r}, {options!r})",
            f"SPEECH = {str(speech_file(MORNING))!r}",
        ]
        (tmp_path / "script.py").write_text("\n".join([*opening, textwrap.dedent(script)]), encoding="utf-8")
        command = [host("xvfb-run"), "--auto-servernum", path] if interface else [path, "--background"]
        command += ["--factory-startup", "-noaudio", "--python-exit-code", "1", "--python", "script.py"]
        own = {name: str(tmp_path / name) for name in ("BLENDER_USER_RESOURCES", "XDG_CONFIG_HOME", "TMPDIR")}
        for folder in own.values():
            Path(folder).mkdir(exist_ok=True)
        # Debian's Blender takes its Python's home from the first python3 on PATH.
        environment = os.environ | own | {"PATH": os.defpath, "PWD": str(tmp_path)}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE_S
        )
        log = result.stdout + result.stderr
        assert result.returncode == 0 and "Traceback" not in log, log
        assert not list(tmp_path.rglob("captions-*"))
        return json.loads((tmp_path / "results.json").read_text())

    return blender


def vtt(*texts):
    """A cue in each second."""
    cues = (f"00:00:{at:02}.000 --> 00:00:{at:02}.800\n{text}\n" for at, text in enumerate(texts))
    return "\n".join(["WEBVTT\n", *cues])


def ink(path):
    return np.asarray(Image.open(path).convert("L")) > 127


def test_the_edit_is_captioned_as_it_sounds_and_a_rerun_loses_nothing(blender, tmp_path, small_models):
    take = np.concatenate([speak(NOBODY), silence(5)])[: 5 * 16000]
    write_wav(tmp_path / "takes é.wav", take, speak(HILLS))
    got = blender(f"""
        new_edit(100_001, 100_500, fps=30, fps_base=1.001)
        bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("my edit.blend"))
        add_sound(SPEECH, 1, 100_031)
        add_sound("//takes é.wav", 1, 100_200).frame_final_start = 100_350  # Its first take is cut.
        add_sound({str(speech_file(NOBODY))!r}, 2, 100_160).mute = True
        add_sound({str(speech_file(NOBODY))!r}, 3, 100_200)
        scene().sequence_editor.channels[3].mute = scene().sequence_editor.channels[4].lock = True
        scene().use_audio = not scene().use_audio  # Mutes playback.
        before = settings()
        message, first = caption(), captions()
        next(strip for strip in strips() if strip.type == "TEXT").text = "Corrected"
        again = caption()
        save(message=message, first=first, again=again, both=captions(), kept=settings() == before)
    """)
    first = got["first"]
    assert got["message"] == f"Added {len(first)} captions on channel 5."
    text = " ".join(" ".join(strip["text"].split()) for strip in first)
    assert "morning train" in text and "green hills" in text and "city" not in text
    hills = next(strip for strip in first if strip["text"].startswith("We"))
    assert first[0]["start"] == pytest.approx(100_031 + 0.2 * NTSC, abs=3)
    assert hills["start"] == pytest.approx(100_200 + 5.2 * NTSC, abs=3)
    old = [strip | {"mute": True} for strip in [first[0] | {"text": "Corrected"}, *first[1:]]]
    assert got["both"] == old + [strip | {"channel": 6} for strip in first]
    assert "earlier ones are muted" in got["again"] and got["kept"]


def test_frames_text_and_the_childs_environment(blender, tmp_path):
    # Frames 1 and 2, and 107,892 to 107,950, at 29.97 fps.
    text = (
        "WEBVTT\n\nNOTE\nSTYLE\n::cue(.yellow) { color: #FFFF00; }\n\n"
        "00:00:00.033 --> 00:00:00.100 line:0\n<v Ann><i>a &lt;b&gt; &amp;</i>\nC:\\new {x}\n\n"
        "00:59:59.996 --> 01:00:01.965\n\u202bשלום.\u202c\n"
    )
    got = blender(
        """
        new_edit(7, 50, fps=30, fps_base=1.001)
        add_sound(SPEECH, 1, 7)
        own = str(Path(bpy.utils.resource_path("LOCAL")).parent / "lib")
        os.environ.update(PYTHONHOME=sys.prefix, PYTHONPATH=sys.path[0], LD_LIBRARY_PATH=own + ":/opt/cuda")
        save(message=caption(), captions=captions())
        """,
        stand_in(tmp_path, text),
        r"""--vocabulary "O'Neil, Bo" -p C:\my\p.toml --color #FF0000""",
    )
    rows = [(strip["start"], strip["end"], strip["text"]) for strip in got["captions"]]
    assert rows == [(8, 10, "a <b> &\nC:\\new {x}"), (107_899, 107_958, "שלום.")]
    assert "Only the scene's frames, 7 to 50" in got["message"] and "cannot join or order" in got["message"]
    (call,) = calls(tmp_path)
    extra = ["--vocabulary", "O'Neil, Bo", "-p", r"C:\my\p.toml", "--color", "#FF0000"]
    assert call["args"][5:] == ["--fps", "30000/1001", *extra]
    assert not {"PYTHONHOME", "PYTHONPATH"} & call["env"].keys()
    assert call["env"]["LD_LIBRARY_PATH"] == "/opt/cuda"


@pytest.mark.parametrize(("width", "height"), [(640, 360), (360, 640)])
def test_rendered_captions_are_readable_and_inside_the_frame(blender, tmp_path, width, height):
    # Each pair has as many letters, so boxes for missing glyphs would draw its two alike.
    pairs = ["日本語", "한국어", "Жук", "Щит", "กขค", "งจฉ"]
    lines = "Every morning, the warm sun climbs over us\nand wakes the valley."
    blender(
        f"""
        new_edit(1, 200, ({width}, {height}))
        add_sound(SPEECH, 1, 1)
        caption()
        for frame in (20, 21, *range(26, 176, 25)):
            render(frame, f"{{frame}}.png")
        save()
        """,
        stand_in(tmp_path, vtt(lines, *pairs)),
    )
    rows, columns = ink(tmp_path / "20.png").nonzero()
    assert columns.min() >= 0.04 * width and columns.max() <= 0.96 * width
    assert (columns.min() + columns.max()) / 2 == pytest.approx(width / 2, abs=4)
    assert rows.min() > 0.7 * height and rows.max() < (0.81 if height > width else 0.95) * height
    assert np.ptp(rows) > 2 * 0.035 * 360
    assert not ink(tmp_path / "21.png").any()
    drawn = [ink(tmp_path / f"{frame}.png") for frame in range(26, 176, 25)]
    assert all(each.any() for each in drawn) and len({each.tobytes() for each in drawn}) == len(pairs)


def test_what_cannot_be_captioned_gets_one_message(blender, tmp_path, small_models):
    write_wav(tmp_path / "silence.wav", silence(1))
    got = blender("""
        new_edit(1, 50)
        said = [caption()]
        sound = add_sound(os.path.abspath("silence.wav"), 128, 1)
        said.append(caption())
        sound.channel = 1
        said.append(caption())
        for preferences().options in ("--language klingonese", "--text 'open"):
            said.append(caption())
        preferences().program = "absent"
        save(said=[*said, caption()], captions=captions())
    """)
    wanted = ["No sound plays", "No channel is free", "No speech", "klingonese", "A quote", 'find "absent"']
    assert all(part in message for part, message in zip(wanted, got["said"], strict=True)), got["said"]
    assert got["captions"] == []


def test_the_interface_stays_alive_and_offers_undo_and_cancel(blender, tmp_path):
    (endless := tmp_path / "endless").mkdir()
    got = blender(
        f"""
        def start_endless_job():
            preferences().program = {str(stand_in(endless))!r}
            bpy.ops.captioner.caption()
            while add_on().State.message != "Transcribing: 42%":
                yield

        def steps():
            new_edit(1, 200)
            yield
            add_sound(SPEECH, 1, 1)
            bpy.ops.ed.undo_push(message="Add Sound")
            bpy.ops.captioner.caption()
            counts = [len(strips())]
            strips()[0].frame_start = 9
            bpy.ops.ed.undo_push(message="Move")
            while add_on().State.job:
                yield
            message = add_on().State.message
            for change in (dict, bpy.ops.ed.undo, bpy.ops.ed.redo):
                change()
                yield
                counts.append((len(strips()), strips()[0].frame_start))
            yield from start_endless_job()
            bpy.ops.wm.call_panel(name="CAPTIONER_PT_captions")  # A fault in drawing prints a traceback.
            yield
            bpy.ops.captioner.cancel()
            save(counts=counts, message=message, cancelled=add_on().State.message, left=len(strips()))
            yield from start_endless_job()  # Quitting must end this one.

        in_the_interface(steps())
        """,
        stand_in(tmp_path, vtt("One", "Two")),
        interface=True,
    )
    assert got["counts"] == [1, [3, 9], [1, 9], [3, 9]]
    assert "edited meanwhile" in got["message"]
    assert (got["cancelled"], got["left"]) == ("Cancelled.", 3)
    cancelled, quit = calls(endless)
    wait_for(lambda: has_ended(cancelled["pid"]) and has_ended(quit["pid"]))
