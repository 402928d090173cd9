import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import trellisflow
from app.core.agents.edits import ChangeOperator
from app.core.agents.reader import read_system
from app.core.agents.writer import dump_system
from app.core.common.errors import InputError
from app.core.dataset.splits import split
from app.core.llm.model import Models
from app.core.search.history import read_run
from app.core.workflow.dataset_synthesis.model import WorkflowTrainDataset
from app.core.workflow.workflow_generator.mcts_workflow_generator.evaluator import LLMEvaluator
from app.core.workflow.workflow_generator.mcts_workflow_generator.expander import (
    Expander,
    LLMExpander,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.generator import (
    MCTSWorkflowGenerator,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.selector import (
    MixedProbabilitySelector,
)
from support.fakes import FunctionModel, in_every_role, text_of
from support.learner import LESSON, learner, sums
from support.systems import TEMPLATES, basic, chained

LONG_PATH = (
    "app/core/workflow/workflow_generator/mcts_workflow_generator/init_template/basic_template.yml"
)


@pytest.fixture
def generate(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def run(name="test", rows=None, **changes):
        rows = [row.model_dump() for row in rows or sums()]
        arguments = {
            "db": library,
            "dataset": WorkflowTrainDataset(name=name, task_desc="Add numbers", data=rows),
            "selector": MixedProbabilitySelector(),
            "expander": LLMExpander(),
            "evaluator": LLMEvaluator(),
            "optimize_grain": None,
            "max_rounds": 3,
            "models": in_every_role(FunctionModel(learner)),
        }
        return await MCTSWorkflowGenerator(**arguments | changes).generate()

    return run


def edits(result):
    return [node.edit for node in read_run(result.artifacts_path).rounds.values()][1:]


@pytest.mark.parametrize("template", [{}, {"init_template_path": LONG_PATH}])
async def test_the_search_writes_every_round_and_a_winner_that_beats_the_template(
    generate, tmp_path, template
):
    result = await generate(**template)
    folder = tmp_path / "workflow_space" / "test"
    assert Path(result.artifacts_path) == folder and result.best_round > 1
    winner = (folder / f"round{result.best_round}" / "workflow.yaml").read_text()
    assert (folder / "workflow.yml").read_text() == winner
    assert json.loads((folder / "round1" / "result.json").read_text())
    test = result.metadata["test"]
    assert test["best"] == 1 > test["baseline"] and test["interval"][0] > 0


async def test_the_model_suggests_then_edits_operators_then_experts(generate):
    optimizer = FunctionModel(learner)
    models = Models(FunctionModel(learner), optimizer, optimizer)
    result = await generate(expander=LLMExpander(["rewrite"]), models=models, max_rounds=2)
    titles = [request.schema["title"] for request in optimizer.requests]
    assert titles == ["Suggestions", "OperatorEdits", "ExpertEdits"]
    assert "Ran: RETURN 7" in text_of(optimizer.requests[0])
    assert "Wrong in query_operator" in text_of(optimizer.requests[0])
    winner = read_system(result.artifacts_path)
    assert (winner.operators[0].instruction, winner.experts[0].desc) == (LESSON, "Adds.")
    assert edits(result)[0].reflection == "It guesses."


@pytest.mark.parametrize("kind", ["rewrite", "lesson", "examples", "nearest"])
async def test_only_training_rows_reach_the_optimizer_or_a_workflow(generate, kind):
    optimizer = FunctionModel(learner)
    models = Models(FunctionModel(learner), optimizer, FunctionModel(learner))
    result = await generate(expander=LLMExpander([kind]), models=models)
    seen = "".join([*map(text_of, optimizer.requests), *(edit.workflow for edit in edits(result))])
    training = "".join(row.task for row in split(sums()).train)
    markers = set(re.findall(r"marker\d+x", seen))
    assert markers and all(marker in training for marker in markers)


async def test_a_row_is_never_scored_with_itself_as_an_example(generate):
    model = FunctionModel(learner)
    await generate(expander=LLMExpander(["nearest"]), models=in_every_role(model))
    prompts = [re.findall(r"marker\d+x", text_of(request)) for request in model.requests]
    assert max(map(len, prompts)) > 1
    assert all(markers.count(markers[-1]) == 1 for markers in prompts)


async def test_an_edit_that_copies_an_answer_is_refused(generate):
    class Memorizer(Expander):
        async def expand(self, expansion):
            answer = expansion.context.rows[0].verifier
            text = f"{LESSON} It may be {answer}."
            return expansion.propose(ChangeOperator(operator="query_operator", instruction=text))

    result = await generate(expander=Memorizer())
    assert (edits(result), result.metadata["stop_reason"]) == ([], "no_new_edits")


@pytest.mark.parametrize("section", ["operators", "experts", "actions", "tools"])
async def test_optimize_grain_keeps_the_other_sections_as_they_were(generate, section):
    def parts(system):
        return {
            "operators": [replace(o, actions=()) for o in system.operators],
            "experts": (system.experts, system.reasoner),
            "actions": [o.actions for o in system.operators],
            "tools": system.actions,
        }

    result = await generate(optimize_grain=[section], max_rounds=5)
    before = parts(read_system(result.artifacts_path / "round1" / "workflow.yaml"))
    for edit in edits(result):
        after = parts(
            read_system(result.artifacts_path / f"round{edit.round_number}/workflow.yaml")
        )
        assert [name for name in before if before[name] != after[name]] == [section]
    assert edits(result)


@pytest.mark.parametrize("kind", ["retry", "vote", "output", "reasoner", "simplify"])
async def test_code_proposes_edits_with_no_optimizer(generate, tmp_path, kind):
    (tmp_path / "own.yml").write_text(dump_system(basic(retries=0, votes=3)))
    optimizer = FunctionModel(learner)
    models = Models(FunctionModel(lambda _: {"cypher": "MATCH ("}), optimizer, optimizer)
    result = await generate(
        expander=LLMExpander([kind]), models=models, init_template_path="own.yml", max_rounds=2
    )
    assert [edit.kind for edit in edits(result)] == [kind] and not optimizer.requests


async def test_a_template_with_no_experts_is_searched(generate, tmp_path):
    (tmp_path / "bare.yml").write_text(dump_system(replace(basic(), operators=(), experts=())))

    def answering(request):
        last = request.messages[-1].content
        return {"answer": last.split()[-1]} if last.startswith("Result") else learner(request)

    models = in_every_role(FunctionModel(answering))
    result = await generate(init_template_path="bare.yml", models=models)
    assert result.metadata["test"]["gain"] > 0 and read_system(result.artifacts_path).experts


def test_an_edit_to_another_expert_does_not_reach_a_row():
    parent = chained(A=["a"], B=["b"])
    child = ChangeOperator(operator="b", instruction="New.").apply(parent)
    by_a, by_b = (trellisflow.Outcome(1, trace={"experts": [name]}) for name in "AB")
    assert not LLMEvaluator().reaches(parent, child, by_a)
    assert LLMEvaluator().reaches(parent, child, by_b)


@pytest.mark.parametrize("name", ["../../out", "/etc/out", "..", "a\\..\\b", "", "x" * 400])
async def test_a_name_cannot_lead_out_of_the_workspace(generate, tmp_path, name):
    result = await generate(name, max_rounds=1)
    assert result.artifacts_path.parent == tmp_path / "workflow_space"


async def test_a_second_run_leaves_the_first_alone(generate):
    first, second = await generate(), await generate(max_rounds=1)
    assert second.artifacts_path != first.artifacts_path
    assert read_run(first.artifacts_path).best.number == first.best_round


async def test_too_few_rows_cost_nothing_and_leave_nothing(generate, tmp_path):
    model = FunctionModel(learner)
    with pytest.raises(InputError, match="too small to split"):
        await generate(rows=sums(3), models=in_every_role(model))
    assert not model.requests and not (tmp_path / "workflow_space").exists()


async def test_the_docs_example_tunes_an_agent_that_is_not_ours(generate):
    async def my_agent(prompt, task):
        return str(sum(map(int, re.findall(r"\d+", task)[:2]))) if LESSON in prompt else "7"

    docs = (TEMPLATES.parent / "docs" / "python.md").read_text()
    names = {"my_agent": my_agent}
    exec(docs.split("<!-- tested: own agent -->\n```python")[1].split("```")[0], names)
    result = await generate(
        db=None,
        init_template_path="init_template/qa_template.yml",
        expander=names["AddRule"](),
        evaluator=names["MyAgent"](),
        max_rounds=8,
    )
    assert (result.metadata["test"]["gain"], result.metadata["tokens"]) == (1, 0)


async def test_a_bare_list_of_rows_is_a_dataset(generate):
    result = await generate(dataset=[row.model_dump() for row in sums()], max_rounds=1)
    assert result.artifacts_path.name == "dataset" and result.metadata["test"]["rows"] == 9


@pytest.mark.parametrize("corrects_itself", [True, False])
async def test_a_bank_comes_with_fresh_retries_only_if_corrections_fail(generate, corrects_itself):
    def model(request):
        shown = sum(message.content.startswith("What is") for message in request.messages) > 1
        told = request.messages[-1].content.startswith("That failed")
        return learner(request) if shown or (told and corrects_itself) else {"cypher": "MATCH ("}

    result = await generate(
        expander=LLMExpander(["nearest"]), models=in_every_role(FunctionModel(model)), max_rounds=2
    )
    child = read_system(result.artifacts_path / "round2" / "workflow.yaml")
    assert child.operators[0].settings.retry_afresh is not corrects_itself
