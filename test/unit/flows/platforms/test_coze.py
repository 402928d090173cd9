import asyncio
import io
import json
import zipfile
from contextlib import suppress
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from app.core.common.errors import InputError
from app.core.flows.platforms import coze
from app.core.flows.platforms.coze.code import from_coze, to_coze
from app.core.flows.platforms.coze.values import Link, value_of
from app.core.flows.platforms.files import check_file, parse_flow, read_flow, render
from app.core.flows.views.diff import diff
from app.core.flows.views.similarity import similarity
from support.coze import zipped
from support.running import branch, code, flow_of, llm, template

FAULTS = {
    "workflow_has_loop": "cycle",
    "workflow_has_no_connected_nodes": "coze-unconnected",
    "workflow_ref_variable": "unknown-node",
}
WORDS = st.text(st.sampled_from("ab 中'\"\\:#%\n-"), max_size=8).map(lambda text: f"<{text}>")


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: yaml.safe_load(archive.read(name)) for name in archive.namelist()}


def document_of(flow):
    content, losses = coze.write_zip(flow)
    return list(members(content).values())[1], "\n".join(losses)


@st.composite
def flows(draw):
    """Flows of the nodes that both sides have, each reading the text of the one before."""
    steps, edges, tails, text = [], [], ["start"], "start.q"
    kinds = ["llm", "code", "text", "http", "if", "sort", "each"]
    for place, kind in enumerate(draw(st.lists(st.sampled_from(kinds), max_size=5))):
        name, inner, words = f"n{place}", f"n{place}_in", draw(WORDS)
        edges += [f"{tail} -> {name}" for tail in tails]
        tails, read = [name], f"{{{{#{text}#}}}}"
        if kind == "llm":
            steps, text = [*steps, llm(name, words + read)], f"{name}.text"
        elif kind == "code":
            steps.append(code(name, f"return {{'out': x + {words!r}}}", variables={"x": text}))
            text = f"{name}.out"
        elif kind == "text":
            steps, text = [*steps, template(name, words + "{{ x }}", {"x": text})], f"{name}.output"
        elif kind == "http":
            url = f"https://example.invalid/{read}"
            steps.append({"id": name, "type": "http-request", "url": url, "headers": f"A:{read}"})
            text = f"{name}.body"
        elif kind == "each":
            steps += [
                {"id": name, "type": "iteration", "items": "start.all", "collect": f"{inner}.text"}
                | {"parallel": draw(st.booleans())},
                {"id": f"{name}_go", "type": "iteration-start", "parent": name},
                llm(inner, f"{{{{#{name}.item#}}}}{read}", parent=name),
            ]
            edges.append(f"{name}_go -> {inner}")
        else:
            operator = draw(st.sampled_from(["is", "is not", "contains", "not contains"]))
            classes = {"yes": words, "false": "other"}
            sorter = {"id": name, "type": "question-classifier", "query": text, "classes": classes}
            steps += [branch(name, text, operator, words, "yes") if kind == "if" else sorter]
            steps.append(llm(inner, words))
            edges.append(f"{name}:yes -> {inner}")
            tails = [inner, f"{name}:false"]
    edges += [f"{tail} -> end" for tail in tails]
    inputs = {"q": "string", "all": "array[string]"}
    return flow_of(*steps, inputs=inputs, outputs={"result": text}, edges=edges, name="made")


@given(flows())
def test_a_flow_comes_back_from_coze_the_same(flow):
    content, _ = coze.write_zip(flow)
    back = coze.read_zip(content, "made.zip")
    assert similarity(flow, back, inputs=True) == 1
    assert len(back.edges) == len(flow.edges) and not coze.findings(back)
    assert coze.write_zip(back)[0] == content


@given(flows())
def test_editing_one_node_leaves_cozes_other_records_as_they_were(flow):
    read = coze.read_zip(coze.write_zip(flow)[0], "made.zip")
    edited = read.but(nodes=(read.nodes[0].but(title="Begin"), *read.nodes[1:]))
    before, after = document_of(read)[0]["nodes"], document_of(edited)[0]["nodes"]
    assert after[0]["title"] == "Begin" and after[1:] == before[1:]


def test_the_canvases_load_and_only_the_faulty_ones_have_errors(shared_data):
    paths = sorted((shared_data / "coze").glob("*.json"))
    assert len(paths) == 12
    for path in paths:
        errors = {one.code for one in check_file(path) if one.severity == "error"}
        assert FAULTS[path.stem] in errors if path.stem in FAULTS else not errors, path.name


def test_a_canvas_survives_our_form_the_zip_and_an_edit(shared_data):
    for path in sorted((shared_data / "coze").glob("*.json")):
        flow = read_flow(path)
        through_form = parse_flow(render(flow, "flow")[0], "form").flow
        assert document_of(through_form) == document_of(flow)
        for written in (flow, flow.but(description="edited"))[: 1 if path.stem in FAULTS else 2]:
            back = coze.read_zip(coze.write_zip(written)[0], "zip")
            assert not diff(written, back.but(name=written.name)), path.name


def test_what_only_coze_can_do_is_named_on_the_way_to_dify(shared_data):
    flow = read_flow(shared_data / "coze" / "intent_detector_database_custom_sql.json")
    losses = "\n".join(render(flow, "dify")[1])
    assert "type database" in losses and "its reason is replaced" in losses


@given(data=st.data())
def test_a_canvas_with_any_value_replaced_loads_or_is_refused_clearly(shared_data, data):
    path = data.draw(st.sampled_from(sorted((shared_data / "coze").glob("*.json"))))
    canvas, places = json.loads(path.read_text(encoding="utf-8")), []
    pending = [canvas]
    for holder in pending:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            pending += [holder[key]] if isinstance(holder[key], dict | list) else []
    holder, key = data.draw(st.sampled_from(places))
    holder[key] = data.draw(st.sampled_from([None, 7, "x", [], {}, [1], {"a": None}]))
    with suppress(InputError):
        reading = parse_flow(json.dumps(canvas), "canvas")
        reading.findings()
        assert coze.write_zip(reading.flow.but(description="edited"))[0].startswith(b"PK")


def test_the_zip_has_cozes_layout_references_and_ports():
    test = {"conditions": [{"variable": "start.n", "operator": ">", "value": 1}]}
    flow = flow_of(
        {"id": "if", "type": "if-else", "cases": [{"port": "a", **test}, {"port": "b", **test}]},
        {
            "id": "sort",
            "type": "question-classifier",
            "query": "start.n",
            "classes": {"x": "X", "y": "Y"},
        },
        inputs={"n": "number"},
        outputs={"n": "start.n"},
        edges=["start -> if", "if:a -> sort", "if:b -> end", "sort:x -> end"],
        name="My flow",
    )
    files = members(coze.write_zip(flow)[0])
    folder = "Workflow-My_flow-draft-1"
    assert list(files) == [f"{folder}/MANIFEST.yml", f"{folder}/workflow/My_flow-draft.yaml"]
    manifest, document = files.values()
    assert manifest["main"]["name"] == document["name"] == "My_flow"
    ports = {edge.get("source_port") for edge in document["edges"]}
    assert ports == {None, "true", "true_1", "false", "branch_0", "branch_1", "default"}
    [output] = document["nodes"][-1]["parameters"]["node_inputs"]
    assert output["input"]["value"] == {"path": "n", "ref_node": "100001"}


def test_several_ends_become_one_after_a_merge():
    ends = [{"id": f"e{k}", "type": "end", "outputs": {"text": f"{k}.output"}} for k in "ab"]
    steps = branch("if", "start.q", "empty"), template("a", "A"), template("b", "B"), *ends
    edges = ["start -> if", "if:true -> a", "if:false -> b", "a -> ea", "b -> eb"]
    back = coze.read_zip(
        coze.write_zip(flow_of(*steps, inputs={"q": "string"}, edges=edges))[0], "z"
    )
    a, b, merge, end = back.nodes[-4:]
    assert [ref.node for ref in merge.variables] == [a.id, b.id]
    assert str(end.outputs["text"]) == f"{merge.id}.output"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"type": "list-operator", "items": "start.q"}, "no node like this list-operator"),
        ({"type": "novel", "data": {"a": 1}}, "no node like this novel"),
        ({"type": "tool", "provider": "acme", "tool": "shout"}, "in Coze for shout"),
        (template("x", "{% if q %}y{% endif %}", {"q": "start.q"}), "no Jinja statements"),
        (branch("x", "start.q", "start with", "a"), "by 'start with'"),
        (llm("x", "Hi", vision="start.q"), "not shown to the model"),
        (llm("x", "Hi", retry_config={}), "retry_config are left out"),
        (llm("x", "{{#env.key#}}"), "env.key is secret"),
        ({"type": "loop", "until": [{"variable": "start.q", "operator": "empty"}]}, "no exit"),
    ],
)
def test_what_coze_cannot_express_is_named(step, said):
    secret = {"key": {"type": "secret", "value": "hunter2"}}
    flow = flow_of({"id": "x", **step}, inputs={"q": "string"}, outputs={}, environment=secret)
    document, losses = document_of(flow)
    assert said in losses and len(document["nodes"]) == 3
    assert "hunter2" not in str(document)


def test_code_runs_under_either_calling_convention():
    theirs = "async def main(args: Args) -> Output:\n    return {'n': args.params['n'] + 1, 'x': 0}"
    names = {}
    exec(from_coze(theirs, "python3", ["n"], ["n", "absent"]), names)
    assert names["main"](n=1) == {"n": 2, "absent": None}
    assert to_coze(from_coze(theirs, "python3", ["n"], ["n"]), "python3") == theirs
    names = {"Args": object, "Output": dict}
    exec(to_coze("def main(n):\n    return {'n': n + 1}", "python3"), names)
    assert asyncio.run(names["main"](SimpleNamespace(params={"n": 1}))) == {"n": 2}


def test_sub_workflows_travel_with_the_main_one():
    document, _ = document_of(flow_of(outputs={}, name="main"))
    files = {
        "MANIFEST.yml": yaml.dump({"main": {"id": 1}, "sub": [{"id": 2}]}),
        "workflow/sub-draft.yaml": yaml.dump(document | {"id": 2, "name": "sub"}),
        "workflow/main-draft.yaml": yaml.dump(document),
    }
    manifest, main, sub = members(coze.write_zip(coze.read_zip(zipped(files), "z"))[0]).values()
    assert (manifest["sub"], main["name"], sub["name"]) == ([{"id": 2}], "main", "sub")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"readme.txt": "hi"}, "holds MANIFEST.yml"),
        ({"MANIFEST.yml": "main: {}", "w.yaml": " " * 2**25}, "limit of 16 MiB"),
        ({f"{n}.txt": "" for n in range(1001)}, "more than 1,000 files"),
        ({"MANIFEST.yml": "main: ["}, "MANIFEST.yml"),
        ({"MANIFEST.yml": "{}", "w.yaml": "{schema_version: 2.0.0, nodes: []}"}, "schema 2.0.0"),
        ({"MANIFEST.yml": "{}", "w.yaml": "{schema_version: 1, nodes: [{id: 7}]}"}, "field 'type'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_gets_a_clear_error(files, said):
    with pytest.raises(InputError, match=said):
        coze.read_zip(zipped(files), "bad.zip")


def test_no_damaged_byte_gets_past_as_another_flow():
    content, _ = coze.write_zip(flow_of(outputs={}, name="whole"))
    whole = coze.read_zip(content, "z")
    for place in range(0, len(content), 3):
        flipped = content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]
        with suppress(InputError):
            assert coze.read_zip(flipped, "z") == whole
        with pytest.raises(InputError, match="damaged"):
            coze.read_zip(content[:place], "z")


def test_a_reference_whose_type_is_misspelled_keeps_its_source():
    value = {"type": "REF", "content": {"blockID": "100001", "name": "query"}}
    assert value_of({"value": value}) == Link("100001", "query")


@pytest.mark.parametrize(
    "value",
    [
        {"type": "reference", "content": {"source": "global_variable_app", "path": ["a"]}},
        {"type": "objectRef"},
        {"type": "expression", "content": "100001.query"},
    ],
)
def test_a_value_of_an_unknown_type_is_refused_and_not_taken_for_a_constant(value):
    given = {"inputParameters": [{"name": "x", "input": {"type": "string", "value": value}}]}
    canvas = {"nodes": [{"id": "900001", "type": "2", "data": {"inputs": given}}]}
    with pytest.raises(InputError, match=f"node 900001: .*type is '{value['type']}'"):
        parse_flow(json.dumps(canvas), "canvas")
