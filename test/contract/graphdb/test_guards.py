import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.graphdb.base import Limits, QueryError

ENDLESS = (
    "UNWIND range(1, 20000) AS a "
    "RETURN sum(reduce(s = 0, b IN range(1, 200000) | (s + a * b) % 1000003))"
)


@pytest.mark.parametrize(
    "cypher",
    [
        "CREATE (:Person)",
        "MATCH (n) DETACH DELETE n",
        "MATCH (n) CALL (n) { SET n.age = 0 } RETURN n",
        "MATCH (n) FOREACH (x IN [1] | REMOVE n.age)",
    ],
)
def test_a_write_is_refused_by_the_guard_and_by_the_engine_behind_it(graph, cypher):
    with pytest.raises(QueryError, match="read-only"):
        graph.query(cypher)
    with pytest.raises(QueryError):
        graph._read(cypher, {}, graph.limits)
    assert graph.query("MATCH (n) RETURN count(n), sum(n.age)").rows == [[6, 160]]


@pytest.mark.parametrize("writes", [False, True])
def test_no_file_or_url_is_reached(graph, tmp_path, writes):
    (tmp_path / "private.csv").write_text("private\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.csv"
        for place in ((tmp_path / "private.csv").as_uri(), url):
            cypher = f"load /* */ csv FROM '{place}' AS row RETURN row"
            with pytest.raises(QueryError, match="may not reach a file or URL"):
                graph.rehearse([cypher]) if writes else graph.query(cypher)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("cap", "truncated"), [(5, True), (6, False)])
def test_the_row_cap(graph, cap, truncated):
    cypher = "MATCH (n) RETURN n.name ORDER BY n.name"
    result = graph.query(cypher, limits=Limits(seconds=120, rows=cap))
    assert (len(result.rows), result.rows[0], result.truncated) == (cap, ["Ann"], truncated)


def test_the_time_limit_ends_a_query_and_leaves_the_graph_usable(graph):
    with pytest.raises(QueryError, match=r"time limit of 0\.2 s"):
        graph.query(ENDLESS, limits=Limits(seconds=0.2))
    assert graph.query("RETURN 1").rows == [[1]]


def test_threads_get_their_own_answers(graph):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: graph.query("RETURN $n", {"n": n}).rows, range(32))
        assert list(answers) == [[[n]] for n in range(32)]
