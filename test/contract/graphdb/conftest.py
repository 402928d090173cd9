"""Every test here runs on both back ends, and expects the same of each."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from app.core.graphdb.base import Limits
from app.core.graphdb.open import open_graph
from support.graphs import BACK_ENDS, clear, neo4j_server, neo4j_session

TOWN = Path(__file__).with_name("town.cypher")


@pytest.fixture(scope="module")
def script():
    """One Cypher statement that makes the graph. A module may have its own."""
    return TOWN.read_text(encoding="utf-8")


@pytest.fixture(scope="module", params=BACK_ENDS)
def source(request, script, tmp_path_factory):
    """What `open_graph` takes. Neo4j runs the script itself, so it owes nothing to our loader."""
    folder = tmp_path_factory.mktemp("contract")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRELLIS_CACHE", str(folder))
        if request.param == "embedded":
            (folder / "graph.cypher").write_text(script, encoding="utf-8")
            yield str(folder / "graph.cypher")
            return
        uri, password = neo4j_server()
        with neo4j_session(uri, password) as session:
            clear(session)
            session.run(script).consume()
        yield uri.replace("://", f"://neo4j:{password}@")


@pytest.fixture(scope="module")
def opened(source):
    # A cold server on a busy machine can take longer than the default to plan a query.
    patient = Limits(seconds=120)
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(open_graph(source, limits=patient, **options))


@pytest.fixture(scope="module")
def graph(opened):
    return opened(allow_writes=True)
