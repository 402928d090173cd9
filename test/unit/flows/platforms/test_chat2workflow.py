"""Chat2Workflow's JSON, as it should be written and as models write it."""

import json

import pytest
from hypothesis import given

from app.core.common.errors import InputError
from app.core.flows.platforms.chat2workflow import write_chat2workflow
from app.core.flows.platforms.chat2workflow.shapes import PARAMETERS
from app.core.flows.platforms.files import parse_flow, read_flow, render
from support.flows import SAMPLE, SEEDS, damaged, sound_flow, survives

TEXT = """{"nodes_info": [
{"id": "1", "type": "start", "param": {"variables": [["q", "string"]]}},
{"id": "2", "type": "if-else", "param": {"cases": [
  ["or", [[["q", "1"], "empty"], [["q", "1"], "is", "no"]]]]}},
{"id": "3", "type": "llm", "param": {"system": "Be kind.", "user": "{{#'1'.q#}}"}},
{"id": "4", "type": "template-transform",
  "param": {"variables": [["v", ["text", "3"]]], "template": "{{ v }}"}},
{"id": "5", "type": "end", "param": {"outputs": [["r", ["output", "4"]]]}},
{"id": "6", "type": "end", "param": {"outputs": [["q", ["q", "1"]]]}}],
"edges": [["1", 0, "2"], ["2", 0, "6"], ["2", 1, "3"], ["3", 0, "4"], ["4", 0, "5"]]}"""
FLOW = parse_flow(TEXT, "sound").flow


def changed(old, new):
    assert TEXT.count(old) == 1
    return parse_flow(TEXT.replace(old, new), "reply")


def test_references_and_ports_are_read():
    assert parse_flow(TEXT, "sound").findings() == []
    assert FLOW.node("3").messages[1].text == "{{#1.q#}}"
    assert str(FLOW.node("4").variables["v"]) == "3.text"
    assert [str(edge) for edge in FLOW.edges[1:3]] == ["2:true -> 6", "2:false -> 3"]
    assert len(PARAMETERS) == 20


@pytest.mark.parametrize(
    "reply",
    [
        f"Here it is:\n```json\n{TEXT}\n```\nEnjoy {{it}}.",
        f'<think>{{"nodes_info": []}}</think><workflow>{TEXT}</workflow>',
    ],
    ids=["fence", "tags"],
)
def test_a_workflow_is_found_in_a_reply(reply):
    reading = parse_flow(reply, "reply")
    assert (reading.flow, reading.format_faults) == (FLOW, [])


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("json-syntax", '"5"]]}', '"5"],]}'),
        ("json-syntax", '"5"]]}', '"5"]]'),
        ("json-syntax", '"edges": [', '"edges": [ // the links\n'),
        ("json-syntax", '"2"], ["2", 0', '"2"] ["2", 0'),
        ("json-syntax", '"Be kind."', "'Be kind.'"),
        ("json-syntax", '["1", 0, "2"]', '("1", 0, "2")'),
        ("json-syntax", '"{{ v }}"}}', '"{{ v }}"}'),
        ("json-syntax", '"{{ v }}"}}', '"{{ v }}"}}}'),
        ("json-syntax", '"string"]]}', '"string"]]]}'),
        ("json-syntax", '"string"]]}', '"string"]}'),
        ("type-name", '"template-transform"', '"template"'),
        ("type-name", '"if-else"', '"If_Else"'),
        ("parameter-shape", '"llm", "param"', '"llm", "params"'),
        ("parameter-shape", '"system"', '"system_prompt"'),
        ("parameter-shape", '[["q", "string"]]', '["q", "string"]'),
        ("parameter-shape", '[["q", "string"]]', '{"q": "string"}'),
        ("parameter-shape", '["text", "3"]', '["3", "text"]'),
        ("parameter-shape", '["text", "3"]', '"{{#3.text#}}"'),
        ("parameter-shape", '["v", ["text", "3"]]', '["v", "text", "3"]'),
        ("parameter-shape", "\"{{#'1'.q#}}\"", '["q", "1"]'),
        ("parameter-shape", '[["q", "1"], "is", "no"]', '["q", "1"], "is", "no"'),
        ("edge-shape", '["3", 0, "4"]', '["3", "4"]'),
        ("edge-shape", '["2", 1, "3"]', '["2", "3", 1]'),
        ("edge-shape", '["2", 1, "3"]', '{"source": "2", "port": 1, "target": "3"}'),
    ],
)
def test_a_slip_is_reported_and_read_as_it_was_meant(code, old, new):
    reading = changed(old, new)
    assert {(one.severity, one.code) for one in reading.findings()} == {("error", code)}
    fixed, changes = reading.repaired()
    assert fixed.flow == FLOW
    assert {change.code for change in changes} == {code}


@pytest.mark.parametrize("text", ['Say "hi", kindly.', "Two\nlines", r"Match \d+"])
def test_text_that_is_not_escaped_is_kept(text):
    reading = changed("Be kind.", text)
    assert reading.flow.node("3").messages[0].text == text
    assert [one.code for one in reading.findings()] == ["json-syntax"]


def test_a_reply_that_is_cut_short_is_never_completed():
    for end in range(len(TEXT) - 1):
        with pytest.raises(InputError):
            parse_flow(TEXT[:end], "cut")


def test_a_parameter_beyond_reading_is_kept_and_reported():
    fixed, _ = changed('"template": "{{ v }}"', '"template": {"a": 1}').repaired()
    assert [(one.code, one.where) for one in fixed.findings()] == [("malformed-node", "4")]
    assert b'"a": 1' in render(fixed.flow, "chat2workflow")[0]


def test_what_the_format_cannot_express_is_named():
    losses = "\n".join(write_chat2workflow(read_flow(SAMPLE))[1])
    for named in ("mode is left out", "node sum: title, model", "node poll", "node ping: on_error"):
        assert named in losses


@given(SEEDS)
def test_a_sound_flow_stays_sound_and_then_stays_the_same(seed):
    flow = sound_flow(seed)
    reading = parse_flow(render(flow, "chat2workflow")[0], "new")
    assert reading.findings() == []
    assert [node.type for node in reading.flow.nodes] == [node.type for node in flow.nodes]
    content, losses = render(reading.flow, "chat2workflow")
    assert (parse_flow(content, "again").flow, losses) == (reading.flow, [])


@given(SEEDS)
def test_any_value_may_be_damaged(seed):
    survives(json.dumps(damaged(write_chat2workflow(sound_flow(seed))[0], seed)))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('["q", "1"], "is"', '["q.type", "1"], "is"', "use 'in'"),
        ('["text", "3"]', '["usage.total", "3"]', "take it out in a code node"),
        (
            '"template": "{{ v }}"',
            '"code": "import re, numpy\\ndef main(v): ..."',
            "Dify's sandbox",
        ),
    ],
)
def test_what_fails_only_on_the_benchmarks_own_converter_and_dify_is_an_error(old, new, said):
    text = TEXT.replace(old, new).replace(
        "template-transform", "code" if "code" in new else "template-transform"
    )
    assert any(
        said in one.fix for one in parse_flow(text, "reply").findings() if one.severity == "error"
    )
