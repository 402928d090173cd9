"""Tree search over any kind of candidate."""
