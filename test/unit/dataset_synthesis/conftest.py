import pytest

from app.core.graphdb.demo import write_demo_graph
from app.core.graphdb.open import open_graph
from support.synthesis import SHOP


@pytest.fixture
def graph_of(tmp_path):
    def opened(script, **options):
        (path := tmp_path / "graph.cypher").write_text(script, encoding="utf-8")
        return open_graph(path, **options)

    return opened


@pytest.fixture
def shop(graph_of):
    return graph_of(SHOP)


@pytest.fixture(scope="session")
def bank(tmp_path_factory):
    return open_graph(write_demo_graph(tmp_path_factory.mktemp("bank") / "bank.cypher"))
