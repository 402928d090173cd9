"""Servers' habits, met by a whole workflow and not by the client alone."""

import json

import pytest

from support.cli import trellis
from support.server import DRESSINGS, Server
from support.systems import TEMPLATES

QUERY = "MATCH (b:Book) RETURN count(b)"
WORKFLOW = TEMPLATES / "basic_template.yml"


@pytest.mark.parametrize("quirk", sorted(DRESSINGS))
def test_a_bare_query_is_run_however_it_is_dressed(library_file, quirk):
    with Server(lambda _: QUERY, quirks={quirk}) as server:
        where = ("--graph", library_file, "--endpoint", server.url, "--model", "any")
        asked = trellis("ask", WORKFLOW, "How many books are there?", *where)
    assert (asked.code, asked.out) == (0, "2\n")


def test_several_endpoints_share_the_rows_though_one_is_down(library_file, tmp_path):
    rows = [{"task": f"How many books are there? ({n})", "answer": [[2]]} for n in range(10, 22)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    with Server(lambda _: QUERY) as one, Server(lambda _: QUERY) as two, Server() as down:
        down.stop()
        endpoints = [part for server in (down, one, two) for part in ("--endpoint", server.url)]
        inputs = ("--dataset", tmp_path / "rows.json", "--graph", library_file)
        result = trellis("eval", WORKFLOW, *inputs, *endpoints, "--model", "any", "--json").json()
    assert (result["score"], result["tokens"]) == (1, one.tokens + two.tokens)
    assert one.billed_calls and two.billed_calls
