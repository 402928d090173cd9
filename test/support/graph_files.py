"""Writing graph files, and seeing what they load as."""

import pytest

from app.core.common.errors import InputError
from app.core.graphdb.open import open_graph


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def rows(path, cypher):
    with open_graph(path) as graph:
        return graph.query(cypher).rows


def nodes(path):
    """Each node as (labels joined by colons, properties), in the order of that text."""
    found = [
        (":".join(sorted(n["labels"])), n["properties"])
        for (n,) in rows(path, "MATCH (n) RETURN n")
    ]
    return sorted(found, key=lambda node: (node[0], repr(sorted(node[1].items()))))


def edges(path, key="name"):
    found = rows(path, f"MATCH (a)-[r]->(b) RETURN a.{key}, type(r), b.{key}, r")
    return sorted(((a, kind, b, r["properties"]) for a, kind, b, r in found), key=repr)


def refusal(path):
    with pytest.raises(InputError) as caught:
        open_graph(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)
