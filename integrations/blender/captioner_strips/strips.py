"""Reads and adds the sequencer's strips, in the terms of each version of Blender."""

import re
from pathlib import Path
from typing import NamedTuple

import blf
import bpy

_LAST_CHANNEL = 128
_MARK = "captioner"
"""A custom property of the strips that the add-on made."""
_LINE_ROOM = 0.9
"""Of the frame's width."""
_BOTTOM_MARGIN, _PORTRAIT_BOTTOM_MARGIN = 0.06, 0.2
"""Of the frame's height. On a phone, the app's controls cover the bottom."""

# A strip with a font of its own has no other to fall back on. One without has all of Blender's, monospaced.
_COMMON = "\n -\xff\u2010-\u2026€♪"
_FONTS = (
    (
        re.compile(f"[{_COMMON}\u0100-\u024f\u0384-\u03ce\u0400-\u04ff\u1e00-\u1ef9№]*"),
        ("Inter.woff2", "DejaVuSans.woff2"),
    ),
    (
        re.compile(f"[{_COMMON}\u3000-\u30ff\u3400-\u9fff\uac00-\ud7a3\uff01-\uff9f]*"),
        ("Noto Sans CJK Regular.woff2",),
    ),
)
_NEEDS_SHAPING = re.compile("[\u0590-\u0dff\u0f00-\u109f\u1780-\u17ff]")


class CaptionError(Exception):
    """A failure that is shown to the user as it stands."""


class Cue(NamedTuple):
    start: int
    end: int
    """The frame after its last."""
    text: str


class Sound(NamedTuple):
    start: int
    end: int
    name: str


def sounds_of(scene):
    """The strips that can be heard."""
    return sorted(_sounds_in(scene.sequence_editor)) if scene.sequence_editor else []


def free_channel(scene):
    """The lowest that is above every strip, so that nothing hides the captions."""
    editor = scene.sequence_editor
    for number in range(
        max((strip.channel for strip in _strips_in(editor)), default=0) + 1, _LAST_CHANNEL + 1
    ):
        channel = _channel(editor, number)
        if not (channel and (channel.mute or channel.lock)):
            return number
    raise CaptionError("No channel is free above the strips.")


def add_captions(scene, cues, size_percent):
    """Adds a selected strip for each cue, and says what was done."""
    editor = scene.sequence_editor or scene.sequence_editor_create()
    channel, muted = free_channel(scene), 0
    for strip in _strips_in(editor):
        strip.select = False
        start, end = _span(strip)
        if strip.get(_MARK) and not strip.mute and start < cues[-1].end and end > cues[0].start:
            strip.mute = True
            muted += 1
    width, height = scene.render.resolution_x, scene.render.resolution_y
    files = [_font_file(cue.text) for cue in cues]
    fonts = {file: _load_font(file) for file in set(files) if file}
    size = min(min(width, height) * size_percent / 100, _LINE_ROOM * width / _widest_line(cues, files))
    for cue, file in zip(cues, files, strict=True):
        strip = _new_text(editor, cue, channel)
        strip[_MARK] = strip.select = True
        strip.text, strip.font, strip.font_size = cue.text, fonts.get(file), size
        strip.location = 0.5, _PORTRAIT_BOTTOM_MARGIN if height > width else _BOTTOM_MARGIN
        _style(strip, size / width)
    editor.active_strip = strip
    done = f"Added {len(cues)} caption{'s' * (len(cues) != 1)} on channel {channel}."
    return done + " The earlier ones are muted." * bool(muted)


def drawing_faults(cues):
    if not any(_NEEDS_SHAPING.search(cue.text) for cue in cues):
        return []
    return [
        "Blender cannot join or order this script's letters. Export the subtitles, and use captioner --burn."
    ]


def _sounds_in(holder):
    for strip in _strips_in(holder):
        channel = _channel(holder, strip.channel)
        if strip.mute or (channel and channel.mute):
            continue
        if strip.type in ("SOUND", "SCENE") or (strip.type == "META" and any(_sounds_in(strip))):
            yield Sound(*_span(strip), strip.name)


def _strips_in(holder):
    return holder.strips if hasattr(holder, "strips") else holder.sequences  # Renamed in 4.4.


def _channel(holder, number):
    return holder.channels[number] if number < len(holder.channels) else None


def _span(strip):
    if hasattr(strip, "left_handle"):
        return strip.left_handle, strip.right_handle
    return strip.frame_final_start, strip.frame_final_end


def _new_text(editor, cue, channel):
    extent = {"length": cue.end - cue.start} if bpy.app.version >= (5, 0) else {"frame_end": cue.end}
    # Unlike the words, a frame number makes a name that is short, unique and still true after a correction.
    name = f"Caption {cue.start}"
    return _strips_in(editor).new_effect(name, "TEXT", channel, frame_start=cue.start, **extent)


def _style(strip, em):
    """The em is a share of the frame's width."""
    strip.blend_type = "ALPHA_OVER"
    if hasattr(strip, "anchor_y"):
        strip.alignment_x, strip.anchor_x, strip.anchor_y = "CENTER", "CENTER", "BOTTOM"
        strip.wrap_width = 1
    else:
        strip.align_x, strip.align_y = "CENTER", "BOTTOM"
        strip.wrap_width = 0  # With wrapping, 3.4 can mismeasure the first two-line text that it draws.
    if hasattr(strip, "use_outline"):
        strip.use_outline, strip.outline_color, strip.outline_width = True, (0, 0, 0, 1), 0.15
    else:
        strip.use_box, strip.box_color, strip.box_margin = True, (0, 0, 0, 0.75), em / 4


def _font_folder():
    return Path(bpy.utils.system_resource("DATAFILES", path="fonts"))


def _font_file(text):
    paths = (_font_folder() / name for chars, names in _FONTS if chars.fullmatch(text) for name in names)
    return next((path for path in paths if path.is_file()), None)


def _load_font(path):
    """Packed, so that the project still has it on another machine or after an upgrade."""
    font = bpy.data.fonts.load(str(path), check_existing=True)
    if not font.packed_file:
        font.pack()
    return font


def _widest_line(cues, files):
    """In ems."""
    widest, size = 1, 100
    for file in set(files):
        font = blf.load(str(file or _font_folder() / "DejaVuSansMono.woff2"))
        blf.size(font, size)
        lines = (
            line for cue, own in zip(cues, files, strict=True) if own == file for line in cue.text.split("\n")
        )
        widest = max(widest, *(blf.dimensions(font, line)[0] / size for line in lines))
    return widest
