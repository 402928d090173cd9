"""Each repair, what is left alone, and the promises that hold of any flow."""

from unittest import mock

import pytest
from hypothesis import given, settings

from app.core.flows import repairs
from app.core.flows.checks import check
from app.core.flows.checks.codes import CODES
from app.core.flows.model.nodes import End, Llm, Marker, Start
from app.core.flows.model.values import PLACEHOLDER
from app.core.flows.platforms.form import dump_node
from app.core.flows.repairs import repair
from support.faults import FAULTS, OK, A, B, fork, line, program
from support.flows import SEEDS, faulty_flow, sound_flow
from support.running import llm

GUESS, SURE = True, False
# What the flow must have afterwards: edges, or a node's settings. None is for a node that goes.
MENDED = {
    "nothing to collect": (GUESS, {"each": {"collect": "a.text"}}),
    "a type's other name": (SURE, {"a": {"outputs": {"out": "string"}}}),
    "a copied node": (SURE, {"a": {"type": "llm"}}),
    "two starts": (SURE, {"more": None, "end": {"outputs": {"r": "start.z"}}}),
    "no end": (GUESS, {"end": {"outputs": {"text": "a.text"}}}),
    "an end left out": (GUESS, ["start -> end"]),
    "an edge to nothing": (GUESS, ["a -> end"]),
    "a cycle": (GUESS, ["a -> b", "b -> end"]),
    "an edge into the start": (GUESS, ["start -> a"]),
    "ports counted from 1": (GUESS, ["if:true -> yes", "if:false -> no"]),
    "an else port's other name": (GUESS, ["if:true -> yes", "if:false -> no"]),
    "an edge out of a body": (SURE, ["each -> end"]),
    "an edge into a body": (SURE, ["begin -> a"]),
    "a parent that is no container": (GUESS, ["a -> b", "b -> end"]),
    "an end in a body": (GUESS, {"stop": None, "each": {"collect": "a.text"}}),
    "the only end in a body": (GUESS, {"stop": {"outputs": {"r": "each.output"}}}),
    "a body written outside": (GUESS, {"a": {"parent": "each"}}),
    "a body with no start": (SURE, ["eachstart -> a"]),
    "a body not entered": (SURE, ["begin -> a"]),
    "a type for an id": (GUESS, {"end": {"outputs": {"r": "a.text"}}}),
    "a result's other name": (GUESS, {"end": {"outputs": {"r": "a.text"}}}),
    "the wrong node": (GUESS, {"end": {"outputs": {"r": "words.all"}}}),
    "an item of the marker": (GUESS, {"a": {"messages": ({"user": "{{#each.item#}}"},)}}),
    "a branch's entry misnamed": (GUESS, {"join": {"variables": ("yes.text", "no.text")}}),
    "a branch that always runs": (GUESS, ["start -> if", "if:true -> yes"]),
    "a file to extract from": (GUESS, {"x": {"query": "x_text.text"}}),
    "a missing edge": (GUESS, ["a -> b"]),
    "a body's variable outside": (GUESS, {"end": {"outputs": {"r": "each.output"}}}),
    "an item outside": (GUESS, {"end": {"outputs": {"r": "each.output"}}}),
    "a file for text": (GUESS, {"a": {"query": "a_text.text"}, "a_text": {"file": "start.doc"}}),
    "one value for a list": (GUESS, {"x": {"parameters": {"names": "array[string]"}}}),
    "a model's text for a list": (GUESS, {"each": {"items": "each_items.items"}}),
    "a placeholder with no marks": (SURE, {"a": {"messages": ({"user": "{{#start.q#}}"},)}}),
    "an operator's other name": (SURE, ["a:true -> end"]),
    "a list for a chart": (SURE, {"a": {"data": "{{#a_join.output#}}"}}),
    "a placeholder in Jinja": (
        SURE,
        {"a": {"template": "Hi {{ q }}", "variables": {"q": "start.q"}}},
    ),
    "Handlebars": (GUESS, {"a": {"template": "{% for this in all %}{{this}}{% endfor %}"}}),
    "a half-closed tag": (GUESS, {"a": {"template": "[{{ v }}] {{ v }}"}}),
    "Python in Jinja": (GUESS, {"a": {"template": "{{ ((v.split()) | length) }}"}}),
    "an unbound name": (GUESS, {"a": {"variables": {"q": "start.q"}}}),
    "a Markdown fence": (GUESS, {"a": {"code": OK}}),
    "code escaped twice": (GUESS, {"a": {"code": OK}}),
    "a line end in a string": (GUESS, {"a": {"code": OK.replace("v}", "v + '\\n'}")}}),
    "main's other name": (SURE, {"a": {"code": OK}}),
    "a parameter's other name": (GUESS, {"a": {"variables": {"text": "start.q"}}}),
    "a spare variable": (SURE, {"a": {"variables": {"v": "start.q"}}}),
    "an output's other name": (GUESS, {"end": {"outputs": {"r": "a.result"}}}),
    "an output of another type": (GUESS, {"a": {"outputs": {"out": "number"}}}),
    "a bare result": (SURE, {"a": {"code": OK}}),
    "a missing import": (GUESS, {"a": {"code": "import re\n" + OK.replace("v}", "re.escape(v)}")}}),
}


def errors(flow):
    return [one for one in check(flow) if one.severity == "error"]


@pytest.mark.parametrize("name", MENDED)
def test_a_fault_is_mended(name):
    is_guess, expected = MENDED[name]
    flow, changes = repair(FAULTS[name][1])
    assert errors(flow) == []
    assert any(change.guess for change in changes) == is_guess
    assert {change.code for change in changes} <= CODES.keys()
    if isinstance(expected, list):
        assert set(expected) <= set(map(str, flow.edges))
        return
    written = {node.id: dump_node(node) for node in flow.nodes}
    for node_id, wanted in expected.items():
        assert (written.get(node_id) and {k: written[node_id][k] for k in wanted or ()}) == wanted


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in MENDED])
def test_a_doubt_or_a_fault_that_needs_an_author_is_left_alone(name):
    flow = FAULTS[name][1]
    assert repair(flow) == (flow, [])


def test_every_repair_has_a_case():
    used = set()

    def watched(mend):
        def run(draft):
            mend(draft)
            used.update([mend] if draft.changes else [])

        return run

    every = repairs._REPAIRS
    with mock.patch.object(repairs, "_REPAIRS", tuple(map(watched, every))):
        for name in MENDED:
            repair(FAULTS[name][1])
    assert used == set(every)


def test_a_bare_result_is_named_at_each_return_whatever_the_text_before_it():
    code = "def main(v):\n    if v == '中': return '文'\n    return (v\n        .strip())"
    flow, _ = repair(program(code))
    scope = {}
    exec(flow.node("a").code, scope)
    assert [scope["main"](v) for v in ("中", " x ")] == [{"out": "文"}, {"out": "x"}]


def test_a_step_that_a_branch_needs_goes_before_the_fork():
    flow = fork(llm("join", "hi"), no=llm("no", "{{#a.text#}}"))
    fixed, _ = repair(flow.but(nodes=(*flow.nodes, line(A).node("a"))))
    assert [str(edge) for edge in fixed.edges[len(flow.edges) :]] == ["a -> if", "start -> a"]


def test_a_flow_with_no_edges_is_wired_by_what_each_step_uses():
    flow, _ = repair(line(A, B, result="b.text", edges=[]))
    assert set(map(str, flow.edges)) == {"start -> a", "a -> b", "b -> end"}


@given(SEEDS)
def test_a_sound_flow_is_unchanged(seed):
    flow = sound_flow(seed)
    assert repair(flow) == (flow, [])


@settings(max_examples=120)
@given(SEEDS)
def test_fixing_twice_is_fixing_once_and_nothing_is_lost_or_unlisted(seed):
    before = faulty_flow(seed)
    once, changes = repair(before)
    assert repair(once) == (once, [])
    assert (once == before) == (not changes)
    steps = {node.id for node in before.nodes if not isinstance(node, Start | End | Marker)}
    assert steps <= {node.id for node in once.nodes}
    for node in before.nodes:
        if isinstance(node, Llm) and all(PLACEHOLDER.search(m.text) for m in node.messages):
            kept = [one for one in once.nodes if one.id == node.id and isinstance(one, Llm)]
            assert wording(node) in map(wording, kept)


def wording(node):
    return [PLACEHOLDER.sub("", message.text) for message in node.messages]
