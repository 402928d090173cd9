"""Dify's DSL: new files, round trips, edits to what was read, and faults of its own."""

import json
from itertools import combinations

import pytest
from hypothesis import given, settings

from app.core.common.documents import parse_yaml
from app.core.common.errors import InputError
from app.core.flows.model.nodes import Unknown
from app.core.flows.model.references import rename
from app.core.flows.model.values import SAFE_ID
from app.core.flows.platforms import dify
from app.core.flows.platforms.dify.carry import same
from app.core.flows.platforms.files import parse_flow, read_flow, render
from app.core.flows.platforms.form import dump_node, read_form, write_form
from support.faults import A, B, line
from support.flows import SAMPLE, SEEDS, damaged, sound_flow, survives
from support.running import flow_of, llm

WHOLE = dify.write_dify(read_flow(SAMPLE))


def records(data):
    return {one["id"]: one for one in data["workflow"]["graph"]["nodes"]}


def meaning(flow):
    """Without what Dify must be told and our form may leave unsaid."""
    unsaid = ("title", "model", "top_k")
    nodes = [{k: v for k, v in dump_node(n).items() if k not in unsaid} for n in flow.nodes]
    return nodes, [edge.key for edge in flow.edges], flow.mode, flow.environment


def reread(data):
    return parse_flow(json.dumps(data), "dify")


@pytest.fixture(scope="module")
def exports(shared_data):
    files = sorted((shared_data / "dify").rglob("*.yml"))
    assert len(files) == 26
    return {path.name: parse_yaml(path.read_text(encoding="utf-8"), path.name) for path in files}


def test_real_exports_make_the_round_trip_whole_and_need_no_repair(exports):
    for name, data in exports.items():
        reading = reread(data)
        assert same(dify.write_dify(read_form(write_form(reading.flow), name)), data), name
        assert not [node.id for node in reading.flow.nodes if isinstance(node, Unknown)], name
        assert not [one for one in reading.findings() if one.severity == "error"], name
        assert reading.repaired() == (reading, []), name


def test_a_new_file_has_every_field_that_all_real_exports_have(exports):
    def fields(node):
        return {*node, *(f"data.{key}" for key in node["data"])}

    always = {}
    for node in (node for data in exports.values() for node in records(data).values()):
        kind = node["data"].get("type")
        always[kind] = always.get(kind, fields(node)) & fields(node)
    for node in records(WHOLE).values():
        assert always.get(node["data"]["type"], set()) - fields(node) == set(), node["id"]
    for part in (
        lambda data: data,
        lambda data: data["app"],
        lambda data: data["workflow"],
        lambda data: data["workflow"]["features"],
        lambda data: data["workflow"]["graph"]["edges"][0],
    ):
        assert set.intersection(*(set(part(data)) for data in exports.values())) <= set(part(WHOLE))


def test_every_type_keeps_its_meaning():
    reading = reread(WHOLE)
    assert meaning(reading.flow) == meaning(read_flow(SAMPLE))
    assert reading.findings() == []


@settings(max_examples=15)
@given(SEEDS)
def test_any_sound_flow_keeps_its_meaning_and_then_its_data(seed):
    flow = sound_flow(seed)
    content, losses = render(flow, "dify")
    read = parse_flow(content, "new").flow
    assert (meaning(read), losses) == (meaning(flow), [])
    assert render(read, "dify")[0] == content


@given(SEEDS)
def test_any_value_may_be_damaged_and_is_still_written_back(seed):
    data = damaged(WHOLE, seed)
    if reading := survives(json.dumps(data)):
        data["workflow"]["graph"]["edges"] = data["workflow"]["graph"].get("edges") or []
        assert same(dify.write_dify(reading.flow), data)


def test_a_new_file_states_its_version_and_plugins():
    assert WHOLE["version"] == dify.DSL_VERSION
    named = [one["value"]["marketplace_plugin_unique_identifier"] for one in WHOLE["dependencies"]]
    assert {name.partition(":")[0].partition("/")[2] for name in named} == {
        *("openai", "agent", "google", "echarts"),
        *("md_exporter", "mermaid_converter", "qwen_text2image"),
    }


def test_no_two_nodes_of_a_new_file_overlap():
    def apart(a, b, axis, size):
        first, second = sorted((a, b), key=lambda node: node["position"][axis])
        return first["position"][axis] + first[size] <= second["position"][axis]

    for a, b in combinations(records(WHOLE).values(), 2):
        if a.get("parentId") == b.get("parentId"):
            assert apart(a, b, "x", "width") or apart(a, b, "y", "height")


def test_a_new_file_gets_safe_ids_that_do_not_collide():
    flow = rename(line(A, B, llm("c", "hi")), {"a": "step-1", "c": "step_1"})
    content, losses = render(flow, "dify")
    reading = parse_flow(content, "new")
    assert all(SAFE_ID.fullmatch(node.id) for node in reading.flow.nodes)
    assert reading.flow.node("b").messages[0].text == "{{#step_1_2.text#}}"
    assert any("step-1 is step_1_2" in loss for loss in losses)


def test_what_dify_cannot_express_is_named():
    tool = {"id": "t", "type": "tool", "provider": "me/mine/mine", "tool": "go"}
    flow = flow_of(A, {"id": "x", "type": "teleport"}, tool, inputs={"all": "array[string]"})
    losses = "\n".join(render(flow, "dify")[1])
    for named in ("no model is named for a", "'teleport'", "me/mine", "input all"):
        assert named in losses


def test_an_edit_shows_in_the_next_file_and_the_rest_stays():
    data = json.loads(json.dumps(WHOLE))
    node = records(data)["sum"]
    node["position"] = {"x": 1.5, "y": -7}
    node["data"]["from_the_future"] = {"a": [1]}
    note = {"id": "n", "type": "custom-note", "data": {"text": "hello"}}
    data["workflow"]["graph"]["nodes"] += [note, {"id": "u", "data": {"type": "new", "x": None}}]
    form = write_form(reread(data).flow)
    next(one for one in form["nodes"] if one["id"] == "sum")["messages"][0]["system"] = "Be brief."
    node["data"]["prompt_template"][0]["text"] = "Be brief."
    assert same(dify.write_dify(read_form(form, "edited")), data)


@pytest.mark.parametrize(
    ("node", "path"),
    [("sum", ["context"]), ("sum", ["model", "mode"]), ("ping", ["authorization", "type"])],
)
def test_a_field_that_the_engine_requires_is_missed_and_then_added(node, path):
    data = json.loads(json.dumps(WHOLE))
    section = records(data)[node]["data"]
    del (section[path[0]] if path[1:] else section)[path[-1]]
    reading = reread(data)
    assert [(one.code, one.where) for one in reading.findings()] == [("missing-field", node)]
    assert dify.write_dify(reading.repaired()[0].flow) == WHOLE


def test_an_unsafe_id_is_renamed_everywhere():
    data = json.loads(json.dumps(WHOLE).replace('"each"', '"ea-ch"').replace("#each.", "#ea-ch."))
    reading = reread(data)
    assert [(one.code, one.where) for one in reading.findings()] == [("unsafe-id", "ea-ch")]
    fixed = reading.repaired()[0]
    assert fixed.findings() == []
    assert "ea-ch" not in json.dumps(dify.write_dify(fixed.flow)["workflow"]["graph"]["nodes"])


def test_a_malformed_node_is_reported_and_kept():
    data = json.loads(json.dumps(WHOLE))
    records(data)["count"]["data"]["outputs"] = ["words"]
    reading = reread(data)
    assert [(one.code, one.where) for one in reading.findings()] == [("malformed-node", "count")]
    assert dify.write_dify(reading.repaired()[0].flow) == data


@pytest.mark.parametrize("mode", ["Advanced-Chat", "chatflow", "chat", "agent-chat"])
def test_a_mode_that_is_not_a_flows_is_refused(mode):
    with pytest.raises(InputError, match=rf"app\.mode is '{mode}'"):
        dify.read_dify(WHOLE | {"app": WHOLE["app"] | {"mode": mode}}, "app.yml")


def test_the_start_node_passes_on_system_variables():
    data = json.loads(json.dumps(WHOLE))
    kinds = {one["data"]["type"]: one for one in records(data).values()}
    sorter = kinds["question-classifier"]
    sorter["data"]["query_variable_selector"] = [kinds["start"]["id"], "sys.user_id"]
    reading = reread(data)
    assert (str(reading.flow.node(sorter["id"]).query), reading.findings()) == ("sys.user_id", [])
    assert dify.write_dify(reading.flow) == data


def test_what_a_setting_no_longer_uses_is_kept_and_not_checked():
    data = json.loads(json.dumps(WHOLE))
    stale = {"text": "{{#gone.text#}}", "edition_type": "jinja2", "jinja2_text": "Be brief."}
    records(data)["sum"]["data"]["prompt_template"][0] |= stale
    kinds = {one["data"]["type"]: one["data"] for one in records(data).values()}
    stale = {"operation": "clear", "input_type": "variable", "value": ["gone", "text"]}
    kinds["assigner"]["items"][0] |= stale
    reading = reread(data)
    assert (reading.findings(), dify.write_dify(reading.flow)) == ([], data)


def test_a_variable_is_never_written_without_a_value():
    kinds = {"secret": "", "number": 0, "boolean": False, "object": {}, "array[string]": []}
    variables = {f"v{place}": {"type": kind} for place, kind in enumerate(kinds)}
    data = dify.write_dify(flow_of(outputs={"r": "env.v0"}, environment=variables))
    written = data["workflow"]["environment_variables"]
    assert same([one["value"] for one in written], list(kinds.values()))
    written[1]["value"] = None
    reading = reread(data)
    assert [one.message for one in reading.findings()] == [
        "the environment variable v1 has no value"
    ]
    assert reading.repaired()[0].flow.environment["v1"].value == 0


def test_a_flow_keeps_its_version_unless_another_is_asked_for():
    def version(flow, asked=None):
        return parse_yaml(render(flow, "dify", asked)[0].decode(), "new")["version"]

    old = reread(WHOLE | {"version": "0.1.2"}).flow
    assert [version(line(A)), version(old), version(old, "0.4.0")] == ["0.7.0", "0.1.2", "0.4.0"]
    structured = line(A | {"output_schema": {"type": "object"}})
    assert "no structured output" in render(structured, "dify", "0.1.5")[1][0]
    assert "structured" not in str(render(structured, "dify", "0.4.0")[1])
