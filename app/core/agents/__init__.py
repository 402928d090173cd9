"""Agent systems: types, files, checks and edits."""
