"""Dify's DSL: the YAML that its studio exports and imports."""

from .audit import audit, mend
from .document import NotAFlow, is_dify, lifted, losses, read_dify, write_dify
from .versions import DSL_VERSION, require_version

__all__ = [
    "DSL_VERSION",
    "NotAFlow",
    "audit",
    "is_dify",
    "lifted",
    "losses",
    "mend",
    "read_dify",
    "require_version",
    "write_dify",
]
