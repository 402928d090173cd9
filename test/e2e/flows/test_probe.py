from pathlib import Path

import pytest

from app.core.flows.platforms.files import read_flow
from app.core.flows.runtime.probe import probe_flow
from support.cli import trellis
from support.running import branch, code, flow_of, llm, saved, template

pytestmark = pytest.mark.graphon

EXAMPLE = Path(__file__).parents[3] / "examples" / "reviews.flow.yml"


async def test_every_port_is_taken_even_one_that_no_value_could_choose():
    flow = flow_of(
        {
            "id": "sort",
            "type": "question-classifier",
            "query": "start.q",
            "classes": {"a": "A", "b": "B"},
        },
        branch("never", "start.q", "is", "impossible"),
        {
            "id": "get",
            "type": "http-request",
            "url": "http://unasked.invalid/",
            "on_error": "fail-branch",
        },
        {"id": "tool", "type": "tool", "provider": "acme", "tool": "x"},
        template("sorry", "{{ why }}", {"why": "get.error_message"}),
        template("island", "alone"),
        inputs={"q": "string"},
        outputs={},
        edges=[
            *("start -> sort", "sort:a -> end", "sort:b -> never", "never:false -> end"),
            *("never:true -> get", "get -> tool", "get:fail-branch -> sorry"),
        ],
    )
    probe = await probe_flow(flow)
    assert (probe.errors, probe.unreached) == ([], ("island",))
    taken = {(step.node, step.port) for one in probe.passes for step in one.trace}
    assert taken >= {(node.id, port) for node in flow.nodes[1:4] for port in node.ports()}


async def test_an_empty_list_does_not_keep_the_probe_out_of_an_iteration():
    flow = flow_of(
        code("none", "return {'out': []}", {"out": "array[number]"}),
        {"id": "each", "type": "iteration", "items": "none.out", "collect": "inner.out"},
        {"id": "begin", "type": "iteration-start", "parent": "each"},
        code("inner", "return {'out': str(n + 1)}", variables={"n": "each.item"}, parent="each"),
        outputs={"all": "each.output"},
        edges=["start -> none", "none -> each", "begin -> inner", "each -> end"],
    )
    probe = await probe_flow(flow)
    assert (probe.errors, probe.unreached) == ([], ())


@pytest.mark.parametrize(
    ("body", "is_fault"),
    [
        ("import json\nreturn {'out': json.loads(text)['key']}", False),
        ("import numpy", False),
        ("import requests\nrequests.get(text)", False),
        ("return {'out': txet}", True),
        ("return {'other': text}", True),
        ("raise ValueError('unfinished')", True),
    ],
)
async def test_code_that_only_dislikes_a_placeholder_is_not_a_fault(body, is_fault):
    steps = llm("ask", "JSON, please"), code("c", body, variables={"text": "ask.text"})
    probe = await probe_flow(flow_of(*steps, outputs={"out": "c.out"}))
    assert bool(probe.errors) == is_fault
    assert is_fault or probe.passes[0].trace[2].note.startswith("placeholder, because")


def test_a_probe_is_never_reported_as_a_run(tmp_path):
    assert "not a real run" in trellis("flow", "run", EXAMPLE, "--probe").out
    done = trellis("flow", "run", EXAMPLE, "--probe", "--json")
    assert (done.code, done.json()["probe"], done.json()["status"]) == (0, True, "probed")
    assert "outputs" not in done.json()
    rare = saved(
        tmp_path / "f.yml",
        branch("if", "start.n", ">", "100"),
        code("bad", "return 1 / 0"),
        inputs={"n": "number"},
        outputs={},
        edges=["start -> if", "if:true -> bad", "bad -> end", "if:false -> end"],
    )
    failed = trellis("flow", "run", rare, "--probe")
    assert failed.code == 1 and "node bad: ZeroDivisionError" in failed.err


async def test_real_exports_are_probed_to_every_node(shared_data):
    paths = sorted((shared_data / "dify").glob("*/*.yml"))
    probes = {path.name: await probe_flow(read_flow(path)) for path in paths}
    assert len(probes) == 26
    assert {k: (p.errors, p.unreached) for k, p in probes.items() if p.errors or p.unreached} == {}


async def test_a_node_that_can_only_fail_is_not_said_to_have_succeeded():
    steps = code("try", "return 1 / 0", on_error="fail-branch"), template("ok", "fine")
    edges = ["start -> try", "try -> ok", "try:fail-branch -> end"]
    probe = await probe_flow(flow_of(*steps, outputs={}, edges=edges))
    assert [one.ports for one in probe.passes] == [{"try": "fail-branch"}]
    assert probe.unreached == ("ok",)
