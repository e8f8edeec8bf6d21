"""A document of captions that is edited in place: its edits, undo and journal."""
