"""The editor's document and its edits, free of any web framework."""
