"""The one door to graph databases."""
