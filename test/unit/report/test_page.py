"""The page as text. test/e2e/test_report.py has what needs a browser."""

import base64
import gzip
import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from app.core.agents.system import Tool
from app.core.report import rows, words
from app.core.report.page import render, write_report
from app.core.search.history import read_run
from app.core.search.problem import Outcome
from support.cli import trellis
from support.runs import MARKUP, made_up_run
from support.systems import basic
from support.toy import Toy, run_toy

SAMPLE = Path(__file__).parents[2] / "samples" / "run-v1"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(render(read_run(folder)))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        if self.tags and self.tags[-1][0] not in ("script", "style"):
            self.text += data


def unpack(pack):
    return json.loads(gzip.decompress(base64.b64decode(pack)))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("run"))


def test_the_command_writes_the_same_page_each_time(run):
    done = trellis("report", run, "--json").json()
    history, first = read_run(run), Path(done["report"]).read_bytes()
    cost = f"The search cost {history.spend.tokens:,} tokens."
    assert done == {
        "report": str(run / "report.html"),
        "finished": True,
        "rounds": 6,
        "best_round": history.result.best_round,
        "verdict": f"{history.result.test.verdict} {cost}",
    }
    assert trellis("report", run).out == f"{done['verdict']}\nReport: {done['report']}\n"
    assert Path(done["report"]).read_bytes() == first and str(run).encode() not in first


@pytest.mark.parametrize(
    ("journal", "cause"),
    [(None, "no run here"), ("", "no run here"), ('{"format_version":1}\nx\n{}\n', "line 2")],
)
def test_a_folder_with_no_readable_run_gets_one_line(tmp_path, journal, cause):
    (tmp_path / "report.html").write_text("earlier")
    if journal is not None:
        (tmp_path / "journal.jsonl").write_text(journal)
    done = trellis("report", tmp_path)
    assert done.code == 2 and cause in done.err and done.err.count("\n") == 1
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_markup_in_the_data_adds_no_element_or_attribute(tmp_path):
    marked = Page(made_up_run(tmp_path / "marked", say=MARKUP))
    plain = Page(made_up_run(tmp_path / "plain", say=re.sub(r"\S", "x", MARKUP)))
    assert marked.tags == plain.tags and f"made-up{MARKUP}" in marked.text


def test_the_settings_of_tools_stay_out(tmp_path):
    system = basic()
    tool = Tool("search_tool", "Search", {"type": "MCP", "headers": {"Authorization": "sesame"}})
    system = replace(system, tools=(*system.tools, tool), extra={"env": {"KEY": "sesame"}})
    history = read_run(made_up_run(tmp_path, template=system))
    page = render(history)
    assert "sesame" in history.best.edit.workflow and "search_tool" in page and "sesame" not in page


async def test_a_run_cut_off_at_any_line_has_a_report_that_claims_no_gain(tmp_path):
    await run_toy(tmp_path, rounds=3)
    lines = (journal := tmp_path / "journal.jsonl").read_text().splitlines(keepends=True)
    held_out, said = read_run(tmp_path).test, set()
    for end in range(3, len(lines)):
        journal.write_text("".join(lines[:end]) + lines[end][:20])
        page = write_report(tmp_path).read_text()
        assert "Unfinished" in page and "beyond chance" not in page
        assert not any(id in page for id in held_out)
        said.add(re.search(r": (\w+)", words.verdict(read_run(tmp_path)))[1])
    assert said == {"no", "the", "round"}


async def test_another_kind_of_candidate_is_shown_as_text_and_its_trace_as_json(tmp_path):
    await run_toy(tmp_path)
    history, page = read_run(tmp_path), Page(tmp_path)
    assert history.best.edit.workflow in page.text and "Expert" not in page.text
    pack, id = unpack(rows.trace_packs(history)[1]), next(iter(history.test))
    (step,) = pack["outcomes"][id]["steps"]
    assert json.loads(pack["paragraphs"][step["output"][0]]) == [history.row(id).task]


@pytest.mark.parametrize("trace", [None, "text", 7, {"steps": "ab"}, {"steps": [{"a": 1}]}, {}])
async def test_any_trace_and_no_count_of_tokens_will_do(tmp_path, trace):
    class Own(Toy):
        async def run(self, candidate, row, models):
            return Outcome(0.0, answer="\ud800", trace=trace)

    await run_toy(tmp_path, problem=Own(), rounds=2)
    assert "the template won" in write_report(tmp_path).read_text()
    outcome, *_ = unpack(rows.trace_packs(read_run(tmp_path))[1])["outcomes"].values()
    assert [step["kind"] for step in outcome["steps"]] == ([] if trace is None else ["other"])


def test_a_run_in_the_first_format_is_reported_even_without_its_traces(tmp_path):
    shutil.copy(SAMPLE / "journal.jsonl", tmp_path)
    assert words.verdict(read_run(SAMPLE)) in Page(tmp_path).text


def test_the_packs_give_back_every_trace(run):
    history = read_run(run)
    for number, pack in rows.trace_packs(history).items():
        node, found = history.rounds[number], unpack(pack)
        for id, score in (node.scores | node.test).items():
            steps = found["outcomes"][id]["steps"]
            for step in steps:
                for side in ("input", "output"):
                    step[side] = "\n\n".join(found["paragraphs"][n] for n in step[side])
            assert steps == [s | {"failed": False} for s in history.outcome(score).trace["steps"]]


def test_when_traces_do_not_fit_the_winner_and_the_template_keep_theirs(run, monkeypatch):
    history = read_run(run)
    whole = rows.trace_packs(history)
    monkeypatch.setattr(rows, "MOST_TRACE_BYTES", sum(map(len, whole.values())) - 1)
    (left_out,) = whole.keys() - rows.trace_packs(history).keys()
    assert not history.rounds[left_out].kept
    monkeypatch.setattr(rows, "MOST_TRACE_BYTES", 0)
    assert rows.trace_packs(history).keys() == {1, history.best.number}


def test_a_long_prompt_keeps_its_ends(run, monkeypatch):
    monkeypatch.setattr(rows, "MOST_CHARACTERS", 400)
    text = "\n\n".join(unpack(rows.trace_packs(read_run(run))[1])["paragraphs"])
    assert re.match(r"(?s)You are an expert.{183}\n\[[\d,]+ characters left out\].*Question", text)
