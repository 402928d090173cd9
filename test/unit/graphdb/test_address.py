import pytest

from app.core.common.errors import InputError
from app.core.graphdb.address import Address
from app.core.graphdb.open import register_and_get_graph_db


def parse(uri, password=None):
    return Address.parse(uri, None, password, None)


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("bolt://localhost", Address("bolt://localhost:7687", "neo4j", None, None)),
        ("NEO4J+s://[::1]:1/films", Address("neo4j+s://[::1]:1", "neo4j", None, "films")),
        (
            "bolt://me:a/b#c@d%20e@localhost:2",
            Address("bolt://localhost:2", "me", "a/b#c@d e", None),
        ),
    ],
)
def test_the_parts_of_an_address(uri, expected):
    assert parse(uri) == expected


def test_an_argument_beats_the_address_which_beats_the_settings(monkeypatch):
    monkeypatch.setenv("GRAPH_DB_PASSWORD", "setting")
    assert parse("bolt://localhost").password == "setting"
    assert parse("bolt://me:address@localhost").password == "address"
    assert parse("bolt://me:address@localhost", "argument").password == "argument"


@pytest.mark.parametrize("form", ["http://{}@localhost", "bolt://{}@", "bolt://{}@localhost:x"])
def test_a_bad_address_is_refused_without_its_password(form):
    with pytest.raises(InputError, match="Neo4j address") as caught:
        parse(form.format("me:hunter2"))
    assert "hunter2" not in str(caught.value) + repr(parse("bolt://me:hunter2@localhost"))


def test_no_settings_name_the_missing_one():
    with pytest.raises(InputError, match="GRAPH_DB_HOST"):
        register_and_get_graph_db()
