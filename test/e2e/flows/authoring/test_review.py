"""The reviewer on Dify's engine, with scripted models."""

import asyncio
from dataclasses import replace
from itertools import pairwise

import pytest

from app.core.common.errors import BudgetExhausted, InfrastructureError
from app.core.flows.authoring.cases import Case
from app.core.flows.authoring.review import Reviewer
from app.core.flows.authoring.summary import claims, summarize, summary_data
from app.core.flows.runtime.host import Access
from app.core.llm.model import Model, Reply, Usage
from support.fakes import text_of
from support.reviewing import fields_of, judge, models_of, reviewed
from support.running import branch, code, flow_of, llm

pytestmark = pytest.mark.graphon

Q = {"q": "string"}
ASK = llm("ask", "Answer {{#start.q#}}")
SIMPLE = flow_of(ASK, inputs=Q, outputs={"out": "ask.text"})
SEARCH = {"id": "search", "type": "google-search", "query": "{{#start.q#}}"}
PARSE = code(
    "parse", 'import json\nreturn {"out": json.loads(t)["a"]}', variables={"t": "ask.text"}
)
PARSING = flow_of(ASK, PARSE, inputs=Q, outputs={"out": "parse.out"})


def forked(*steps, ports=("true", "false"), inputs=Q):
    """The last of `steps` is the fork, and each port leads to a model node."""
    fork, arms = steps[-1]["id"], [llm(f"on_{port}", f"Say {port}") for port in ports]
    join = {"id": "join", "type": "variable-aggregator"}
    join["variables"] = [f"{arm['id']}.text" for arm in arms]
    names = ["start", *(step["id"] for step in steps)]
    edges = [f"{a} -> {b}" for a, b in pairwise(names)] + ["join -> end"]
    edges += [e for p in ports for e in (f"{fork}:{p} -> on_{p}", f"on_{p} -> join")]
    return flow_of(*steps, *arms, join, inputs=inputs, outputs={"out": "join.output"}, edges=edges)


def holding(review):
    return [claim.holds for claim in claims(review).values()]


def failing(error):
    def reply(_):
        raise error

    return reply


def test_a_sound_flow_earns_all_five_claims():
    review = reviewed(SIMPLE, cases=2)
    assert holding(review) == ["yes"] * 5
    assert [case.inputs for case in review.cases] == [{"q": "text 1"}, {"q": "text 2"}]
    assert "also wrote the flow" not in summarize(review, "dify")


def test_no_cases_spend_no_token():
    models = models_of()
    review = reviewed(SIMPLE, models, [Case(name="mine", inputs={"q": "tea"})], cases=0)
    assert holding(review) == ["yes"] * 3 + ["not verified"] * 2
    assert not (models.optimizer.requests or models.executor.requests or models.judge.requests)
    assert len(review.cases) == 1


def test_code_solves_a_condition_with_no_second_call():
    models = models_of()
    review = reviewed(
        forked(branch("big", "start.n", ">", "10"), inputs={"n": "number"}), models, cases=1
    )
    assert sorted(case.inputs["n"] for case in review.cases) == [10, 11]
    assert (review.unreached, len(models.optimizer.requests)) == ({}, 1)


def test_a_missed_port_gets_another_try_and_what_stays_unreached_is_named():
    classes = {"1": "tea", "2": "cake", "3": "soup"}
    sort = {"id": "sort", "type": "question-classifier", "query": "start.q", "classes": classes}

    def writer(request):
        wanted = text_of(request).rpartition("kind: ")[2]
        return {
            "q": "a bun" if wanted == "cake" and request.sample else f"{wanted} {request.sample}"
        }

    def executor(request):
        port = "2" if "a bun" in text_of(request) else "1"
        return {"category_name": "", "category_id": port} if request.schema else "a reply"

    review = reviewed(forked(sort, ports=classes), models_of(executor, writer), cases=2)
    assert [trial.ports[1] for trial in review.results] == ["sort:1", "sort:1", "sort:2"]
    assert list(review.unreached) == ["sort:3"]
    assert holding(review)[3:] == ["partly", "partly"]
    assert "No case took the branch 3 of sort" in summarize(review, "dify")


def test_the_probe_stops_a_review_before_any_token():
    models, bad = models_of(), code("bad", 'return {"out": str(1 / len(""))}')
    review = reviewed(flow_of(bad, outputs={"out": "bad.out"}), models)
    assert [(fault.node, fault.stage) for fault in review.faults] == [("bad", "probe")]
    assert not models.optimizer.requests


def test_a_failed_run_is_laid_on_its_node_and_is_not_judged():
    models = models_of()
    review = reviewed(PARSING, models)
    assert [(fault.node, fault.stage) for fault in review.faults] == [("parse", "run")]
    assert "text 1" in review.faults[0].problem
    assert review.broken and not models.judge.requests
    assert len(review.cases) == 1


def test_a_frozen_nodes_failure_goes_to_the_changed_node_that_feeds_it():
    fed = reviewed(PARSING, frozen={"start", "parse", "end"})
    assert [fault.node for fault in fed.faults] == ["ask"]
    alone = reviewed(PARSING, frozen={"start", "ask", "parse"})
    assert (alone.faults, [fault.node for fault in alone.inherited]) == ((), ["parse"])


def test_a_branch_that_leads_nowhere_is_the_plans_fault():
    edges = ["start -> fork", "fork:true -> ask", "ask -> end"]
    fork = branch("fork", "start.q", "contains", "tea")
    review = reviewed(flow_of(fork, ASK, inputs=Q, outputs={"out": "ask.text"}, edges=edges))
    assert [(fault.node, fault.stage) for fault in review.faults] == [("", "run")]
    assert "fork:false" in review.faults[0].problem


@pytest.mark.parametrize(("step", "node"), [("on_true", "on_true"), ("the plan", "")])
def test_the_judge_chooses_among_the_steps_that_ran(step, node):
    models = models_of(judging=judge(lambda text: "wrong" if "tea" in text else "right", step))
    review = reviewed(forked(branch("fork", "start.q", "contains", "tea")), models, cases=2)
    assert [(fault.node, fault.stage) for fault in review.faults] == [(node, "judge")]
    assert review.draft and not review.broken
    (offered,) = (
        fields_of(r)["step"]["enum"] for r in models.judge.requests if "step" in fields_of(r)
    )
    assert offered == ["fork", "on_true", "join", "end", "the plan"]


@pytest.mark.parametrize(
    ("judging", "stopped"),
    [
        (lambda _: "Hmm.", ""),
        (judge("wrong", "nobody"), ""),
        (failing(InfrastructureError("down")), "down"),
    ],
)
def test_a_bad_verdict_or_an_outage_is_no_fault_of_the_flow(judging, stopped):
    review = reviewed(SIMPLE, models_of(judging=judging), cases=1)
    assert (review.faults, review.stopped) == ((), stopped)
    assert holding(review)[3:] == ["yes", "not verified"]


def test_the_budget_ends_a_review_with_what_is_known():
    def executor(request):
        if "text 2" in text_of(request):
            raise BudgetExhausted("no room")
        return "a reply"

    review = reviewed(SIMPLE, models_of(executor))
    assert (review.stopped, review.faults, len(review.results)) == ("no room", (), 1)
    assert holding(review) == ["yes"] * 3 + ["partly", "not verified"]


def test_a_second_attempt_keeps_the_cases_and_pays_only_for_what_changed():
    models = models_of()
    reviewer = Reviewer(models, cases=2)

    def attempt(prompt, earlier=(), inputs=Q):
        flow = flow_of(ASK, llm("more", prompt), inputs=inputs, outputs={"out": "more.text"})
        return asyncio.run(reviewer.review(flow, "Do the job.", earlier))

    first = attempt("Shorten {{#start.q#}}")
    second = attempt("Lengthen {{#start.q#}}", first.cases)
    assert second.cases == first.cases
    assert (len(models.optimizer.requests), len(models.executor.requests)) == (2, 6)
    third = attempt("Lengthen {{#start.n#}}", first.cases, Q | {"n": "number"})
    assert [set(trial.case.inputs) for trial in third.results] == [{"q", "n"}] * 2


def test_a_users_case_that_no_longer_fits_is_named_and_kept():
    old = Case(name="old", inputs={"topic": "tea"})
    review = reviewed(SIMPLE, earlier=[old], cases=1)
    assert "old: dropped: this flow has no input 'topic'" in summarize(review, "dify")
    assert [case.name for case in review.cases] == ["old", "case 2"]


@pytest.mark.parametrize("stale", [True, False])
def test_an_expectation_binds_unless_the_job_contradicts_it(stale):
    judging = judge(lambda text: "wrong" if "in Dutch" in text else "right", "ask", stale)
    case = Case(name="mine", inputs={"q": "tea"}, expect="It is in Dutch.")
    review = reviewed(SIMPLE, models_of(judging=judging), [case], cases=1)
    assert (review.results[0].stale, bool(review.faults)) == (stale, not stale)


def test_a_secret_in_a_users_case_reaches_no_prompt_or_report():
    models = models_of(judging=judge("wrong", "ask"))
    flow = flow_of(ASK, inputs=Q, outputs={"out": "ask.text"}, environment={"KEY": "secret"})
    case = Case(name="mine", inputs={"q": "tea", "env.KEY": "hunter22"})
    review = reviewed(flow, models, [case], cases=2)
    assert review.results[0].verdict == "wrong"
    prompts = map(text_of, models.judge.requests + models.optimizer.requests)
    assert "hunter22" not in str(
        [*prompts, summarize(review, "dify"), summary_data(review, "dify")]
    )


def test_a_document_is_a_small_text_file():
    read = {"id": "read", "type": "document-extractor", "file": "start.doc"}
    review = reviewed(flow_of(read, inputs={"doc": "file"}, outputs={"out": "read.text"}), cases=1)
    assert review.cases[0].inputs == {"doc": {"file": "doc.txt", "text": "text 1"}}
    assert (review.results[0].outputs, holding(review)) == ({"out": "text 1"}, ["yes"] * 5)


@pytest.mark.parametrize(
    ("step", "result", "inputs"),
    [
        (SEARCH, "text", Q),
        ({"id": "get", "type": "http-request", "url": "http://127.0.0.1:9/"}, "body", Q),
        (
            code("js", "", language="javascript") | {"code": "function main() { require('fs') }"},
            "out",
            Q,
        ),
        (code("rare", 'import numpy\nreturn {"out": numpy.__name__}'), "out", Q),
        (llm("look", "Describe it", vision="start.photo"), "text", {"photo": "file"}),
    ],
)
def test_what_cannot_run_here_gets_a_stand_in_and_verifies_nothing(step, result, inputs):
    ask, models = llm("ask", f"{{{{#{step['id']}.{result}#}}}}"), models_of()
    flow = flow_of(step, ask, inputs=inputs, outputs={"out": "ask.text"})
    review = reviewed(flow, models, cases=1)
    assert (review.faults, review.results[0].status) == ((), "ran")
    assert step["id"] in review.results[0].stand_ins
    assert holding(review)[3:] == ["not verified"] * 2
    assert not models.judge.requests


def test_a_failure_on_a_placeholder_is_no_fault_but_one_on_a_fixture_is():
    flow = flow_of(
        SEARCH, PARSE | {"variables": {"t": "search.text"}}, inputs=Q, outputs={"o": "parse.out"}
    )
    blind = reviewed(flow, cases=1)
    assert (blind.faults, blind.results[0].status) == ((), "not run")
    fixed = reviewed(flow, cases=1, access=Access(fixtures={"search": "no JSON"}))
    assert [fault.node for fault in fixed.faults] == ["parse"]


def test_a_fork_on_a_placeholder_reaches_nothing():
    review = reviewed(forked(SEARCH, branch("fork", "search.text", "contains", "x")), cases=1)
    assert set(review.unreached.values()) == {"it depends on what a stand-in gives"}
    assert len(review.unreached) == 2


def test_the_judge_sees_what_a_last_tool_was_given():
    save = {
        "id": "save",
        "type": "markdown-exporter",
        "markdown": "{{#ask.text#}}",
        "format": "pdf",
    }
    models = models_of(lambda _: "the whole essay")
    review = reviewed(flow_of(ASK, save, inputs=Q, outputs={"pdf": "save.files"}), models, cases=1)
    assert "the whole essay" in text_of(models.judge.requests[0])
    assert (review.results[0].verdict, holding(review)[4]) == ("right", "not verified")


class Wordy(Model):
    """A small model whose reply takes 300 tokens."""

    name, small = "wordy", True

    def __init__(self):
        self.limits = []

    async def complete(self, request):
        self.limits.append(request.max_tokens)
        cut = request.max_tokens < 300
        return Reply('{"a": "lo' if cut else '{"a": "long"}', Usage(1, 1), truncated=cut)


def test_a_cut_is_not_held_against_the_flow():
    models = replace(models_of(judging=judge("unfinished", "ask")), executor=Wordy())
    review = reviewed(SIMPLE, models, cases=1)
    assert (review.faults, review.results[0].cut) == ((), ("ask",))
    assert "lo [...]" in text_of(models.judge.requests[0])
    own = ASK | {"model": {"parameters": {"max_tokens": 5}}}
    review = reviewed(flow_of(own, inputs=Q, outputs={"out": "ask.text"}), models, cases=1)
    assert [fault.node for fault in review.faults] == ["ask"]


def test_a_run_that_fails_on_a_cut_is_made_again_in_full():
    models = replace(models_of(), executor=Wordy())
    review = reviewed(PARSING, models, cases=1)
    assert (review.results[0].outputs, models.executor.limits) == ({"out": "long"}, [160, 1024])


def test_a_writer_that_copies_earlier_cases_is_shown_none():
    def copying(request):
        return {"q": "first" if "earlier tests" in text_of(request) else f"q {request.sample}"}

    first = Case(name="mine", inputs={"q": "first"})
    review = reviewed(SIMPLE, models_of(writer=copying), earlier=[first])
    assert (len(review.cases), review.shortfall) == (3, "")


def test_too_few_cases_are_owned_up_to():
    review = reviewed(SIMPLE, models_of(writer=lambda _: {"q": "always this"}))
    assert len(review.cases) == 1
    assert "fewer cases than were asked for: the writer repeated" in summarize(review, "dify")
