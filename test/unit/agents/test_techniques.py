"""A technique is one class and one line in a list. Nothing else here knows the toy."""

from dataclasses import replace

import pytest
import yaml

from app.core.agents.edits import Configure
from app.core.agents.expansion import EditKind
from app.core.agents.reader import parse_system, read_system
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.agents.techniques import TECHNIQUES
from app.core.agents.techniques.base import Retry, Technique
from app.core.agents.writer import dump_system
from app.core.common.errors import InputError
from app.core.search.history import read_run
from support.fakes import FunctionModel, in_every_role, scripted
from support.learner import sums
from support.systems import basic
from trellisflow import (
    LLMEvaluator,
    LLMExpander,
    MCTSWorkflowGenerator,
    TreeSelector,
    load_workflow,
)

HINT = "Add the numbers."


class Hints(Technique):
    hint: bool = False

    def prompt(self, work, prompt):
        return replace(prompt, notes=(*prompt.notes, HINT)) if self.hint else prompt

    @classmethod
    def edit_kinds(cls):
        async def turn_on(expansion):
            operator = await expansion.culprit(expansion.system.operators_in_use())
            return expansion.propose(Configure(operator=operator.id, changes={"hint": True}))

        return {"hint": EditKind(turn_on, 100)}


@pytest.fixture
def add():
    before = list(TECHNIQUES)
    yield TECHNIQUES.append
    TECHNIQUES[:] = before


def adds_if_hinted(request):
    asked = request.messages[-1].content
    _, _, first, _, second = asked.partition("?")[0].split()
    return {"cypher": f"RETURN {first} + {second}" if asked.endswith(HINT) else "RETURN 7"}


async def search(graph, folder, **more):
    generator = MCTSWorkflowGenerator(
        graph, sums(), TreeSelector(), evaluator=LLMEvaluator(), optimized_path=folder, **more
    )
    return await generator.generate()


async def test_a_new_technique_is_proposed_stored_and_run(add, library, tmp_path):
    add(Hints)
    model = FunctionModel(adds_if_hinted)
    result = await search(
        library, tmp_path, expander=LLMExpander(), max_rounds=2, models=in_every_role(model)
    )
    assert read_run(result.artifacts_path).best.edit.kind == "hint"
    assert (result.metadata["test"]["baseline"], result.metadata["test"]["best"]) == (0, 1)
    stored = yaml.safe_load((result.artifacts_path / "workflow.yml").read_text())
    assert stored["operators"][0]["trellis"] == basic(hint=True).operators[0].settings.non_default()
    assert stored["plugin"]["trellis_format"] == 2
    with load_workflow(result.artifacts_path, library, model=model) as winner:
        assert (await winner.aask("What is 2 plus 3?")).text == "5"


async def test_a_run_that_began_with_linking_resumes_with_it(library, tmp_path):
    given = {"expander": LLMExpander(), "models": in_every_role(FunctionModel(adds_if_hinted))}
    await search(library, tmp_path, max_rounds=1, **given)
    result = await search(library, tmp_path, max_rounds=2, resume=True, **given)
    assert result.metadata["rounds"] == 2
    assert read_system(result.artifacts_path).operators[0].settings.link


def test_a_new_technique_leaves_other_workflows_as_they_were(add):
    before = dump_system(
        basic(votes=3, shots=2, max_tokens=99, link=False, labels=None, talk=False)
    )
    settings = (
        "output: rows\n      retries: 1\n      votes: 3\n      shots: 2\n      max_tokens: 99"
    )
    assert settings in before and "trellis_format: 1" in before
    with_hint = before.replace("votes: 3", "hint: true")
    with pytest.raises(InputError, match=r"operators\[0\].trellis.hint"):
        parse_system(with_hint, "w.yml")
    add(Hints)
    assert dump_system(parse_system(before, "w.yml")) == before
    assert Hints.of(parse_system(with_hint, "w.yml").operators[0]).hint


def test_two_techniques_cannot_share_a_setting(add):
    class Rival(Technique):
        votes: int = 2

    add(Rival)
    with pytest.raises(TypeError, match="'votes'"):
        basic()


async def test_every_hook_changes_what_happens(add, library):
    class Meddling(Technique):
        async def answer(self, work, model, proceed):
            output = await proceed(replace(work, task=work.task.upper()), model)
            return replace(output, text=f"{output.text}!")

        def prompt(self, work, prompt):
            return replace(prompt, schema="Only authors.")

        async def query(self, work, cypher, proceed):
            return await proceed(cypher.replace("'bo'", "'Bo Lindqvist'"))

        def review(self, work, seen, retries):
            return Retry("Not one.") if seen.text == "1" else None

    add(Meddling)
    model = scripted("RETURN 1", "MATCH (a:Author {name: 'bo'}) RETURN a.born")
    answer = await Runtime(basic(), model, Toolbox(library)).ask("born?")
    assert answer.text == "1972!" and "'Bo Lindqvist'" in answer.queries[-1]
    system, task, _, told = (message.content for message in model.requests[-1].messages)
    assert system.startswith("Only authors.") and (task, told) == ("BORN?", "Not one.")


async def test_mending_can_be_off_and_a_search_turns_it_on(library, tmp_path):
    def slips(request):
        right = adds_if_hinted(replace(request, messages=[_hinted(request.messages[1])]))
        return right["cypher"].replace("RETURN", "MATCH (b:Book {year: 1990}] RETURN")

    (template := tmp_path / "off.yml").write_text(dump_system(basic(mend=False)))
    result = await search(
        library,
        tmp_path,
        expander=LLMExpander(["mend"]),
        init_template_path=template,
        models=in_every_role(FunctionModel(slips)),
    )
    assert (result.metadata["test"]["baseline"], result.metadata["test"]["best"]) == (0, 1)
    assert read_system(result.artifacts_path) == basic()


def _hinted(message):
    return replace(message, content=message.content + HINT)
