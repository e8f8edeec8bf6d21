"""Runs in a second Blender, on a copy of the scene, since a mixdown blocks the one that makes it."""

import sys

import bpy

bpy.ops.sound.mixdown(filepath=sys.argv[-1], container="FLAC", codec="FLAC", format="S16")
