"""Captions the sequencer's edit as text strips. docs/plug-ins.md says how to install and use it."""

import atexit
import textwrap
import time

import bpy

from . import strips
from .job import CaptionError, Job

# Blender 4.2 and later read blender_manifest.toml instead.
bl_info = {
    "name": "Captioner",
    "description": "Caption the edit as text strips",
    "version": (0, 1, 0),
    "blender": (3, 4, 0),
    "location": "Video Sequencer > Add > Captions",
    "category": "Sequencer",
}

_POLL_S = 0.25
_MOST_WARNINGS = 4


class State:
    """One job at a time. A timer follows it, since a modal operator would hold up autosave."""

    job = None
    message = ""
    icon = "INFO"


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    program: bpy.props.StringProperty(
        name="Program",
        description="captioner's full path, or its name if it is on PATH",
        default="captioner",
        subtype="FILE_PATH",
    )
    options: bpy.props.StringProperty(
        name="Options", description="As on the command line, such as --model small --language de"
    )
    size: bpy.props.FloatProperty(
        name="Text size",
        description="Of the frame's shorter side. It shrinks if a line would not fit",
        default=5,
        min=1,
        max=25,
        subtype="PERCENTAGE",
    )

    def draw(self, context):
        for name in ("program", "options", "size"):
            self.layout.prop(self, name)


class Caption(bpy.types.Operator):
    """Caption the sound in the scene's frame range, as text strips on a free channel"""

    bl_idname = "captioner.caption"
    bl_label = "Captions"

    @classmethod
    def poll(cls, context):
        return State.job is None and _edited_scene(context) is not None

    def execute(self, context):
        scene, settings = _edited_scene(context), _preferences()
        try:
            State.job = Job(scene, settings.program, settings.options)
        except CaptionError as error:
            _tell(str(error), "ERROR")
        if bpy.app.background:  # No timer runs there, and a script wants its result.
            while _follow():
                time.sleep(_POLL_S)
        elif State.job:
            bpy.app.timers.register(_follow)
            return {"FINISHED"}
        self.report({"ERROR" if State.icon == "CANCEL" else "INFO"}, State.message)
        return {"CANCELLED" if State.icon == "CANCEL" else "FINISHED"}


class Cancel(bpy.types.Operator):
    """Stop captioning"""

    bl_idname = "captioner.cancel"
    bl_label = "Cancel"

    def execute(self, context):
        _tell("Cancelled." if State.job else "", "INFO")
        _stop()
        return {"FINISHED"}


class Panel(bpy.types.Panel):
    bl_idname = "CAPTIONER_PT_captions"
    bl_label = bl_category = "Captions"
    bl_space_type, bl_region_type = "SEQUENCE_EDITOR", "UI"
    bl_ui_units_x = 14  # Its width under the header.

    def draw(self, context):
        self.layout.prop(_preferences(), "options")
        self.layout.prop(_preferences(), "size")
        if State.job:
            self.layout.operator(Cancel.bl_idname)
        else:
            self.layout.operator(Caption.bl_idname, text="Caption the Edit")
        column = self.layout.column(align=True)
        for line in textwrap.wrap(State.message, 36):  # Labels do not wrap.
            column.label(text=line)


def _draw_menu(self, context):
    self.layout.separator()
    self.layout.operator(Caption.bl_idname, icon="FONT_DATA")


def _draw_header(self, context):
    if State.message:
        row = self.layout.row(align=True)
        row.operator(Cancel.bl_idname, text="", icon="X")
        row.popover(Panel.bl_idname, text=textwrap.shorten(State.message, 42), icon=State.icon)


def _preferences():
    return bpy.context.preferences.addons[__package__].preferences


def _edited_scene(context):
    """Since 5.0 the sequencer has a scene of its own. A script may have no sequencer."""
    return getattr(context, "sequencer_scene", None) or context.scene


def _tell(message, level):
    State.message, State.icon = message, {"INFO": "INFO", "WARNING": "ERROR", "ERROR": "CANCEL"}[level]
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "SEQUENCE_EDITOR":
                area.tag_redraw()


def _follow():
    """The seconds until it should be called again, or None when the job is over."""
    job = State.job
    if job is None:
        return None
    try:
        # Changing a scene while it renders can crash Blender.
        if not job.advance() or bpy.app.is_job_running("RENDER"):
            _tell(job.status(), "INFO")
            return _POLL_S
        _deliver(job)
    except CaptionError as error:
        _tell(str(error), "ERROR")
    except Exception:
        _stop()
        raise
    _stop()
    return None


def _deliver(job):
    scene, cues = job.find_scene(), job.cues()
    warnings = job.warnings(scene)
    if cues:
        done = strips.add_captions(scene, cues, _preferences().size)
        warnings = strips.drawing_faults(cues) + warnings
        if not bpy.app.background:
            with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
                bpy.ops.ed.undo_push(message="Add Captions")
    else:
        done = "No speech was found."
    if len(warnings) > _MOST_WARNINGS:
        print(*warnings, sep="\n")
        warnings[_MOST_WARNINGS:] = ["The system console has more."]
    _tell(" ".join([done, *warnings]), "WARNING" if warnings else "INFO")


def _stop():
    if State.job:
        State.job.close()
    State.job = None


@bpy.app.handlers.persistent
def _leave_file(*_):
    _stop()
    State.message = ""


_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (Preferences, Caption, Cancel, Panel)
)


def register():
    _register_classes()
    bpy.types.SEQUENCER_MT_add.append(_draw_menu)
    bpy.types.SEQUENCER_HT_header.append(_draw_header)
    bpy.app.handlers.load_pre.append(_leave_file)
    atexit.register(_stop)


def unregister():
    _leave_file()
    atexit.unregister(_stop)
    bpy.app.handlers.load_pre.remove(_leave_file)
    bpy.types.SEQUENCER_HT_header.remove(_draw_header)
    bpy.types.SEQUENCER_MT_add.remove(_draw_menu)
    _unregister_classes()
