"""Edits that come from reading failures: short lessons, and the model's own rewrites."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any, Literal

from pydantic import BaseModel, Field

from ....agents.edits import (
    AddExpert,
    AddOperator,
    AgenticConfigSection,
    ChangeExpert,
    ChangeOperator,
    DeleteExpert,
    DeleteOperator,
    Edit,
    PromoteExpert,
    SetLessons,
    apply_edits,
)
from ....agents.expansion import Expansion, tool_calls
from ....agents.system import CYPHER_TOOL, AgentSystem
from ....common.prompts import prompt
from ....dataset.model import Row
from ....glossary.synonyms import named_parts, with_wording
from ....graphdb.diagnosis import diagnose
from ....llm.model import Message
from ....llm.structured import T, ask_for
from ....search.evidence import (
    SHOWN,
    STUDIED,
    Failures,
    Lesson,
    cut,
    describe_tried,
    sample_failures,
)
from ....search.problem import Outcome, Proposal
from .causes import by_cause
from .leaks import refuse_leaks

_MOST_LESSONS = 8


class Suggestion(BaseModel):
    section: Literal["operators", "experts"]
    change: str


class Suggestions(BaseModel):
    reflection: str
    suggestions: list[Suggestion] = Field(min_length=1, max_length=2)


class OperatorEdits(BaseModel):
    edits: list[ChangeOperator | AddOperator | DeleteOperator] = Field(min_length=1, max_length=2)


class ExpertEdits(BaseModel):
    edits: list[AddExpert | ChangeExpert | DeleteExpert | PromoteExpert] = Field(max_length=2)


class Wording(BaseModel):
    of: str
    words: str = Field(min_length=1, max_length=40)


class Wordings(BaseModel):
    wordings: list[Wording] = Field(max_length=6)


async def add_words(expansion: Expansion) -> Proposal[AgentSystem] | None:
    """The optimizer tells the glossary what the failed questions call the graph's parts."""
    failures, glossary = await _failures(expansion), expansion.system.glossary
    if not (failures and glossary):
        return None
    shown, evidence = _evidence(expansion, failures)
    ask, parts = prompt(__file__, "glossary"), {"of": list(named_parts(glossary))}
    reply = await _ask(expansion, Wordings, evidence, ask, lambda _: [], parts)
    added = [x for x in reply.wordings if x.of in parts["of"]]
    for each in added:
        glossary = with_wording(
            glossary, named_parts(glossary)[each.of], each.words.strip().lower()
        )
    description = "; ".join(f"call {x.of} {x.words!r} too" for x in added)
    studied = [row.id for row, _ in shown]
    return Proposal(replace(expansion.system, glossary=glossary), description, studied=studied)


async def lesson(expansion: Expansion) -> Proposal[AgentSystem] | None:
    """Mistakes about the schema that recur need no model. Otherwise the optimizer writes one."""
    failures = await _failures(expansion)
    if not failures:
        return None
    system = expansion.system
    operator = await expansion.culprit(system.operators_in_use())

    def taught(new: list[str]) -> SetLessons:
        lessons = tuple(dict.fromkeys([*operator.lessons, *new]))
        return SetLessons(operator=operator.id, lessons=lessons[-_MOST_LESSONS:])

    if facts := [fact for fact in _recurring(expansion, failures) if fact not in operator.lessons]:
        return expansion.propose(taught(facts[:3]), reflection="These mistakes recur.")
    shown, evidence = _evidence(expansion, failures)
    reply = await _ask(
        expansion,
        Lesson,
        evidence,
        prompt(__file__, "lesson", operator=operator.id),
        lambda reply: [taught([reply.lesson])],
    )
    return expansion.propose(taught([reply.lesson]), studied=tuple(row.id for row, _ in shown))


async def rewrite(expansion: Expansion) -> Proposal[AgentSystem] | None:
    """Suggestions first, then edits of operators, then of experts, each in a call of its own."""
    shown, evidence = _evidence(expansion, await _failures(expansion))
    sections = sorted({"operators", "experts"} & expansion.scope.grain, reverse=True)
    ask = prompt(__file__, "suggest", sections=" or ".join(sections))
    advice = await _ask(expansion, Suggestions, evidence, ask, lambda _: [], {"section": sections})

    edits: list[Edit] = []

    def so_far(reply: OperatorEdits | ExpertEdits) -> list[Edit]:
        return [*edits, *reply.edits]

    stages: dict[AgenticConfigSection, type[OperatorEdits | ExpertEdits]] = {
        AgenticConfigSection.OPERATORS: OperatorEdits,
        AgenticConfigSection.EXPERTS: ExpertEdits,
    }
    for section, reply_type in stages.items():
        changes = [s.change for s in advice.suggestions if s.section == section]
        if not changes or section not in expansion.scope.grain:
            continue
        system = apply_edits(expansion.system, edits)
        done = "".join(f"Already done: {edit.describe()}.\n" for edit in edits)
        names = {
            "operator": [operator.id for operator in system.operators],
            "expert": [expert.name for expert in system.experts],
        }
        ask = prompt(__file__, section.value, changes="\n".join(changes), done=done)
        reply = await _ask(expansion, reply_type, evidence, ask, so_far, names)
        edits += reply.edits
    if not edits:
        return None
    studied = tuple(row.id for row, _ in shown)
    return expansion.propose(*edits, reflection=advice.reflection, studied=studied)


async def _ask(
    expansion: Expansion,
    reply_type: type[T],
    evidence: str,
    question: str,
    edits_in: Callable[[T], list[Edit]],
    choices: Mapping[str, Sequence[str]] | None = None,
) -> T:
    """`choices` narrows fields of the reply to the names that exist."""

    def validate(reply: T) -> None:
        child = apply_edits(expansion.system, edits_in(reply))
        refuse_leaks(expansion.system, child, expansion.scope)

    schema = reply_type.model_json_schema()
    for definition in schema.get("$defs", {}).values():
        fields: dict[str, Any] = definition["properties"]
        definition["required"] = list(fields)
        for name in fields.keys() & (choices or {}).keys():
            fields[name] = {"enum": list((choices or {})[name])}
    return await ask_for(
        expansion.context.models.optimizer,
        reply_type,
        [
            Message("system", prompt(__file__, "optimizer")),
            Message("user", f"{evidence}\n\n{question}"),
        ],
        schema=schema,
        validate=validate,
        attempts=expansion.scope.attempts,
        max_tokens=800,
        temperature=0.7,
        sample=expansion.context.rng.getrandbits(31),
    )


def _recurring(expansion: Expansion, failures: Failures) -> list[str]:
    graph = expansion.scope.toolbox.graph
    counts: Counter[str] = Counter()
    for _, outcome in failures:
        queries = [call["input"] for call in tool_calls(outcome) if call["name"] == CYPHER_TOOL]
        if graph and queries:
            counts.update(diagnose(queries[0], graph.schema()))
    return [fact for fact, count in counts.most_common() if count > 1]


async def _failures(expansion: Expansion) -> Failures:
    return await expansion.failures(STUDIED if expansion.scope.has_capable_optimizer else SHOWN)


def _evidence(expansion: Expansion, failures: Failures) -> tuple[Failures, str]:
    """The failures that the optimizer reads, and all that it reads. A capable one sees a few of
    each cause, with its count."""
    groups: Mapping[str, Failures] = {"": failures}
    if expansion.scope.has_capable_optimizer:
        groups = {f"{len(x)} failed because {why}:\n": x for why, x in by_cause(failures).items()}
    shown = {heading: sample_failures(expansion.context, x) for heading, x in groups.items()}
    texts = (heading + "\n\n".join(starmap(_failure, x)) for heading, x in shown.items())
    return [failure for x in shown.values() for failure in x], prompt(
        __file__,
        "evidence",
        task=expansion.scope.task_desc or "(not stated)",
        schema=expansion.scope.toolbox.schema_for(expansion.system),
        workflow=_outline(expansion.system),
        failures="\n\n".join(texts) or "None so far.",
        tried=describe_tried(expansion.context),
    )


def _outline(system: AgentSystem) -> str:
    lines = []
    for expert in system.experts:
        chains = "; ".join(" -> ".join(chain) for chain in expert.chains)
        lines.append(f"Expert {expert.name} ({cut(expert.desc)}) runs: {chains}")
    for operator in system.operators_in_use():
        actions = ", ".join(operator.actions) or "none"
        lines.append(f"Operator {operator.id} (actions: {actions}): {operator.instruction}")
        lines += [f"  Lesson: {lesson}" for lesson in operator.lessons]
    return "\n".join(lines)


def _failure(row: Row, outcome: Outcome) -> str:
    lines = [f"Task: {row.task}"]
    for call in tool_calls(outcome)[-2:]:
        lines.append(f"Ran: {cut(call['input'], 400)} => {cut(call['output'])}")
    if len(lines) == 1:
        lines.append(f"Answered: {cut(outcome.answer, 400)}")
    lines.append(f"Right: {cut(row.cypher or row.verifier, 400)}")
    lines.append(f"Wrong in {outcome.blame or 'the workflow'}: {cut(outcome.reason)}")
    return "\n".join(lines)
