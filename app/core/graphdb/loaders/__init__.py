"""Graph files, read into the embedded engine."""

from pathlib import Path

import kglite

from .script import read_script


def load(path: Path) -> kglite.KnowledgeGraph:
    """The graph in a Cypher script."""
    return read_script(Path(path))
