"""Running workflows."""
