"""Coze's files: its cloud's ZIP, the YAML or canvas inside it, and Coze Studio's JSON."""

from .archive import is_archive, read_zip, write_zip
from .canvas import is_canvas, is_wrapped
from .read import approximations, is_document, read_canvas, read_document
from .rules import findings, in_its_terms
from .studio import write_studio

__all__ = [
    "approximations",
    "findings",
    "in_its_terms",
    "is_archive",
    "is_canvas",
    "is_document",
    "is_wrapped",
    "read_canvas",
    "read_document",
    "read_zip",
    "write_studio",
    "write_zip",
]
