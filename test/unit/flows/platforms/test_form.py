"""Our own YAML form, and telling formats apart."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.common.errors import InputError
from app.core.flows.model.flow import Edge, Flow
from app.core.flows.model.nodes import CATALOGUE, Template
from app.core.flows.platforms.files import SUFFIXES, check_file, parse_flow, read_file, render
from app.core.flows.platforms.form import write_form
from support.flows import SAMPLE, SEEDS, damaged, faulty_flow, sound_flow, survives


def again(flow):
    return parse_flow(render(flow, "flow")[0], "again").flow


def test_the_sample_of_version_1_is_sound_and_has_every_type():
    reading = read_file(SAMPLE)
    assert reading.findings() == []
    assert {node.type for node in reading.flow.nodes} == CATALOGUE.keys()
    assert reading.flow.node("long").ports() == ("true", "false")
    assert again(reading.flow) == reading.flow


@given(SEEDS)
def test_any_flow_is_read_back_as_it_was_written(seed):
    flow = faulty_flow(seed)
    assert again(flow) == flow


@given(st.text(), st.text(max_size=6))
def test_any_text_and_any_id_is_read_back(text, name):
    flow = Flow(nodes=[Template(id=name, template=text)], edges=[Edge(source=name, target=text)])
    assert again(flow) == flow


def test_unknown_nodes_and_fields_are_carried():
    text = (
        "trellis_flow: 1\nowner: me\nnodes:\n"
        "- id: a\n  type: teleport\n  to:\n  - 1\n- id: b\n  type: llm\n  colour: red\nedges: []\n"
    )
    assert render(parse_flow(text, "f").flow, "flow") == (text.encode(), [])


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_format_is_told_by_its_content(target, tmp_path):
    path = tmp_path / "flow.txt"
    path.write_bytes(render(sound_flow(1), target)[0])
    assert read_file(path).format == target


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_is_read(encoding):
    text = SAMPLE.read_text(encoding="utf-8").replace("\n", "\r\n")
    assert parse_flow(text.encode(encoding), "f").flow == read_file(SAMPLE).flow


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary", "not a flow"),
        (b"[1, 2]", "not a flow"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\xff", "text|UTF-8"),
        (b"PK\x03\x04 and then nothing", "ZIP"),
        (b"trellis_flow: 3", "upgrade Trellis"),
        (b"trellis_flow: one", "version number"),
        (b"trellis_flow: 1\nnodes: [a, b", "line 2|line 3"),
        (b"trellis_flow: 1\nnodes: {a: 1}", "nodes must be a list"),
        (b"trellis_flow: 1\nnodes: [{type: llm}]", "node number 1: id"),
        (b"trellis_flow: 1\nnodes: [{id: a, type: loop, count: many}]", "node a: count"),
        (b"trellis_flow: 1\nedges: [a to b]", r"edges\[0\] must read"),
        (b"kind: app\napp: {mode: workflow}", "no workflow.graph"),
        (b"workflow: {graph: {nodes: [{id: a}]}}", r"nodes\[0\] has no usable 'data'"),
        (b"kind: app\nx: !!python/object/apply:os.getcwd []", "line 2"),
        (b'{"nodes_info": [{"id": "1", "type": "sta', "cut short"),
        (b'{"nodes_info": 3}', "must be lists"),
        (b'{"nodes_info": ' + b"[" * 5000, "nesting"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_damaged_file_gets_one_error_with_its_cause(content, cause, tmp_path):
    path = tmp_path / "bad.yml"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.yml.*({cause})"):
        read_file(path)
    assert [(one.severity, one.code) for one in check_file(path)] == [("error", "unreadable")]


def test_a_missing_file_is_a_finding():
    assert [one.code for one in check_file(Path("no such file.yml"))] == ["unreadable"]


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_file_that_is_cut_short_never_passes_for_sound(target):
    content = render(sound_flow(1), target)[0]
    for tenths in range(1, 10):
        try:
            findings = parse_flow(content[: len(content) * tenths // 10], "cut").findings()
        except InputError:
            continue
        assert any(one.severity == "error" for one in findings), tenths


WHOLE = write_form(read_file(SAMPLE).flow)


@given(SEEDS)
def test_any_value_may_be_damaged(seed):
    survives(json.dumps(damaged(WHOLE, seed)))
