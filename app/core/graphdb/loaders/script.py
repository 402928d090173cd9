"""Cypher scripts."""

import re
from pathlib import Path

import kglite

from ...common.errors import InputError
from ...common.files import read_text

_STATEMENT = re.compile(r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`[^`]*`|[^;])++""", re.S)


def read_script(path: Path) -> kglite.KnowledgeGraph:
    graph = kglite.KnowledgeGraph()
    for found in _STATEMENT.finditer(re.sub(r"(?m)^\s*(:\w+|//).*", "", read_text(path))):
        if re.search(r"(?i)\bLOAD\b", found[0]):
            raise InputError(f"{path}: a script may reach no file or URL")
        if not re.match(r"(?i)\s*($|CREATE\s+(CONSTRAINT|INDEX))", found[0]):
            try:
                graph.cypher(found[0])
            except kglite.KgError as error:
                raise InputError(f"{path}: {error}") from error
    return graph
