"""The routes of `captioner edit`, and how a browser is let in."""
