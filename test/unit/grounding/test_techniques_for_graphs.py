import json
import shutil

import pytest

import trellisflow
from app.core.agents.bank import Bank
from app.core.agents.reader import parse_system, read_system
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.agents.writer import dump_system
from app.core.common.errors import InputError
from app.core.dataset.model import Row
from app.core.glossary.loading import with_glossary
from app.core.llm.model import Models
from app.core.search.history import read_run
from support.cli import trellis
from support.fakes import FunctionModel, in_every_role, scripted, text_of
from support.server import Server
from support.systems import TEMPLATES, basic

QUESTION = "How many pets does Ann Okafor own?"
RIGHT = "MATCH (:Owner {name: 'Ann Okafor'})-[:OWNS]->(p:Pet) RETURN count(p)"
ALL_PETS, NONE, BROKEN = "MATCH (p:Pet) RETURN count(p)", "RETURN 0", "MATCH ("


def writing(cypher):
    return FunctionModel(lambda _: {"cypher": cypher})


@pytest.mark.parametrize(("first", "calls"), [(RIGHT, 0), (ALL_PETS, 1), (NONE, 1), (BROKEN, 1)])
async def test_the_strong_model_is_called_only_in_doubt(clinic, first, calls):
    strong = writing(RIGHT)
    answer = await Runtime(basic(), writing(first), Toolbox(clinic), strong).ask(QUESTION)
    assert (answer.rows, len(strong.requests)) == ([[3]], calls)


async def test_a_workflow_can_do_without_the_strong_model(clinic):
    strong = writing(RIGHT)
    await Runtime(basic(escalate=False), writing(NONE), Toolbox(clinic), strong).ask(QUESTION)
    assert not strong.requests


def test_the_strong_model_has_its_own_flags_and_price(clinic_file, tmp_path):
    rows = [{"task": f"{QUESTION} ({n})", "cypher": RIGHT} for n in range(6)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    with Server(lambda _: {"cypher": NONE}) as weak, Server(lambda _: {"cypher": RIGHT}) as strong:
        flags = "--graph", clinic_file, "--endpoint", weak.url, "--model", "weak"
        flags += "--strong-endpoint", strong.url, "--strong-model", "strong"
        assert trellis("ask", TEMPLATES / "basic_template.yml", QUESTION, *flags).out == "3\n"
        asked = strong.tokens
        flags += "--dataset", tmp_path / "rows.json", "--out", tmp_path / "run", "--json"
        result = trellis("optimize", *flags, "--price", "0,0", "--price", "strong=1,1").json()
    assert result["spend"]["by_role"]["strong"] == strong.tokens - asked > 0
    assert result["usd"] == pytest.approx((strong.tokens - asked) / 1e6)


async def test_a_query_that_leaves_out_a_name_goes_back(clinic):
    model = scripted({"cypher": ALL_PETS}, {"cypher": RIGHT})
    answer = await Runtime(basic(retry_values=True), model, Toolbox(clinic)).ask(QUESTION)
    assert answer.rows == [[3]]
    assert "leaves out (:Owner {name: 'Ann Okafor'})" in model.requests[1].messages[-1].content


async def test_a_proposal_stands_in_for_a_model_that_ends_with_nothing(clinic):
    answer = await Runtime(basic(proposals=1), writing(BROKEN), Toolbox(clinic)).ask(QUESTION)
    assert (answer.rows, answer.failure) == ([[3]], None)
    assert answer.steps[-1].input == answer.queries[-1]


SOLVED = (
    ("Name the vets.", "MATCH (v:Vet) RETURN v.name"),
    ("Count Eva Novak's animals.", RIGHT.replace("Ann Okafor", "Eva Novak")),
    ("Count Raj Patel's animals.", RIGHT.replace("Ann Okafor", "Raj Patel")),
    ("How many does Ida own?", "MATCH (:Vet {name: 'Ida'})-[:SUPERVISES]->(v) RETURN v.born"),
)


def test_a_bank_is_searched_by_structure_and_shows_each_shape_once(grounding):
    nearest = Bank("bank.json", SOLVED).nearest(grounding.clues(QUESTION), 2)
    assert nearest == [SOLVED[3], SOLVED[1]]


def test_a_row_that_we_made_sees_no_example_of_its_shape(grounding):
    bank = Bank("bank.json", SOLVED, hides_shapes=True).without(Row(task=QUESTION, cypher=RIGHT))
    assert {*bank.nearest(grounding.clues(QUESTION), 9)} == {SOLVED[0], SOLVED[3]}


def test_a_workflow_cannot_take_its_bank_from_another_folder():
    with pytest.raises(InputError, match=r"trellis\.bank"):
        parse_system(dump_system(basic()) + "trellis: {bank: ../secret.json}\n", "w.yml")


def test_a_run_draws_a_bank_that_travels_beside_its_workflows(clinic, tmp_path, caplog):
    """The model copies its nearest example, so a bank changes what it does."""

    def copier(request):
        return request.messages[-2].content if request.messages[2:] else {"cypher": NONE}

    given = {"size": 18, "rounds": 3, "models": in_every_role(FunctionModel(copier))}
    given["models"].executor.small = True
    trellisflow.optimize(clinic, "Answer questions about pets", out=tmp_path / "run", **given)
    run = read_run(tmp_path / "run")
    assert [node.edit.kind for node in run.rounds.values()] == ["template", "propose", "bank"]
    assert run.result.test.significant and "With no model" in run.rounds[2].edit.reflection

    solved = read_system(tmp_path / "run" / "round3").bank.solved
    held_out = {row.cypher for row in (*run.started.validation, *run.test.values())}
    assert len(solved) > 100 and held_out.isdisjoint(cypher for _, cypher in solved)

    shutil.copy(tmp_path / "run" / "round3" / "workflow.yaml", tmp_path / "alone.yml")
    assert not read_system(tmp_path / "alone.yml").bank.solved and "copy bank.json" in caplog.text

    given |= {"rounds": 1, "template": tmp_path / "run" / "round3", "seed": 1}
    trellisflow.optimize(clinic, "Answer questions about pets", out=tmp_path / "next", **given)
    assert len(read_system(tmp_path / "next").bank.solved) > 100


async def test_a_capable_optimizer_sees_causes_and_can_add_to_the_glossary(clinic, tmp_path):
    rows = [
        Row(task=f"Count the critters, take {n}", cypher=f"{ALL_PETS} + {n}") for n in range(20)
    ]

    def executor(request):
        knows, n = "critter" in request.messages[0].content, text_of(request).split("take ")[1][:2]
        return {"cypher": f"{ALL_PETS} + {n}" if knows else BROKEN if int(n) % 2 else "RETURN -1"}

    optimizer = FunctionModel(lambda _: {"wordings": [{"of": "Pet", "words": "Critter"}]})
    generator = trellisflow.MCTSWorkflowGenerator(
        with_glossary(clinic, None),
        rows,
        trellisflow.TreeSelector(),
        trellisflow.LLMExpander(["glossary"]),
        trellisflow.LLMEvaluator(),
        optimized_path=tmp_path,
        max_rounds=2,
        models=Models(FunctionModel(executor), optimizer, optimizer),
    )
    won = read_system((await generator.generate()).artifacts_path)
    assert won.glossary.labels["Pet"].called == ("pet", "critter")
    assert "failed because its last call failed:" in text_of(optimizer.requests[0])
    assert "failed because it counted or added up wrongly:" in text_of(optimizer.requests[0])


@pytest.mark.parametrize("is_small", [False, True])
def test_only_a_capable_optimizer_gets_more_rows(clinic, tmp_path, is_small):
    models = in_every_role(writing(NONE))
    models.optimizer.small = is_small

    def all_but_one(row, answer):
        return float(row.task != read_run(tmp_path).started.train[0].task)

    given = {"size": 10, "rounds": 2, "out": tmp_path, "models": models, "scorer": all_but_one}
    trellisflow.optimize(clinic, "Ask about pets", **given)
    run = read_run(tmp_path)
    assert (len(run.train) == len(run.started.train)) == is_small
    assert {x.cypher for x in run.train.values()}.isdisjoint(x.cypher for x in run.test.values())
