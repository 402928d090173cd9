"""Rows, splits, and the files that hold them."""
