"""The commands, from a graph to an answer, against a loopback model server."""

import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from app.core.agents.writer import dump_system
from support.cli import trellis
from support.learner import LESSON, learner, sums
from support.server import Failure, Server
from support.systems import TEMPLATES, basic, chained

BASIC = TEMPLATES / "basic_template.yml"


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("sums.json").write_text(json.dumps([row.model_dump() for row in sums()]))
    with Server(learner) as running:
        monkeypatch.setenv("LLM_ENDPOINT", running.url)
        monkeypatch.setenv("LLM_NAME", "learner")
        monkeypatch.setenv("LLM_RETRIES", "0")
        yield running


@pytest.fixture
def on_sums(library_file):
    return "--graph", library_file, "--dataset", "sums.json"


def test_optimize_then_ask_the_winner(server, on_sums, library_file):
    done = trellis("optimize", *on_sums, "--rounds", 3, "--json")
    result = done.json()
    assert result["workflow"] == str(Path("workflow_space/sums/workflow.yml").resolve())
    assert result["tokens"] == server.tokens and result["best_round"] == 2
    low, high = result["test"]["interval"]
    assert 0 < low <= result["test"]["gain"] <= high and result["test"]["best"] == 1
    assert Path(result["report"]).is_file() and "round 2/3 | best" in done.err

    asked = trellis("ask", result["workflow"], "What is 2 plus 2?", "--graph", library_file)
    assert (asked.code, asked.out) == (0, "4\n") and "RETURN 2 + 2" in asked.err
    assert trellis("check", result["workflow"], "--json").json() == []


def test_the_demo_ends_with_a_command_that_works(server):
    done = trellis("demo", "--size", 12, "--rounds", 2)
    assert done.code == 0 and "held-out rows" in done.out
    for name in ("workflow.yml", "dataset.json", "round2/workflow.yaml", "round2/result.json"):
        assert Path("workflow_space/demo", name).is_file()
    assert "Asked: how many accounts does" in done.err and "to mean" in done.err
    suggested = shlex.split(done.err.splitlines()[-1].removeprefix("Try it: trellis"))
    assert trellis(*suggested).code == 0


def test_a_run_with_no_graph_takes_the_users_scorer(server):
    Path("rows.csv").write_text(
        "question,answer\n" + "".join(f"{r.task},{r.verifier}\n" for r in sums())
    )
    Path("mine.py").write_text(
        "def score(row, answer):\n    return answer.endswith(row.verifier)\n"
    )
    result = trellis(
        "optimize", "--dataset", "rows.csv", "--scorer", "mine.py:score", "--json"
    ).json()
    assert (result["test"]["best"], result["stop_reason"]) == (1, "perfect_score")


def test_a_budget_holds_and_a_dry_run_spends_nothing(server, on_sums):
    forecast = trellis("optimize", *on_sums, "--dry-run", "--price", "1,2", "--json").json()
    assert forecast["usd"] > 0 and not server.requests and not Path("workflow_space").exists()
    cap = forecast["least_tokens"] + 1000
    result = trellis("optimize", *on_sums, "--budget-tokens", cap, "--json").json()
    assert 0 < server.tokens == result["tokens"] <= cap and result["test"]["rows"] == 9


def test_an_outage_says_how_to_resume_and_the_result_is_unchanged(server, on_sums, monkeypatch):
    command = "optimize", *on_sums, "--rounds", 2, "--json", "--out"
    whole = trellis(*command, "whole").json()

    def dying(request):
        return learner(request) if len(flaky.requests) < 12 else Failure(503)

    with Server(dying) as flaky:
        broken = trellis(*command, "cut", "--endpoint", flaky.url)
    assert broken.code == 1 and "--resume --out cut" in broken.err
    assert "already holds a run" in trellis(*command, "cut").err
    resumed = trellis(*command, "cut", "--resume").json()
    assert (resumed["test"], resumed["tokens"]) == (whole["test"], whole["tokens"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--task", " "], "the task is empty"),
        (["--task", "Books", "--graph", "empty.cypher"], "empty"),
        (["--task", "Books", "--template", "broken.yml"], "broken.yml"),
        (["--task", "Books", "--size", 8, "--budget-tokens", 100], "too small"),
        (["--task", "Books", "--budget-usd", 1], "--price IN,OUT"),
        (["--task", "Books", "--price", "cheap"], "--price cheap"),
        (["--task", "Books", "--grain", "tools,prompts"], "'prompts' is not a grain"),
        (["--task", "Books", "--resume"], "--out"),
        (["--dataset", "few.json"], "too small to split"),
        (["--dataset", "absent.json"], "absent.json"),
    ],
)
def test_bad_input_gets_one_line_before_any_token(server, library_file, arguments, cause):
    Path("empty.cypher").write_text("")
    Path("broken.yml").write_text("operators: [")
    Path("few.json").write_text(json.dumps([row.model_dump() for row in sums(2)]))
    done = trellis("optimize", "--graph", library_file, *arguments)
    assert done.code == 2 and cause in done.err and done.err.count("\n") == 1
    assert not server.requests and not Path("workflow_space").exists()


def test_eval_is_a_gate_with_a_junit_file(server, on_sums):
    done = trellis("eval", BASIC, *on_sums, "--fail-under", 0.5, "--junit", "out.xml", "--json")
    assert (done.code, done.json()["score"]) == (1, 0.2)
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert (suite.get("tests"), len(suite.findall("testcase/failure"))) == ("30", 24)
    assert trellis("eval", BASIC, *on_sums, "--fail-under", 0.2).code == 0


def test_compare_gives_the_paired_difference(server, on_sums):
    Path("taught.yml").write_text(dump_system(basic()).replace("You are an expert", LESSON))
    found = trellis("compare", BASIC, "taught.yml", *on_sums, "--json").json()
    assert (found["fixed"], found["broken"]) == (24, 0) and found["interval"][0] > 0
    assert "A is better" in trellis("compare", "taught.yml", BASIC, *on_sums).out


def test_check_reports_every_file_and_fails_on_an_error(tmp_path):
    (cyclic := tmp_path / "cyclic.yml").write_text(dump_system(chained(A=["ab", "ba"])))
    (broken := tmp_path / "broken.yml").write_text("operators: [")
    done = trellis("check", cyclic, BASIC, broken, tmp_path / "absent.yml", "--json")
    assert done.code == 1
    assert [(Path(f["file"]).stem, f["severity"]) for f in done.json()] == [
        ("cyclic", "error"),
        ("broken", "error"),
        ("absent", "error"),
    ]
    assert done.json()[0].keys() >= {"file", "severity", "code", "where", "message"}


def test_a_run_or_a_round_is_a_workflow_to_every_command(server, on_sums):
    assert trellis("optimize", *on_sums, "--rounds", 3, "--out", "run").code == 0
    assert trellis("compare", "run/round1", "run", *on_sums, "--json").json()["fixed"] == 24
    checked = trellis("check", "run", "run/round1")
    assert checked.code == 0 and "files: 2, errors: 0" in checked.err
    assert "this folder has no workflow.yml" in trellis("eval", ".", *on_sums).err


@pytest.mark.parametrize(("name", "warned"), [("qa_template.yml", True), (BASIC.name, False)])
def test_a_template_that_cannot_query_the_graph_is_warned_of(server, on_sums, name, warned):
    done = trellis("optimize", *on_sums, "--template", f"init_template/{name}", "--dry-run")
    assert done.code == 0 and ("no CypherExecutor" in done.err) == warned


def test_a_script_that_never_closes_its_workflow_ends_quietly(server, library_file):
    script = (
        "import sys; from trellisflow import load_workflow\n"
        "workflow = load_workflow(sys.argv[1], graph=sys.argv[2])\n"
        "print(workflow.ask('What is 2 plus 2?').usage.total > 0)"
    )
    command = [sys.executable, "-c", script, BASIC, library_file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_the_version_is_the_projects():
    project = tomllib.loads((TEMPLATES.parent / "pyproject.toml").read_text())["project"]
    assert trellis("--version").out == f"trellis {project['version']}\n"
