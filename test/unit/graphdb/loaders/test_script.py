import pytest

from app.core.graphdb.demo import write_demo_graph
from app.core.graphdb.loaders import load, script
from support.graph_files import edges, nodes, refusal, rows, write


@pytest.fixture
def saved(tmp_path):
    return lambda content: write(tmp_path, {"g.cypher": content}) / "g.cypher"


def test_shell_commands_comments_and_schema_statements_are_passed_over(saved):
    path = saved(
        ":begin\n// it's a comment; really\n"
        "CREATE CONSTRAINT one IF NOT EXISTS FOR (p:P) REQUIRE p.name IS UNIQUE;\n"
        "CREATE CONSTRAINT ON (p:P) ASSERT p.id IS UNIQUE;\n"
        "CREATE FULLTEXT INDEX words FOR (p:P) ON EACH [p.name];\nCREATE INDEX ON :P(age);\n"
        ":commit\nCALL db.awaitIndexes(300);\nBEGIN\n"
        "CREATE (:P {name: 'a;\n:commit'}), (b\n:P {name: 'LOAD CSV'}); /* ; */\n"
        "MATCH (a:P), (b:P {name: 'LOAD CSV'}) WHERE a <> b CREATE (a)-[:R]->(b);\nCOMMIT\n"
    )
    assert edges(path) == [("a;\n:commit", "R", "LOAD CSV", {})]


def test_later_statements_may_bring_new_properties_and_share_an_id(saved):
    path = saved("CREATE (:P {id: 1}); CREATE (:P {id: 1, type: 'x', age: 3}); MERGE (:P {z: 1})")
    assert nodes(path) == [
        ("P", {"age": 3, "id": 1, "type": "x"}),
        ("P", {"id": 1}),
        ("P", {"z": 1}),
    ]


def test_an_apoc_export_leaves_no_trace_of_its_import_label(saved):
    label, key = "`UNIQUE IMPORT LABEL`", "`UNIQUE IMPORT ID`"
    path = saved(
        f"CREATE CONSTRAINT U FOR (node:{label}) REQUIRE (node.{key}) IS UNIQUE;\n"
        ':param rows => [{_id:0, properties:{name:"a"}}, {_id:1, properties:{name:"b"}}]\n'
        f"UNWIND $rows AS row\nCREATE (n:{label}{{{key}: row._id}}) "
        "SET n += row.properties SET n:P:Q;\n"
        "UNWIND [{start: {_id:0}, end: {_id:1}, properties:{w:2}}] AS row\n"
        f"MATCH (start:{label}{{{key}: row.start._id}})\n"
        f"MATCH (end:{label}{{{key}: row.end._id}})\n"
        "CREATE (start)-[r:R]->(end) SET r += row.properties;\n"
        f"MATCH (n:{label})  WITH n LIMIT 20000 REMOVE n:{label} REMOVE n.{key};\n"
        "DROP CONSTRAINT U;\n"
    )
    assert nodes(path) == [("P:Q", {"name": "a"}), ("P:Q", {"name": "b"})]
    assert edges(path) == [("a", "R", "b", {"w": 2})]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_windows_line_ends(saved, encoding):
    path = saved("// Zoë\r\nCREATE (:P {name: 'Zoë Müller'});\r\n".encode(encoding))
    assert nodes(path) == [("P", {"name": "Zoë Müller"})]


def test_one_statement_may_be_longer_than_any_query(saved):
    assert rows(saved(f"CREATE (:P {{t: '{'x' * 300_000}'}})"), "MATCH (p) RETURN size(p.t)") == [
        [300_000]
    ]


@pytest.mark.parametrize(
    ("statement", "line", "cause"),
    [
        ("CREATE (:P),\n(:P {a: })", 4, "syntax"),
        ("CREATE (:P),\n(:P {a: 'open})", 4, "never closed"),
        ("load /* */ csv FROM 'file:///own.csv' AS r CREATE (:P)", 3, "LOAD CSV"),
        ("CALL apoc.load.json('own.json')", 3, "procedure"),
        (":source own.cypher", 3, ":source"),
        (":rollback", 3, ":rollback"),
        (f"CREATE (:P {{a: {'[' * 5000}{']' * 5000}}})", 3, "nesting"),
        ("Dear reader", 3, "Dear"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_by_line(saved, statement, line, cause):
    message = refusal(saved(f"CREATE (:P);\n\n{statement}"))
    assert f"g.cypher, line {line}: " in message
    assert cause in message


def test_a_statement_has_a_time_limit(saved, monkeypatch):
    monkeypatch.setattr(script, "MAX_STATEMENT_SECONDS", 0.01)
    loops = " ".join(f"UNWIND range(1, 300) AS {name}" for name in "abc")
    assert "line 1" in refusal(saved(f"{loops} WITH sum(a * b % c) AS s CREATE (:P {{s: s}})"))


def test_the_demo_graph_is_seeded_small_and_has_unique_names(tmp_path):
    first, again, other = (
        write_demo_graph(tmp_path / f"{at}.cypher", seed) for at, seed in enumerate((0, 0, 1))
    )
    assert first.read_text() == again.read_text()
    assert edges(first, "code") != edges(other, "code")
    names = [held.get("name") or held["code"] for _, held in nodes(first)]
    assert len(set(names)) == len(names) == load(first).shape[0] == 164
    assert len({kind for _, kind, _, _ in edges(first)}) == 6
