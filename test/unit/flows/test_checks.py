"""Each finding, on the smallest flow that has it, and the sound flows that look like faults."""

import pytest
from hypothesis import given

from app.core.flows.checks import check
from app.core.flows.checks.codes import CODES
from support.faults import FAULTS, X, aggregator, cases, each, fork, inside, line, plus
from support.flows import SEEDS, long_flow, sound_flow
from support.running import branch, code, flow_of, llm, template

OF_FILES = {
    *("unreadable", "json-syntax", "type-name", "parameter-shape", "edge-shape"),
    *("missing-field", "unsafe-id", "coze-unconnected", "not-a-flow"),
}
"""Found while a file is read, and tested with the formats."""


def found(flow):
    return {f"{one.severity} {one.code} {one.where}" for one in check(flow)}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_at_its_node(name):
    expected, flow = FAULTS[name]
    assert expected in found(flow)
    assert all(one.message and one.fix for one in check(flow))
    if expected.startswith("warning"):
        assert not [one for one in check(flow) if one.severity == "error"]


def test_every_code_has_a_case():
    assert {expected.split()[1] for expected, _ in FAULTS.values()} == CODES.keys() - OF_FILES


SOUND = {
    "a guarded use of another type": line(
        code("a", "if isinstance(v, dict):\n    v.get(1)\nreturn {'out': v}", variables=X)
    ),
    "a name that Dify imports": line(code("a", "return {'out': json.dumps(1)}")),
    "a helper's own return": line(code("a", "def f():\n    return 1\nreturn {'out': str(f())}")),
    "a result built in steps": line(code("a", "r = {}\nr['out'] = 'x'\nreturn r")),
    "a parameter with a default": line(
        code("a", "") | {"code": "def main(v=1):\n    return {'out': 'x'}"}
    ),
    "JavaScript": line(code("a", "") | {"language": "javascript", "code": "function main() {}"}),
    "Jinja's own names": line(
        template("a", "{% set n = 2 %}{% for i in range(n) %}{{ loop.index }}{% endfor %}")
    ),
    "a constant too large to work out": line(template("a", "{{ 9 ** 9 ** 9 ** 9 }}")),
    "braces in a prompt": line(llm("a", 'Reply {"a": {"b": 1}} or {{unknown}} {{#context#}}')),
    "a file's attribute": line(llm("a", "{{#start.doc.name#}}")),
    "a system variable": line(llm("a", "{{#sys.user_id#}}")),
    "an outer variable in a body": each(inside(llm("a", "{{#start.q#}} {{#each.index#}}"))),
    "a type that is asked first": line(
        code(
            "a",
            "if not isinstance(v, dict):\n    return {'out': v}\nreturn {'out': v['k']}",
            variables=X,
        )
    ),
    "a field that is asked first": line(template("a", "{{ v.k if v is mapping else v }}", X)),
    "the narrower case first": cases("INVALID", "VALID"),
    "a default for an optional input": flow_of(
        llm("a", "hi"),
        aggregator("start.q", "a.text"),
        inputs={"q": {"type": "string", "required": False}},
        outputs={"r": "join.output"},
    ),
    "one output on branches that part twice": line(
        branch("a", "start.q", "empty"),
        branch("b", "start.n", ">", "1"),
        {"id": "stop", "type": "end", "outputs": {"r": "start.n"}},
        edges=["start -> a", "a:true -> end", "a:false -> b", "b:true -> end", "b:false -> stop"],
    ),
    "branches that are joined": fork(
        {"id": "join", "type": "variable-aggregator", "variables": ["yes.text", "no.text"]}
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_flow_has_no_finding(name):
    assert check(SOUND[name]) == []


@given(SEEDS)
def test_a_random_sound_flow_has_no_finding(seed):
    assert check(sound_flow(seed)) == []


def test_a_fault_that_cannot_stop_a_run_is_a_warning():
    crash = code("a", "return {'out': nothing}")
    assert "error code-name a" in found(line(crash))
    assert found(line(crash | {"on_error": "default-value"})) == {"warning code-name a"}
    set_aside = flow_of(crash, outputs={"r": "sys.user_id"}, edges=["start -> end"])
    assert found(set_aside) == {"warning code-name a", "warning unreachable a"}


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("if not v:\n    return {'error': 'empty'}\nreturn {'out': v}", "warning"),
        ("if v:\n    return {'out': v}\nreturn {'error': f'bad: {v}'}", "warning"),
        (
            "try:\n    return {'out': v}\nexcept OSError as e:\n    return {'error': str(e)}",
            "warning",
        ),
        ("try:\n    return {'text': v}\nexcept OSError as e:\n    return {'out': str(e)}", "error"),
        ("if not v:\n    return {'out': ''}\nreturn {'text': v}", "error"),
    ],
)
def test_another_shape_is_an_error_only_on_the_usual_path(body, severity):
    assert found(line(code("a", body, variables=X))) == {f"{severity} code-return a"}


GONE = {"v": "gone.text"}
LEFT_OVER = {
    "an unfinished node set aside": line(llm("a", ""), edges=["start -> end"]),
    "a variable that a template ignores": line(template("a", "Hi.", GONE)),
    "a variable that code ignores": line(code("a", "return {'out': 'x'}", variables=GONE)),
    "a context that no prompt holds": line(llm("a", "hi", context="gone.text")),
    "a deleted case's edge": plus(fork(llm("join", "hi")), "if:old -> join"),
    "a name in a handler": line(
        code("a", "try:\n    return {'out': v}\nexcept OSError:\n    log()", variables=X)
    ),
    "another language's tag": line(llm("a", "Explain {{#items}}")),
    "an unknown type's own placeholder": line(
        {"id": "a", "type": "human-input", "data": {"form": "{{#$output.note#}}"}}
    ),
    "an unbound name behind a test": line(template("a", "{% if u %}{{ u.name }}{% endif %}")),
}


@pytest.mark.parametrize("name", LEFT_OVER)
def test_what_does_no_harm_to_a_run_is_only_a_warning(name):
    assert {one.severity for one in check(LEFT_OVER[name])} == {"warning"}


def test_an_integer_is_a_number():
    step = code("a", "return {'out': v}", {"out": "number"}, {"v": "env.n"})
    variables = {"n": {"type": "integer", "value": 1}}
    assert check(flow_of(step, outputs={"r": "a.out"}, environment=variables)) == []


def test_a_type_follows_a_value_through_the_nodes_that_pass_it_on():
    flow = line(
        {"id": "a", "type": "list-operator", "items": "start.docs", "limit": 1},
        {"id": "b", "type": "variable-aggregator", "variables": ["a.result"]},
        {"id": "c", "type": "document-extractor", "file": "b.output"},
        branch("d", "c.text", "start with", "x"),
    )
    messages = [one.message for one in check(flow) if one.code == "bad-condition"]
    assert messages == ["'start with' cannot test c.text (array[string])"]


def test_a_misspelling_is_given_the_near_name():
    (finding,) = check(line(llm("a", "hi"), llm("b", "{{#a.txet#}}")))
    assert finding.fix == "use text"


def test_a_long_flow_needs_no_deep_recursion():
    assert check(long_flow(2000)) == []
