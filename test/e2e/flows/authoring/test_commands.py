"""`trellis flow new` and `trellis flow edit`, against a server on loopback."""

import re
import shlex
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image, ImageDraw

from app.core.flows.authoring.cases import read_cases
from app.core.flows.platforms.files import read_file, read_flow
from support.cli import trellis
from support.fakes import text_of
from support.reviewing import case_writer, judge
from support.running import code, llm, saved
from support.server import Failure, Server
from support.writers import question, step, variables, writer

REQUEST = "Write a short poem about a topic that the user gives"
CHANGE = "Make the poem rhyme from now on"
RHYME = {"edits": [{"edit": "change", "step": "poem", "how": "Make it rhyme"}]}
WHOLE = """
name: Poem writer
nodes:
- {id: start, type: start, inputs: {topic: string}}
- {id: poem, type: llm, messages: [user: "Write a poem on {{#start.topic#}}"]}
- {id: end, type: end, outputs: {poem: poem.text}}
edges: [start -> poem, poem -> end]
"""


def form(request):
    """The whole flow, or else a patch that gives its model step a new prompt."""
    if not (now := re.search(r"now:.*?id: (\S+)\n  type: llm", request.messages[1].content, re.S)):
        return WHOLE
    before = request.messages[1].content.count("Rhyme")
    return f"nodes: [{{id: {now[1]}, messages: [user: {'Rhyme! ' * (before + 1)}]}}]"


class Roles:
    """One function for the server, which tells the roles apart by what is asked."""

    def __init__(self):
        signature = {"topic": "text"}, {"poem": "text"}
        self.writer = writer(
            title=variables(*signature, title="Poem writer"),
            inputs=variables(*signature),
            steps={"steps": [step("llm", "poem", "Write the poem")]},
            edits=RHYME,
            old={"old": "", "new": "Make it rhyme.", "reads": []},
        ).function
        self.cases, self.judge = case_writer(), judge()

    def __call__(self, request):
        if "You write one test" in text_of(request):
            return self.cases(request)
        if "You check one run" in text_of(request):
            return self.judge(request)
        if question(request) == "form":
            return form(request)
        return "Roses are red" if question(request) == "code" else self.writer(request)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(Roles()) as server:
        yield server


@pytest.fixture
def flow(server, request):
    """Runs `trellis flow`, with the engine only if the test is marked as needing it."""

    def run(*arguments):
        return trellis("flow", *arguments, "--endpoint", server.url, "--model", "any")

    if request.node.get_closest_marker("graphon"):
        yield run
    else:
        with mock.patch("app.core.flows.runtime.run.version_info", (3, 11)):
            yield run


def poem(path="poem.yml", *more):
    ask = llm("poem", "Write a poem on {{#start.topic#}}")
    return saved(Path(path), ask, *more, inputs={"topic": "string"}, outputs={"poem": "poem.text"})


def here():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(("to", "suffix"), [("dify", ".yml"), ("coze", ".zip"), ("flow", ".yml")])
def test_new_writes_four_files_and_claims_only_what_it_checked(flow, server, to, suffix):
    done = flow("new", REQUEST, "--to", to, "--json")
    result = done.json()
    assert (done.code, result["status"]) == (0, "finished")
    endings = (".cases.yml", ".review.txt", ".svg", suffix)
    assert here() == [f"poem-writer{ending}" for ending in endings]
    assert read_file(Path(result["files"]["flow"])).format == to
    assert [claim["holds"] for claim in result["claims"].values()] == ["yes", *["not verified"] * 4]
    assert read_cases(Path(result["files"]["cases"])).requests == (REQUEST,)
    assert result["spend"]["tokens"] == server.tokens
    assert trellis("check", ".").code == 0


def test_coze_studio_and_an_older_dify_can_be_written_for(flow, server):
    refused = flow("new", REQUEST, "--to", "coze", "--dify-version", "0.4.0")
    assert refused.code == 2 and not server.requests
    done = flow("new", REQUEST, "--to", "coze-studio", "--out", "a.json")
    assert read_file(Path("a.json")).format == "coze-studio" and "into Coze Studio" in done.out
    flow("new", REQUEST, "--dify-version", "0.4.0", "--out", "a2.yml")
    flow("edit", "a2.yml", CHANGE, "--dify-version", "0.3.0", "--out", "a3.yml")
    assert "version: 0.4.0" in Path("a2.yml").read_text(encoding="utf-8")
    assert "version: 0.3.0" in Path("a3.yml").read_text(encoding="utf-8")


@pytest.mark.graphon
def test_cases_are_run_with_knowledge_and_a_recording(flow):
    find = {"id": "find", "type": "knowledge-retrieval", "query": "start.topic"}
    get = {"id": "get", "type": "http-request", "url": "https://shop.example/orders/7"}
    outputs = {"poem": "poem.text", "found": "find.result", "status": "get.status_code"}
    ask = llm("poem", "Write a poem on {{#start.topic#}}")
    saved(Path("poem.yml"), ask, find, get, inputs={"topic": "string"}, outputs=outputs)
    Path("docs").mkdir()
    Path("docs/a.txt").write_text("A text on tea.")
    calls = Path(__file__).parents[3] / "samples" / "recording-v1.jsonl"
    given = "--knowledge", "docs", "--recording", calls, "--cases", 1, "--json"
    case = flow("edit", "poem.yml", CHANGE, *given).json()["cases"][0]
    assert (case["outputs"]["found"][0]["content"], case["outputs"]["status"]) == (
        "A text on tea.",
        200,
    )
    assert case["stand_ins"] == ["find", "get"]


def test_a_second_flow_of_one_name_leaves_the_first_alone(flow):
    Path("poem-writer.svg").write_text("mine")
    assert "Wrote poem-writer-2.yml" in flow("new", REQUEST).out
    assert Path("poem-writer.svg").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new", " "], "the request is empty"),
        (["new", REQUEST, "--out", "poem.yml"], "poem.yml exists"),
        (["new", REQUEST, "--out", "bad.yaml"], "bad.cases.yml exists"),
        (["new", REQUEST, "--outline", "--out", "poem.yml"], "poem.yml exists"),
        (["new", REQUEST, "--out", "poem.yml/in.yml"], "is not a folder"),
        (["new", REQUEST, "--to", "coze", "--out", "a.yml"], "ends in .zip"),
        (["new", REQUEST, "--attempts", "6"], "--attempts"),
        (["new", REQUEST, "--budget-usd", "1"], "--price"),
        pytest.param(
            ["new", REQUEST, "--allow-host", "a/b"], "is not a host", marks=pytest.mark.graphon
        ),
        (["new", REQUEST, "--fixtures", "gone.yml"], "no such file"),
        (["new", REQUEST, "--catalog", "gone.yml"], "no such file"),
        (["new", "--plan", "poem.yml"], "this is not a plan"),
        (["new", "--plan", "a", "--sketch", "b"], "cannot be given with --sketch"),
        (["new", "--sketch", "gone.png"], "no such file"),
        (["edit", "poem.yml", ""], "the change is empty"),
        (["edit", "gone.yml", CHANGE], "no such file"),
        (["edit", "bad.yml", CHANGE], "bad.cases.yml: this is not a file of test cases"),
        (["edit", "poem.yml", CHANGE, "--out", "bad.yml"], "bad.yml exists"),
    ],
)
def test_bad_input_is_refused_before_a_token_is_spent(flow, server, arguments, cause):
    poem(), poem("bad.yml"), Path("bad.cases.yml").write_text("cases: []")
    before, done = here(), flow(*arguments)
    assert done.code == 2
    assert cause in done.err
    assert (server.requests, here()) == ([], before)


def test_an_outline_prints_a_command_that_goes_on_from_the_edited_plan(flow, server):
    command = flow("new", REQUEST, "--outline", "--to", "coze").out.splitlines()[-1]
    assert here() == ["poem-writer.plan.yml"]
    plan = Path("poem-writer.plan.yml")
    plan.write_text(plan.read_text().replace("topic: text", "theme: text"))
    done = trellis(*shlex.split(command)[1:])
    assert done.code == 0
    assert list(read_flow(Path("poem-writer.zip")).nodes[0].inputs) == ["theme"]
    assert read_cases(Path("poem-writer.cases.yml")).requests == (REQUEST,)


def test_mermaid_needs_no_words_and_its_outline_no_model(flow, server):
    Path("my chart.txt").write_text("flowchart TD\n  a([Start]) --> b[Write a poem] --> c([End])")
    command = flow("new", "--sketch", "my chart.txt", "--outline", "--json").json()["next"]
    assert (server.requests, here()) == ([], ["my chart.txt", "my-chart.mmd"])
    result = trellis(*shlex.split(command)[1:]).json()
    made = read_flow(Path(result["files"]["flow"]))
    assert [node.type for node in made.nodes] == ["start", "llm", "end"]


def test_a_picture_goes_to_the_vision_model_and_is_paid_from_the_same_budget(flow, server):
    picture = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(picture).rectangle((40, 40, 200, 120), outline="black", width=4)
    picture.save("chart.png")
    with Server(lambda _: 'flowchart TD\n  n1(["Start"]) --> n2["Write a poem"]') as eyes:
        done = flow("new", "--sketch", "chart.png", "--vision-endpoint", eyes.url, "--json")
    assert (done.code, len(eyes.requests[0].images)) == (0, 1)
    assert done.json()["spend"]["tokens"] == server.tokens + eyes.tokens
    assert "Write a poem" in Path(done.json()["files"]["drawing"]).read_text()


def test_a_budget_with_no_room_for_a_flow_writes_nothing(flow, server):
    done = flow("new", REQUEST, "--budget-tokens", "50")
    assert (done.code, server.tokens, here()) == (1, 0, [])
    assert "the budget of 50 tokens" in done.err


@pytest.mark.parametrize(("to", "name"), [("flow", "a.yml"), ("dify", "a.yml"), ("coze", "a.zip")])
def test_edit_shows_the_diff_and_keeps_the_format_and_the_input(flow, to, name):
    trellis("flow", "convert", poem(), "--to", to, "--out", name)
    before = Path(name).read_bytes()
    done = flow("edit", name, CHANGE)
    assert done.code == 0
    assert Path(name).read_bytes() == before
    old, new = read_file(Path(name)), read_file(Path(name.replace("a.", "a-2.")))
    assert new.format == to
    changed = [b.type for a, b in zip(old.flow.nodes, new.flow.nodes, strict=True) if a != b]
    assert changed == ["llm"]
    assert done.out.startswith("Changes\n  ~ node ")


def test_edit_replaces_its_input_only_when_asked_and_never_with_a_draft(flow):
    before = poem().read_text()
    done = flow("edit", "poem.yml", CHANGE, "--out", "./poem.yml")
    assert (done.code, "replaced poem.yml" in done.err) == (0, True)
    assert Path("poem.yml").read_text() != before

    before = poem("old.yml", code("sum", "return {")).read_text()
    done = flow("edit", "old.yml", CHANGE, "--out", "old.yml")
    assert (done.code, Path("old.yml").read_text()) == (1, before)
    assert "NOT FINISHED: old.draft.yml" in done.out
    assert "Faults in steps that the change left alone\n  check, at sum" in done.out


def test_an_edit_that_leaves_out_what_was_asked_is_a_draft_and_says_what(flow):
    change = "Make it rhyme, at temperature 0, with a secret and a retry."
    done = flow("edit", poem(), change, "--small")
    assert (done.code, "No fault was found" in done.out) == (1, False)
    assert "Not met: temperature 0; secret; retries." in done.out
    assert "  NOT MET       temperature 0" in Path("poem-2.draft.review.txt").read_text()


@pytest.mark.graphon
def test_an_edit_reruns_the_cases_and_the_judge_hears_the_whole_job(flow, server):
    first = flow("new", REQUEST, "--out", "poem.yml", "--cases", "2", "--json").json()
    assert [claim["holds"] for claim in first["claims"].values()] == ["yes"] * 5
    assert first["self_judged"]
    with Path("poem.cases.yml").open("a") as file:
        file.write("- {name: mine, inputs: {topic: tea}}\n- {name: old, inputs: {mood: sad}}\n")
    second = flow("edit", "poem.yml", CHANGE, "--json").json()
    assert second["faults"] == []
    found = {one["case"]["name"]: one["status"] for one in second["cases"]}
    assert found == {"case 1": "ran", "case 2": "ran", "mine": "ran", "old": "dropped"}
    judged = [text for text in map(text_of, server.requests) if "You check one run" in text][-1]
    assert REQUEST in judged and CHANGE in judged
    kept = read_cases(Path("poem-2.cases.yml"))
    assert (kept.requests, len(kept.cases)) == ((REQUEST, CHANGE), 4)


@pytest.mark.graphon
def test_a_flow_that_is_judged_wrong_to_the_end_is_a_draft(flow, server):
    server.function.judge = judge("wrong", "the plan")
    done = flow("new", REQUEST, "--out", "poem.yml", "--cases", "1", "--attempts", "2")
    assert (done.code, "poem.yml" in here()) == (1, False)
    assert "NOT FINISHED: poem.draft.yml" in Path("poem.draft.review.txt").read_text()
    assert "2 attempts" in done.out


@pytest.mark.graphon
def test_a_judge_that_goes_down_loses_no_work(flow, server, monkeypatch):
    monkeypatch.setenv("LLM_RETRIES", "0")
    server.function.judge = lambda _: Failure(503)
    done = flow("new", REQUEST, "--out", "poem.yml", "--cases", "1", "--json")
    assert (done.code, done.json()["status"], done.json()["faults"]) == (3, "cut short", [])
    assert read_flow(Path("poem.yml")).nodes
