"""Reading and extending a model node's prompt."""

import re

from ..model.flow import Flow
from ..model.nodes import Agent, Classifier, Extractor, Llm, Node, Prompted
from ..model.parts import Turn
from ..model.references import texts
from ..model.values import placeholders
from ..runtime.agent import uses_tools
from .rows import QUERY

_INSTRUCTION = "instruction"
_QUERY_TEMPLATE = "query_prompt_template"
# Dify, Coze and Jinja share no way to escape these. Dify also expands a whole message that merely
# spells a variable, such as `env.KEY`.
_ACTIVE = re.compile(
    r"\{[{%#]|\[secret|#(?:sys\.query|histories|context)#"
    r"|\A\s*(?:sys|env|conversation|\d+)\.[A-Za-z_][\w.]*\s*\Z"
)


def asks_model(node: Node) -> bool:
    """Whether a run here has the node ask the model."""
    return isinstance(node, Prompted) or uses_tools(node)


def is_literal(text: str, flow: Flow) -> bool:
    """Whether every platform would leave this text as it is, in any prompt."""
    head, dot, rest = text.strip().partition(".")
    spells_a_variable = dot and rest and any(node.id == head for node in flow.nodes)
    return not (_ACTIVE.search(text) or (spells_a_variable and re.fullmatch(r"[\w.]+", rest)))


def all_prompts(flow: Flow) -> str:
    """Every prompt."""
    return "\n".join(prompt_of(node) for node in flow.nodes if asks_model(node))


def prompt_of(node: Node) -> str:
    if isinstance(node, Agent):  # Its other arguments are its model, tools and servers.
        return "\n".join(str(node.arguments.get(name) or "") for name in (_INSTRUCTION, "query"))
    jinja = [m.jinja for m in node.messages if m.jinja] if isinstance(node, Llm) else []
    return "\n".join([*(text for _, text in texts(node)), *jinja])


def instruction(node: Node) -> str | None:
    """The text that tells the node its job. None if that is a Jinja template."""
    if isinstance(node, Classifier | Extractor):
        return node.instruction
    if isinstance(node, Agent) and _INSTRUCTION not in node.variables:
        return str(node.arguments.get(_INSTRUCTION) or "")
    if isinstance(node, Llm) and node.messages and node.messages[0].jinja is None:
        return node.messages[0].text
    return None


def with_instruction(node: Node, text: str) -> Node:
    if isinstance(node, Llm):
        return _with_message(node, 0, text=text)
    if isinstance(node, Agent):
        return node.but(arguments={**node.arguments, _INSTRUCTION: text})
    return node.but(instruction=text)


def with_guidance(node: Node, text: str, *, examples: bool = False) -> Node:
    """The node with a paragraph more in its system prompt, or wherever it keeps its rules."""
    if not isinstance(node, Llm):
        if (rules := instruction(node)) is None:
            raise ValueError(f"{node.id} has no prompt")
        return with_instruction(node, _joined(rules, text))
    first = node.messages[0] if node.messages else None
    if first is None or first.role not in ("system", "completion"):
        return node.but(messages=(Turn(role="system", text=text), *node.messages))
    field, own = ("text", first.text) if first.jinja is None else ("jinja", first.jinja)
    # If the prompt ends with the input, add the text before it, so that the input stays last.
    leads = first.role == "completion" or (examples and (first.jinja or placeholders(own)))
    return _with_message(node, 0, **{field: _joined(text, own) if leads else _joined(own, text)})


def last_turn(node: Llm) -> str | None:
    """The user's turn that the model replies to. None if there is no plain one."""
    if node.memory:
        return str(node.memory.get(_QUERY_TEMPLATE) or QUERY.placeholder)
    last = node.messages[-1] if node.messages else None
    return last.text if last and last.role == "user" and last.jinja is None else None


def with_turns(node: Llm, turns: list[Turn]) -> Llm:
    """The node with these turns before its last."""
    place = len(node.messages) - (not node.memory)
    return node.but(messages=(*node.messages[:place], *turns, *node.messages[place:]))


def with_request(node: Llm, text: str) -> Llm:
    """The node with `text`, which may hold placeholders, as the last thing that it is told."""
    turn = last_turn(node)
    if turn is None:
        if any(message.role in ("assistant", "completion") for message in node.messages[-1:]):
            raise ValueError(f"the prompt of {node.id} begins the reply, so nothing can follow it")
        return node.but(messages=(*node.messages, Turn(role="user", text=text)))
    if node.memory:
        return node.but(memory={**node.memory, _QUERY_TEMPLATE: _joined(turn, text)})
    return _with_message(node, len(node.messages) - 1, text=_joined(turn, text))


def _with_message(node: Llm, place: int, **changes: str) -> Llm:
    messages = list(node.messages)
    messages[place] = messages[place].model_copy(update=changes)
    return node.but(messages=tuple(messages))


def _joined(first: str, second: str) -> str:
    return f"{first.rstrip()}\n\n{second}" if first.strip() else second
