import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Outside data, read in place."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the outside data is not at {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def _own_settings(request, monkeypatch, tmp_path_factory):
    """Keep the developer's keys, servers and cache out of every test."""
    for name in list(os.environ):
        if name.startswith(("LLM_", "OPENAI_", "AZURE_OPENAI_", "GRAPH_DB_", "TRELLIS_ENCODER")):
            monkeypatch.delenv(name)
    if not request.node.get_closest_marker("model"):
        monkeypatch.setenv("TRELLIS_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
        monkeypatch.setattr("app.core.grounding.synonyms.is_available", lambda: False)


@pytest.fixture(scope="session")
def library_file(tmp_path_factory):
    from support.systems import LIBRARY

    path = tmp_path_factory.mktemp("library") / "library.cypher"
    path.write_text(LIBRARY)
    return path


@pytest.fixture
def library(library_file):
    """A graph of two authors and two books."""
    from app.core.graphdb.open import open_graph

    with open_graph(library_file) as graph:
        yield graph


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium

    with ExitStack() as stack:
        try:
            started = stack.enter_context(chromium())
        except (ImportError, FileNotFoundError) as error:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"this needs playwright and chromium: {error}")
        yield started
