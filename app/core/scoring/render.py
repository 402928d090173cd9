"""Rendering lives one layer down, where datasets need it for their verifiers."""

from ..dataset.render import render_rows

__all__ = ["render_rows"]
