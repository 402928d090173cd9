"""What a model is shown of a graph: its schema and samples, without what is excluded."""

import pytest

from app.core.common.errors import InputError
from app.core.graphdb.base import QueryError


def named(graph, name):
    nodes = map(graph.node, graph.node_refs("Person"))
    return next(node for node in nodes if node.properties["name"] == name)


def test_the_schema(graph):
    schema = graph.schema()
    assert (schema.node_count, schema.relationship_count) == (6, 8)
    assert [(n.label, n.count) for n in schema.nodes] == [
        ("Legal Entity", 1),
        ("Mayor", 1),
        ("Person", 5),
    ]
    lines = schema.describe().splitlines()
    assert lines[0] == (
        "(:`Legal Entity` {name: STRING, opened: LOCAL DATETIME, secret: STRING,"
        " `tax code`: STRING e.g. 'T-1', `名称`: STRING})"
    )
    assert lines[2] == (
        "(:Person {id: INTEGER, name: STRING, title: STRING, age: INTEGER, born: DATE, home: POINT,"
        " secret: STRING, since: STRING e.g. '2001-02-03', tags: LIST<STRING>, type: STRING})"
    )
    assert lines[3:] == [
        "(:Mayor)-[:KNOWS {weight: INTEGER}]->(:Person)",
        "(:Person)-[:KNOWS {weight: INTEGER}]->(:Person)",
        "(:Mayor)-[:`WORKS AT` {id: INTEGER, type: STRING}]->(:`Legal Entity`)",
        "(:Person)-[:`WORKS AT` {id: INTEGER, type: STRING}]->(:`Legal Entity`)",
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Bob", [("Ann", "Bob"), ("Bob", "Cy"), ("Bob", "Cy")]),
        ("Di", [("Cy", "Di"), ("Di", "DELETE me"), ("Di", "Di")]),
        ("Eve", []),
    ],
)
def test_each_relationship_of_a_node_comes_once(graph, name, expected):
    links = graph.relationships(named(graph, name).ref, 10)
    assert sorted((r.start.properties["name"], r.end.properties["name"]) for r in links) == expected


def test_a_few_relationships_go_both_ways(graph):
    cy = named(graph, "Cy")
    assert [link.start == cy for link in graph.relationships(cy.ref, 2)] == [True, False]


def test_an_excluded_property_is_in_no_schema_sample_or_node(opened):
    graph = opened(exclude=["secret", "KNOWS.weight"])
    ann = named(graph, "Ann")
    shown = [graph.schema(), ann, graph.relationships(ann.ref, 10)]
    shown.append(graph.query("MATCH p = ()-->() RETURN p"))
    assert "'age'" in repr(shown)
    assert "secret" not in repr(shown)
    assert "weight" not in repr(shown)
    with pytest.raises(QueryError, match="secret is excluded"):
        graph.query("MATCH (n) RETURN n.secret")


def test_an_excluded_label_takes_its_nodes_and_their_relationships(opened):
    graph = opened(exclude=["Mayor,Legal Entity"])
    assert [node.label for node in graph.schema().nodes] == ["Person"]
    assert [link.type for link in graph.schema().relationships] == ["KNOWS"]
    refs = graph.node_refs("Person")
    samples = repr([graph.relationships(ref, 10) for ref in refs])
    assert len(refs) == 4
    assert "Bob" in samples
    assert "Ann" not in samples
    assert "DELETE me" not in samples


def test_a_misspelt_exclusion_is_refused(opened):
    with pytest.raises(InputError, match=r"cannot exclude 'secert'.*did you mean 'secret'"):
        opened(exclude=["secert"])


def test_several_nodes_are_read_at_once_in_the_order_asked(graph):
    refs = [named(graph, name).ref for name in ("Eve", "Cy", "Bob", "Cy")]
    assert [len(links) for links in graph.neighbourhoods(refs, 10)] == [0, 4, 3, 4]
    assert graph.neighbourhoods(refs, 2) == [graph.relationships(ref, 2) for ref in refs]
