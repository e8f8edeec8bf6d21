"""Runs in a second Blender, on a copy of the scene, since a mixdown blocks the one that makes it."""

import sys

import bpy

# Muted playback would mix down to silence. The property's sense differs between versions.
bpy.context.scene.use_audio = bpy.data.scenes.new("Unmuted").use_audio
bpy.ops.sound.mixdown(filepath=sys.argv[-1], container="FLAC", codec="FLAC", format="S16")
