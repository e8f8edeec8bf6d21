"""Colours by name."""

BASIC_COLORS = {
    "black": "#000000",
    "red": "#FF0000",
    "lime": "#00FF00",
    "yellow": "#FFFF00",
    "blue": "#0000FF",
    "magenta": "#FF00FF",
    "cyan": "#00FFFF",
    "white": "#FFFFFF",
}
"""The eight that teletext, CEA-608 and WebVTT know, in the order of teletext's codes."""

NAMED_COLORS = BASIC_COLORS | {
    "aqua": "#00FFFF",
    "fuchsia": "#FF00FF",
    "gold": "#FFD700",
    "gray": "#808080",
    "green": "#008000",
    "grey": "#808080",
    "maroon": "#800000",
    "navy": "#000080",
    "olive": "#808000",
    "orange": "#FFA500",
    "pink": "#FFC0CB",
    "purple": "#800080",
    "silver": "#C0C0C0",
    "teal": "#008080",
}
"""CSS's common names, as presets and subtitles' tags use them."""
