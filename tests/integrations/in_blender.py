"""Runs inside Blender: the tests' ways of making an edit and of reading it back."""

import json
import os
import sys
import traceback
from pathlib import Path

import bpy

MODULE = "captioner_strips"


def install(archive, program, options):
    """As a user does, from the zip file."""
    if bpy.app.version >= (4, 2):
        bpy.ops.extensions.package_install_files(
            filepath=archive, repo="user_default", enable_on_install=True
        )
    else:
        bpy.ops.preferences.addon_install(filepath=archive)
        bpy.ops.preferences.addon_enable(module=MODULE)
    preferences().program, preferences().options = program, options


def add_on():
    return next(module for name, module in sys.modules.items() if name.endswith(MODULE))


def preferences():
    return bpy.context.preferences.addons[add_on().__name__].preferences


def scene():
    return bpy.data.scenes["Edit"]


def new_edit(first, last, size=(640, 360), fps=25, fps_base=1):
    """In a scene that is not the file's first."""
    edit = bpy.context.window.scene = bpy.data.scenes.new("Edit")
    if hasattr(bpy.context.workspace, "sequencer_scene"):
        bpy.context.workspace.sequencer_scene = edit
    edit.frame_end, edit.frame_start = last, first
    edit.render.resolution_x, edit.render.resolution_y = size
    edit.render.fps, edit.render.fps_base = fps, fps_base
    edit.view_settings.view_transform = "Standard"
    edit.sequence_editor_create()


def strips():
    editor = scene().sequence_editor
    return editor.strips if hasattr(editor, "strips") else editor.sequences


def add_sound(path, channel, frame):
    return strips().new_sound(Path(path).stem, path, channel, frame)


def captions():
    rows = [
        {"start": s.frame_final_start, "end": s.frame_final_end, "text": s.text}
        | {"channel": s.channel, "mute": s.mute}
        for s in strips()
        if s.type == "TEXT"
    ]
    return sorted(rows, key=lambda row: (row["channel"], row["start"]))


def caption():
    """The message that the user sees."""
    try:
        bpy.ops.captioner.caption()
    except RuntimeError as error:
        return str(error).strip()
    return add_on().State.message


def settings():
    groups = (scene(), scene().render, scene().render.ffmpeg, scene().render.image_settings)
    plain = ("BOOLEAN", "INT", "FLOAT", "STRING", "ENUM")
    return [
        (each.identifier, getattr(group, each.identifier))
        for group in groups
        for each in group.bl_rna.properties
        if each.type in plain and not getattr(each, "is_array", False)
    ]


def render(frame, path):
    scene().frame_set(frame)
    scene().render.filepath = str(Path(path).absolute())
    bpy.ops.render.render(write_still=True, scene="Edit")


def save(**results):
    Path("results.json").write_text(json.dumps(results))


def in_the_interface(steps):
    """Runs a generator in Blender's event loop, which has a turn at each yield, and then quits."""

    def step():
        window = bpy.context.window_manager.windows[0]
        area = max(window.screen.areas, key=lambda area: area.width * area.height)
        area.type = "SEQUENCE_EDITOR"
        with bpy.context.temp_override(window=window, area=area):
            try:
                next(steps)
            except StopIteration:
                bpy.ops.wm.quit_blender()
                return None
            except Exception:
                traceback.print_exc()
                os._exit(1)
        return 0.1

    bpy.context.preferences.view.show_splash = bpy.context.preferences.view.use_save_prompt = False
    bpy.app.timers.register(step, persistent=True)
