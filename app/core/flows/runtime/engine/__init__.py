"""The one adapter to graphon. It uses some private names, so the version is pinned."""

from .execution import execute, refusal
from .files import document_text

__all__ = ["document_text", "execute", "refusal"]
