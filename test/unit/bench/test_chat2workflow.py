"""The Chat2Workflow protocol, on tasks of our own and a loopback server."""

import json
import re
from types import SimpleNamespace

import pytest

from app.core.common.errors import InfrastructureError, InputError
from app.core.common.prompts import prompt
from app.core.flows.authoring.review import Review
from app.core.flows.platforms.form import dump_yaml
from app.core.flows.runtime.placeholders import instance_of
from app.core.llm.model import BadReply
from bench.authored import chat2workflow
from bench.authored.dialogues import methods, recorded, stages
from bench.authored.dialogues.resolve import Resolver
from bench.authored.dialogues.rounds import Rounds, read_results
from bench.authored.dialogues.summary import Share
from bench.authored.dialogues.tasks import DEVELOPMENT, Key, choose, read_tasks
from bench.authoring import main
from support.fakes import FunctionModel, in_every_role, scripted, text_of
from support.running import code, flow_of, form, llm, template
from support.server import Completion, Failure, Server

ASKED = ("Rhyme about a beast.", "Save it as a PDF too.", "Give only the PDF.")
RHYME = llm("rhyme", "Rhyme about {{#start.beast#}}")
SAVE = {"id": "save", "type": "markdown-exporter", "markdown": "{{#rhyme.text#}}", "format": "pdf"}
BEAST = {"beast": "string"}
BOTH = {"verse": "rhyme.text", "sheet": "save.files"}


def reply(*steps, **outputs):
    return f"Here:\n```yaml\n{dump_yaml(form(*steps, inputs=BEAST, outputs=outputs))}```"


RIGHT = (
    reply(RHYME, verse="rhyme.text"),
    reply(RHYME, SAVE, **BOTH),
    reply(RHYME, SAVE, sheet="save.files"),
)


def writer(*replies):
    """Answers the latest instruction in the last message, and accepts whatever it judges."""

    def answer(request):
        if request.schema:
            return {"reason": "It does.", "accepted": True}
        last = request.messages[-1].content
        return next((replies[n] for n in (2, 1, 0) if ASKED[n] in last), "A verse.")

    return answer


@pytest.fixture
def data(tmp_path):
    cases = {f"test{n + 1}": {"beast": beast} for n, beast in enumerate(("owl", "eel", "yak"))}
    needs = [(["verse"], ["llm"]), ([*BOTH], ["llm", SAVE["type"]]), (["sheet"], ["llm"])]
    files = {
        "query.json": [{"task": "Rhymes", **{f"query{n + 1}": ASKED[n] for n in range(3)}}],
        "check_pass_stage.json": {
            f"Rhymes_{n}": {"input_var": ["beast"], "output_var": o, "related_nodes": t, **cases}
            for n, (o, t) in enumerate(needs, 1)
        },
        "check_resolve_stage.json": {f"Rhymes_{n}": {"sheet": ".pdf"} for n in (2, 3)},
    }
    (tmp_path / "chat2workflow").mkdir()
    for name, content in files.items():
        (tmp_path / "chat2workflow" / name).write_text(json.dumps(content))
    return tmp_path


@pytest.fixture(autouse=True)
def _engine(request, monkeypatch):
    """Unless a test is marked, an engine that loads anything stands in for graphon."""
    if not request.node.get_closest_marker("graphon"):
        for module in (stages, chat2workflow):
            engine = SimpleNamespace(refusal=lambda _: None)
            monkeypatch.setattr(module, "require_engine", lambda engine=engine: engine)


@pytest.fixture
def bench(data, capsys):
    def run(server, *more):
        options = ["--method", "one-shot", "--data", data, "--out", data / "out", "--json"]
        models = ["--endpoint", server.url, "--model", "any"]
        main(["chat2workflow", *map(str, [*options, *models, *more])])
        printed = capsys.readouterr()
        assert not any(words in printed.out + printed.err for words in ASKED)
        return json.loads(printed.out)

    return run


def counted(share):
    return share["count"], share["of"]


def key_of(inputs=("beast",), ends=(("verse",),), cases=(), **extensions):
    return Key(frozenset(inputs), ends, frozenset({"llm"}), cases, extensions)


def test_one_shot_is_scored_as_read_and_repaired_from_the_same_replies(bench, data):
    misnamed = reply(RHYME, verse="rhyme.output")
    no_exporter = reply(RHYME, verse="rhyme.text", sheet="rhyme.text")
    with Server(writer(misnamed, no_exporter, RIGHT[2])) as server:
        report = bench(server, "--no-judge")
    assert counted(report["as-read"]["loads with no errors"]) == (2, 3)
    assert counted(report["as-read"]["complete (all three)"]) == (1, 3)
    assert counted(report["repaired"]["complete (all three)"]) == (2, 3)
    assert counted(report["repaired"]["complete, by round"]["2"]) == (0, 1)
    assert "not measured" in report["repaired"]["pass rate"]
    assert report["writing"]["prompt tokens"] == server.prompt_tokens
    _, *dialogue = (message.content for message in server.requests[2].messages)
    assert dialogue == ["\n\n".join(ASKED[:2]), no_exporter.removeprefix("Here:\n"), ASKED[2]]
    assert "rhyme.text" in (data / "out/Rhymes/round1.repaired.yml").read_text()


def test_a_round_with_no_flow_fails_and_its_instruction_joins_the_next(bench):
    cut = Completion("```yaml\nnodes:\n" + "- {id: start}\n" * 400 + "- {id: sta", "length")
    with Server(writer(cut, *RIGHT[1:])) as server:
        report = bench(server, "--no-judge")
    assert counted(report["as-read"]["complete (all three)"]) == (2, 3)
    assert report["writing"]["cut replies"] == 1
    assert [m.content for m in server.requests[1].messages[1:]] == ["\n\n".join(ASKED[:2])]


def test_an_outage_scores_nothing_and_the_run_resumes(bench, capsys, monkeypatch):
    monkeypatch.setenv("LLM_RETRIES", "0")
    with Server(writer(RIGHT[0], Failure(503), RIGHT[2])) as server:
        with pytest.raises(SystemExit) as stop:
            bench(server, "--no-judge")
        assert stop.value.code == 1
        assert "error: " in capsys.readouterr().err
        partial = bench(server, "--summary")
        assert (partial["rounds that ran"], partial["rounds"]) == (1, 3)
        assert counted(partial["as-read"]["complete (all three)"]) == (1, 1)
        server.function = writer(*RIGHT)
        whole = bench(server, "--no-judge")
    assert counted(whole["as-read"]["complete (all three)"]) == (3, 3)
    assert server.billed_calls == whole["writing"]["calls"] == 3


def test_a_refused_flow_fails_and_an_unreadable_verdict_is_left_out(bench):
    def answer(request):
        if not request.schema or ASKED[1] not in text_of(request):
            return writer(*RIGHT)(request)
        return "Hmm." if ASKED[2] in text_of(request) else {"reason": "No.", "accepted": False}

    with Server(answer) as server:
        report = bench(server)["as-read"]
    assert counted(report["pass rate"]) == (1, 2)
    assert report["rounds with no verdict"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tasks", "Limericks"], "no task is called 'Limericks'"),
        (["--max-tokens", "900"], "choose another --out"),
        (["--case-files", "absent"], "must be a folder"),
        (["--data", "absent"], "query.json"),
        (["--summary", "--out", "absent"], "no run here"),
        (["--limit", "0"], "at least 1"),
    ],
)
def test_bad_input_is_named_and_loses_no_result(bench, data, capsys, options, cause):
    with Server(writer(*RIGHT)) as server:
        bench(server, "--no-judge", "--rounds", "1")
        with pytest.raises(SystemExit) as stop:
            bench(server, *options)
    assert stop.value.code == 2
    assert cause in capsys.readouterr().err
    assert (data / "out/Rhymes/round1.json").exists()


class ScriptedAuthor:
    def __init__(self, *outcomes):
        self.outcomes, self.calls = list(outcomes), []

    async def new(self, *arguments):
        self.calls.append(arguments)
        if isinstance(outcome := self.outcomes.pop(0), Exception):
            raise outcome
        return SimpleNamespace(
            review=outcome, first=outcome.flow, attempts=1, stopped=outcome.stopped
        )

    edit = new


async def played(data, author):
    [task] = read_tasks(data / "chat2workflow")
    models = in_every_role(scripted())
    await Rounds(data / "out", models, lambda _: methods.Trellis(author), None, None).play(task)
    return [bool(result["scores"]) for result in read_results(data / "out", task)]


async def test_trellis_goes_on_from_the_last_flow_or_else_starts_anew(data):
    review = Review(methods.read_reply(RIGHT[0]).flow, cases=("a case",))
    author = ScriptedAuthor(InputError("too vague"), review, review)
    assert await played(data, author) == [False, True, True]
    first_two = "\n\n".join(ASKED[:2])
    assert author.calls[1:] == [(first_two,), (review.flow, ASKED[2], review.cases, first_two)]

    author = ScriptedAuthor(review, BadReply("no edit"), review)
    assert await played(data, author) == [True, False, True]
    assert author.calls[2] == (review.flow, "\n\n".join(ASKED[1:]), review.cases, ASKED[0])


async def test_a_review_that_an_outage_cut_short_is_not_scored(data):
    review = Review(methods.read_reply(RIGHT[0]).flow, stopped="the server is down")
    with pytest.raises(InfrastructureError):
        await played(data, ScriptedAuthor(review))
    assert not (data / "out/Rhymes/round1.json").exists()


def test_variables_must_match_exactly_and_end_by_end():
    other = {"id": "other", "type": "end", "outputs": BOTH}
    flow = flow_of(RHYME, other, inputs=BEAST, outputs={"verse": "rhyme.text"})
    ends = (("sheet", "verse"), ("verse",))
    assert stages.has_variables(flow, key_of(ends=ends))
    assert not stages.has_variables(flow, key_of(ends=ends[:1]))
    assert not stages.has_variables(flow, key_of(inputs=(), ends=ends))


def test_a_reply_needs_no_version_line():
    assert methods.read_reply(RIGHT[1].replace("trellis_flow: 1\n", "")).flow.node("save")


def test_wilson_intervals_match_published_ones():
    # Newcombe 1998, "Two-sided confidence intervals for the single proportion", method 3.
    assert Share(81, 263).interval() == (0.2553, 0.3662)
    assert Share(0, 20).interval() == (0.0, 0.1611)


def test_the_scorer_agrees_with_the_recorded_verdicts(shared_data):
    folder = shared_data / "chat2workflow"
    tasks = read_tasks(folder)
    *exact, _ = recorded.agreement(folder / "outputs.jsonl", choose(tasks, "dev")).values()
    assert all(share.hits == share.total > 0 for share in exact)
    held_out = choose(tasks, "held-out")
    assert len(held_out) == len(tasks) - len(DEVELOPMENT) == 10
    assert sum(len(task.keys) for task in held_out[:10]) == 29


@pytest.mark.graphon
def test_the_baselines_examples_load_and_an_unknown_type_does_not():
    examples = re.findall(r"```yaml.*?```", prompt(methods.__file__, "one_shot"), re.DOTALL)
    assert [stages.load_faults(methods.read_reply(one)) for one in examples] == [[], []]
    unknown = reply(RHYME, {"id": "sing", "type": "singer"}, verse="rhyme.text")
    assert "graphon" in stages.load_faults(methods.read_reply(unknown))[0]


@pytest.mark.graphon
def test_the_resolve_rate_is_over_every_case_of_every_round(bench, data):
    as_docx = reply(RHYME, SAVE | {"format": "docx"}, sheet="save.files")
    with Server(writer("I cannot.", RIGHT[1], as_docx)) as server:
        report = bench(server, "--case-files", data)["as-read"]
    assert counted(report["pass rate"]) == (2, 3)
    assert counted(report["resolve rate"]) == (3, 9)
    assert report["cases tried"] == {"resolved": 3, "failed": 3}


@pytest.mark.graphon
async def test_a_case_is_judged_on_its_file_and_its_reference(tmp_path):
    (tmp_path / "owl.txt").write_text("Hoot")
    read = {"id": "read", "type": "document-extractor", "file": "start.beast"}
    flow = flow_of(read, inputs={"beast": "file"}, outputs={"verse": "read.text"})
    cases = [
        {"beast": {"value": name}, "ground_truth": sound}
        for name, sound in (("owl.txt", "Hoot"), ("owl.txt", "Moo"), ("absent.txt", "Hoot"))
    ]
    judge = FunctionModel(lambda r: {"reason": "", "accepted": text_of(r).count("Hoot") == 2})
    outcomes = await Resolver(tmp_path, scripted(), judge).resolve(flow, key_of(cases=cases), ASKED)
    assert outcomes == ["resolved", "judged wrong", "cannot run"]


@pytest.mark.graphon
@pytest.mark.parametrize(
    ("step", "variable", "outcome"),
    [
        (code("step", "raise ValueError('no')"), "out", "failed"),
        ({"id": "step", "type": "google-search", "query": "owls"}, "text", "cannot run"),
        (template("step", "Hoot"), "output", "not judged"),
    ],
)
async def test_a_failure_is_told_from_what_cannot_run_here(tmp_path, step, variable, outcome):
    flow = flow_of(step, inputs=BEAST, outputs={"verse": f"step.{variable}"})
    key = key_of(cases=[{"beast": "owl"}])
    assert await Resolver(tmp_path, scripted(), None).resolve(flow, key, ASKED) == [outcome]


@pytest.mark.graphon
def test_the_real_author_is_driven_through_every_round(bench):
    def answer(request):
        return instance_of(request.schema) if request.schema else "Write a verse."

    with Server(answer) as server:
        report = bench(server, "--method", "trellis", "--cases", "0", "--no-judge")
    assert report["rounds that ran"] == 3
    assert report["written"]["loads with no errors"]["count"] > 0
    assert report["writing"]["prompt tokens"] >= server.prompt_tokens > 0


@pytest.mark.graphon
def test_the_first_attempt_is_scored_beside_the_flow_that_runs_have_mended(bench):
    def body(line):
        return f"def main(beast):\n    return {{'out': {line}}}"

    # It passes the checks and the probe, and fails on a real input.
    fragile = code("verse", "", variables={"beast": "start.beast"})
    fragile["code"] = body("beast[5]")

    def answer(request):
        if request.schema:
            return (
                {"beast": "ant"} if "beast" in str(request.schema) else instance_of(request.schema)
            )
        if "The workflow was tested" in text_of(request):
            return dump_yaml({"nodes": [{"id": "verse", "code": body("beast")}]})
        return (
            reply(fragile, RHYME, verse="verse.out") if "The request" in text_of(request) else "A"
        )

    options = ("--method", "trellis", "--cases", "1", "--rounds", "1", "--text-cases", "--no-judge")
    with Server(answer) as server:
        report = bench(server, *options, "--reply-tokens", "20")
        calls = server.billed_calls
        assert bench(server, *options, "--reply-tokens", "20")["written"] == report["written"]
    assert server.billed_calls == calls
    assert counted(report["first-attempt"]["complete, and ran to the end"]) == (0, 3)
    assert counted(report["written"]["complete, and ran to the end"]) == (3, 3)
