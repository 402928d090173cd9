"""Edits that the optimizer writes from failures: a short lesson, or a new prompt."""

import re
from collections.abc import Callable

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ...dataset.model import Row
from ...llm.model import Message
from ...llm.structured import T, ask_for
from ...llm.tokens import estimate
from ...search.evidence import (
    SHOWN,
    Failures,
    Lesson,
    cut,
    describe_tried,
    failures,
    refuse_quotes,
    sample_failures,
)
from ...search.problem import Outcome
from ..model.nodes import Classifier, Node
from . import answers, prompt_text
from .edits import AddRule, FlowEdit, SetInstruction
from .expansion import FlowExpansion, Proposed
from .masking import MARKER

_LONGEST_REWRITTEN = 6000
_KEPT = re.compile(
    r"\{\{.*?\}\}|\{[{%#]|#(?:sys\.query|histories|context)#"
    rf"|{MARKER.pattern}|\w+://[^\s\"'<>)]*[\w/]"
)
"""Placeholders, secrets and URLs. A rewrite must keep each of these, and may add none."""


class Rewrite(BaseModel):
    reflection: str = Field(max_length=400)
    prompt: str = Field(min_length=1)


async def lesson(expansion: FlowExpansion) -> Proposed:
    node, shown = await _failing_node(expansion, expansion.model_nodes)
    if node is None:
        return None

    def edit(reply: Lesson) -> FlowEdit:
        return AddRule(node, _checked("", reply.lesson))

    reply = await _ask(expansion, node, shown, Lesson, prompt(__file__, "lesson"), edit)
    return expansion.first([edit(reply)], studied=tuple(row.id for row, _ in shown))


async def rewrite(expansion: FlowExpansion) -> Proposed:
    own = {node.id: prompt_text.instruction(node) for node in expansion.model_nodes}
    short = {k: text for k, text in own.items() if text and len(text) <= _LONGEST_REWRITTEN}
    node, shown = await _failing_node(
        expansion, [n for n in expansion.model_nodes if n.id in short]
    )
    if node is None:
        return None
    old = short[node.id]

    def edit(reply: Rewrite) -> FlowEdit:
        text = _checked(old, reply.prompt)
        if not all(prompt_text.is_literal(part, expansion.flow) for part in _KEPT.split(text)):
            raise ValueError("write an instruction, in plain text")
        return SetInstruction(node, text)

    kept = ", ".join(dict.fromkeys(_KEPT.findall(old)))
    question = prompt(__file__, "rewrite", kept=f" Keep these as they are: {kept}" * bool(kept))
    reply = await _ask(expansion, node, shown, Rewrite, question, edit, estimate(old))
    return expansion.first([edit(reply)], reply.reflection, tuple(row.id for row, _ in shown))


async def _failing_node(
    expansion: FlowExpansion, among: list[Node]
) -> tuple[Node | None, Failures]:
    """A node, and some failed rows that passed through it."""
    failed = await failures(expansion.context, SHOWN)
    nodes = await expansion.suspects(among)
    # Blame falls on the last model step, and the fault may lie further up.
    if any(
        one.same_parent and one.kind in ("lesson", "rewrite") for one in expansion.context.tried
    ):
        expansion.context.rng.shuffle(nodes)
    for node in nodes:
        if own := [
            (row, outcome) for row, outcome in failed if _reply_of(node, outcome) is not None
        ]:
            return node, sample_failures(expansion.context, own)
    return None, ()


def _checked(old: str, new: str) -> str:
    had, has = (dict.fromkeys(_KEPT.findall(text)) for text in (old, new))
    if lost := [one for one in had if one not in has]:
        raise ValueError(f"the prompt must still have {', '.join(lost)}")
    if made := [one for one in has if one not in had]:
        raise ValueError(f"leave out {', '.join(made)}")
    return new.strip()


async def _ask(
    expansion: FlowExpansion,
    node: Node,
    shown: Failures,
    reply_type: type[T],
    question: str,
    edit: Callable[[T], FlowEdit],
    length: int = 0,
) -> T:
    context, task = expansion.context, expansion.setup.task
    # A class is no row's own answer, so a rule may name it.
    classes = answers.labels([row.verifier for row in context.rows])
    known = "\n".join([prompt_text.all_prompts(expansion.flow), task, *classes])

    def validate(reply: T) -> None:
        refuse_quotes(known, prompt_text.all_prompts(expansion.child(edit(reply))), context.rows)

    choices = (
        f"\nIts classes: {' | '.join(node.classes.values())}"
        if isinstance(node, Classifier)
        else ""
    )
    evidence = prompt(
        __file__,
        "evidence",
        task=cut(task, 400) or "(not stated)",
        step=f"{cut(node.title or node.id, 40)} ({node.type}){choices}",
        text=(prompt_text.instruction(node) or prompt_text.prompt_of(node))[:_LONGEST_REWRITTEN],
        failures="\n\n".join(_failure(node, *failure) for failure in shown),
        tried=describe_tried(context),
    )
    return await ask_for(
        context.models.optimizer,
        reply_type,
        [
            Message("system", prompt(__file__, "optimizer")),
            Message("user", f"{evidence}\n\n{question}"),
        ],
        validate=validate,
        max_tokens=500 + 2 * length,
        temperature=0.7,
        sample=context.rng.getrandbits(31),
    )


def _reply_of(node: Node, outcome: Outcome) -> str | None:
    return next((s["output"] for s in outcome.trace["steps"][::-1] if s["node"] == node.id), None)


def _failure(node: Node, row: Row, outcome: Outcome) -> str:
    lines = [f"Input: {cut(row.task, 400)}"]
    if (reply := (_reply_of(node, outcome) or "").strip()) != outcome.answer:
        lines.append(f"The step gave: {cut(reply, 400)}")
    lines.append(f"The flow answered: {cut(outcome.answer, 400) or '(nothing)'}")
    return "\n".join([*lines, f"Right: {cut(row.verifier, 400)}", f"Why: {cut(outcome.reason)}"])
