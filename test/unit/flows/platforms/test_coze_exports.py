"""Coze's files as its cloud and its editor make them, and the JSON that Coze Studio loads."""

import json
from itertools import pairwise

import pytest

from app.core.common.errors import InputError
from app.core.flows.model.nodes import Code, Unknown
from app.core.flows.model.references import uses
from app.core.flows.platforms import coze
from app.core.flows.platforms.files import parse_flow, read_flow, render
from app.core.flows.views.similarity import similarity
from support.coze import exported, tree, zipped
from support.running import flow_of, llm

BOOKS = {
    "type": "list",
    "schema": {"type": "object", "schema": [{"name": "title", "type": "string"}]},
}


def ref(name, path, block="100001", **kind):
    content = {"source": "block-output", "blockID": block, "name": path}
    value = {"type": "ref", "content": content}
    return {"name": name, "input": {"type": "string", **kind, "value": value}}


def node(key, kind, outputs=(), **inputs):
    return {"id": key, "type": kind, "data": {"inputs": inputs, "outputs": list(outputs)}}


def asking(prompt, *inputs, **more):
    text = {"type": "string", "value": {"type": "literal", "content": prompt}}
    settings = {"llmParam": [{"name": "prompt", "input": text}], "inputParameters": list(inputs)}
    return node("2", "3", [{"name": "output", "type": "string"}], **settings | more)


def canvas(*steps, result=None):
    start = node("100001", "1", [{"name": "topic", "type": "string"}, {"name": "books", **BOOKS}])
    end = node("900001", "2", inputParameters=[result or ref("out", "output", "2")])
    ids = [one["id"] for one in (start, *steps, end)]
    edges = [{"sourceNodeID": a, "targetNodeID": b} for a, b in pairwise(ids)]
    return {"nodes": [start, *steps, end], "edges": edges}


def read(data):
    return parse_flow(json.dumps(data), "canvas")


def picked(flow, reference, value):
    step, names = flow.node(reference.node), {}
    assert isinstance(step, Code)
    exec(step.code, names)
    return str(step.variables["value"]), names["main"](value)["value"]


WRITER = canvas(asking("On {{input}}", ref("input", "topic")))
MANIFEST = "main: {name: demo}"


def test_the_clouds_export_loads_with_its_name_and_every_input():
    loaded = parse_flow(exported(WRITER, "写作", desc="Writes.", flowMode=3), "a.zip")
    assert (loaded.format, loaded.flow.name, loaded.flow.description) == ("coze", "写作", "Writes.")
    assert loaded.findings() == []
    on_dify = parse_flow(render(loaded.flow, "dify")[0], "dify").flow
    assert on_dify.node("2").messages[0].text == "On {{#100001.topic#}}"
    assert json.loads(render(loaded.flow, "coze-studio")[0])["source"]["flowMode"] == 3


FILES = {"demo-draft.json": json.dumps(WRITER), "MANIFEST.yml": MANIFEST}


@pytest.mark.parametrize(
    "content",
    [zipped({"a.zip": zipped(FILES)}), zipped({".zip": tree(FILES)}), zipped(FILES), tree(FILES)],
    ids=["a true ZIP inside", "no stem", "packed again", "unpacked once"],
)
def test_the_package_loads_however_it_is_wrapped(content):
    assert parse_flow(content, "a.zip").flow.nodes == read(WRITER).flow.nodes


def test_the_manifest_chooses_among_canvases_and_the_rest_travel_along():
    other = json.dumps(canvas(result=ref("out", "topic")))
    flow = coze.read_zip(tree({"sub-draft.json": other, **FILES}), "a.zip")
    assert len(flow.nodes) == 3
    again = coze.read_zip(coze.write_zip(flow)[0], "b.zip")
    assert list(again.carried["coze"]["others"]) == ["sub-draft.yaml"]
    assert "sub-workflows" in render(flow, "coze-studio")[1][-1]


def test_a_package_that_is_cut_short_or_too_deep_is_refused():
    whole = tree({"workflow": FILES})
    for end in range(3, len(whole), 7):
        with pytest.raises(InputError, match="cut short"):
            coze.read_zip(zipped({"a.zip": whole[:end]}), "a.zip")
    for _ in range(3):
        whole = zipped({"a.zip": whole})
    with pytest.raises(InputError, match=r"holds MANIFEST\.yml"):
        coze.read_zip(whole, "a.zip")


def test_a_field_of_a_list_is_its_first_items():
    loaded = read(canvas(result=ref("first", "books.title")))
    assert loaded.findings() == []
    first = loaded.flow.node("900001").outputs["first"]
    assert picked(loaded.flow, first, [{"title": "A"}, {"title": "B"}]) == ("100001.books", "A")
    assert picked(loaded.flow, first, [])[1] is None
    assert parse_flow(render(loaded.flow, "dify")[0], "dify").findings() == []


def test_a_prompt_may_pick_an_item():
    flow = read(canvas(asking("{{all[1].title}}", ref("all", "books", **BOOKS)))).flow
    (use,) = uses(flow.node("2"))
    assert picked(flow, use.ref, [{"title": "A"}, {"title": "B"}]) == ("100001.books", "B")


def test_an_input_that_is_left_out_or_blank_is_named():
    step = asking("{{gone}}", ref("spare", "topic"), ref("gone", "", block=""))
    losses = "\n".join(render(read(canvas(step)).flow, "dify")[1])
    assert "100001.topic is unused" in losses and "refers to nothing" in losses


@pytest.mark.parametrize(
    "change",
    [
        {"llmParam": {"prompt": "On {{input}}"}},
        {"llmParam": [{"name": "prompt", "input": "On {{input}}"}]},
        {"fcParam": '{"pluginFCParam": {"pluginList": []}}', "settingOnError": ""},
    ],
)
def test_text_is_read_where_a_mapping_is_usual(change):
    step = asking("On {{input}}", ref("input", "topic"), **change)
    assert read(canvas(step)).flow.nodes == read(WRITER).flow.nodes


def test_a_node_that_cannot_be_read_is_kept_whole_and_named():
    data = canvas(node("2", "5", inputParameters=[ref("input", "topic")]))
    loaded = read(data)
    assert isinstance(loaded.flow.node("2"), Unknown)
    (finding,) = loaded.findings()
    assert (finding.severity, finding.where) == ("warning", "2")
    assert "the field 'code' is missing" in finding.message
    written = json.loads(render(loaded.flow, "coze-studio")[0])["json"]["nodes"]
    assert written[1]["data"] == data["nodes"][1]["data"]


def test_a_type_that_coze_lacks_is_reported_and_not_taken_for_a_file():
    data = canvas(result=ref("out", "topic"))
    data["nodes"][0]["data"]["outputs"][0]["type"] = "String"
    assert [one.message for one in read(data).findings()] == ["the type of topic is 'String'"]


def test_a_finding_is_at_cozes_own_node_and_line():
    lists = [ref("a", "books", **BOOKS), ref("b", "all", block="404", **BOOKS)]
    loop = node("3", "21", inputParameters=lists)
    loop["blocks"] = [node("4", "5", code="async def main(args):\n    return (")]
    loop["edges"] = [
        {"sourceNodeID": "3", "targetNodeID": "4"},
        {"sourceNodeID": "4", "targetNodeID": "3"},
    ]
    loaded = read(canvas(loop, result=ref("out", "topic")))
    assert "3_next" in {node.id for node in loaded.flow.nodes}
    found = [(one.code, one.where, one.message[:6]) for one in loaded.findings()]
    assert found == [("unknown-node", "3", "variab"), ("code-syntax", "4", "line 2")]


def test_what_only_dify_refuses_is_an_error_only_on_the_way_there():
    data = canvas(asking("{{input}}", ref("input", "主题")))
    data["nodes"][0]["data"]["outputs"][0]["name"] = "主题"
    loaded = read(data)
    assert [(one.severity, one.code) for one in loaded.findings()] == [("warning", "unsafe-name")]
    assert [one.severity for one in loaded.findings("dify")] == ["error"]


def test_a_new_flow_is_written_as_coze_studio_loads_it():
    model = {"name": "m", "parameters": {"temperature": 0.5}}
    inputs = {"q": "string", "all": "array[string]", "doc": "file"}
    flow = flow_of(llm("a", "{{#start.q#}}", model=model), inputs=inputs, outputs={"r": "a.text"})
    content, _ = render(flow, "coze-studio")
    data = json.loads(content)
    start, ask, end = data["json"]["nodes"]
    assert data["type"] == "coze-workflow-export-data"
    assert [(one["id"], one["type"]) for one in (start, end)] == [("100001", "1"), ("900001", "2")]
    assert all({"x", "y", "width", "height"} == one["_temp"]["bounds"].keys() for one in (ask, end))
    _, listed, file = start["data"]["outputs"]
    assert (listed["schema"], file["type"], file["assistType"]) == ({"type": "string"}, "string", 1)
    settings = {one["name"]: one["input"]["value"] for one in ask["data"]["inputs"]["llmParam"]}
    assert settings["temperature"] == {"type": "literal", "content": "0.5"}
    assert ask["data"]["inputs"]["inputParameters"] == [ref("q", "q")]
    back = parse_flow(content, "a.json")
    assert (back.format, back.findings()) == ("coze-studio", [])
    assert similarity(flow, back.flow, inputs=False) == 1


@pytest.fixture(scope="module")
def real(shared_data):
    folders = (shared_data / "coze", shared_data / "exports" / "coze-clipboard")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.json"))}


def test_a_real_canvas_is_the_same_in_the_clouds_package_and_through_both_writers(real):
    for name, path in real.items():
        flow, data = read_flow(path), json.loads(path.read_bytes())
        packed = parse_flow(exported(data.get("json", data)), name).flow
        through_zip = coze.read_zip(coze.write_zip(flow)[0], name)
        respelled = parse_flow(render(through_zip, "coze-studio")[0], name).flow
        assert packed.nodes == flow.nodes, name
        assert (respelled.nodes, respelled.edges) == (flow.nodes, flow.edges), name


def test_an_edit_leaves_the_other_nodes_of_a_real_canvas_as_they_were(real):
    flow, was = read_flow(real["kt-003"]), json.loads(real["kt-003"].read_bytes())
    edited = flow.with_node(flow.node("130915").but(title="Script"))
    now = json.loads(render(edited, "coze-studio")[0])
    assert now["source"] == was["source"]
    before = {one["id"]: one for one in was["json"]["nodes"]}
    assert [one["id"] for one in now["json"]["nodes"] if one != before[one["id"]]] == ["130915"]


def test_text_in_place_of_any_value_loads_or_is_refused_in_our_own_words():
    data = canvas(asking("{{all[0]}}", ref("all", "books", **BOOKS), settingOnError={"switch": 1}))
    pending = [data]
    for holder in pending:
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            value, holder[key] = holder[key], "text"
            try:
                loaded = read(data)
                assert all(one.message for one in loaded.findings())
                assert render(loaded.flow, "dify")[0] and render(loaded.flow, "coze-studio")[0]
            except InputError as error:
                assert "object" not in str(error) and "indices" not in str(error)
            holder[key] = value
            pending += [value] if isinstance(value, dict | list) else []
