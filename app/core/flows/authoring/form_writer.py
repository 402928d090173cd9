"""A capable model writes the flow in our YAML form, and patches it until the checker is content."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...common.documents import parse_yaml
from ...common.errors import InputError
from ...common.prompts import prompt
from ...llm.model import Message, Request
from ...llm.structured import Unusable, visible
from ..model import nodes
from ..model.flow import Flow
from ..model.secrets import hide_secrets
from ..platforms.form import dump_node, dump_yaml
from ..retrieval.retriever import Retriever
from . import static
from .asking import Asker
from .draft import Draft
from .filling import Filled
from .outline import short_line
from .patches import patched, shown
from .reference import form_reference
from .requirements import numbered
from .results import Requirement, Review

_REPLIES = 3
_ROOM = 4000
_NEAREST = 6
_LONGEST_TEMPLATE = 8000
_PROBLEMS_TOLD = 12
# Prompts and code inside the flow may hold fences of their own, which are indented.
_BLOCK = re.compile(r"^(`{3,})[\w-]*[ \t]*\r?\n(.*?)^\1", re.DOTALL | re.MULTILINE)


@dataclass
class FormWriter:
    retriever: Retriever
    asked: str
    """The request, or the change."""
    requirements: Sequence[Requirement]
    flow: Flow
    """What is patched first. It is empty for a new flow."""
    background: str = ""
    kept: Sequence[nodes.Node] = ()
    """Steps of the user's plan or sketch, which no patch may remove or give another type."""
    notes: tuple[str, ...] = ()

    async def write(
        self, asker: Asker, last: Review | None, progress: Callable[[str], None]
    ) -> Filled | None:
        """None if the writer knows no way to mend the last attempt."""
        first = flow = last.flow if last else self.flow
        known = {*_errors(self.flow)} if self.flow.nodes else set()
        messages = [self._system(), Message("user", self._question(flow, last))]
        room, problem, refusal = _ROOM, "", ""
        for _ in range(_REPLIES):
            progress("patching the flow" if flow.nodes else "writing the flow")
            request = Request(tuple(messages), None, room, asker.temperature, asker.attempt)
            reply = await asker.model.complete(request)
            if reply.truncated:
                room, problem = room * 2, "it was cut off at the length limit"
                continue
            try:
                patch, refusal = _patch_in(reply.text)
                if refusal:
                    self.notes = (*self.notes, f"the writer left something undone: {refusal}")
                if refusal and not patch:
                    break
                flow = self._patched(flow, patch)
            except ValueError as error:
                problem = hide_secrets(str(error))
                told = prompt(__file__, "form_refused", problem=problem)
            else:
                if not (errors := [one for one in _errors(flow) if one not in known]):
                    break
                told = prompt(__file__, "form_errors", errors=_bullets(errors))
            messages += [Message("assistant", visible(reply.text) or "-"), Message("user", told)]
        if flow == first and not last:
            if refusal:
                raise InputError(f"nothing was written: {refusal}")
            raise Unusable(f"{asker.model.name} wrote no usable flow: {problem}")
        if flow == first:
            return None
        return Filled(Draft(flow, notes=(*dict.fromkeys(self.notes), *self._unset(flow))), {})

    def _patched(self, flow: Flow, patch: Any) -> Flow:
        new = patched(flow, patch, self.asked)
        if new == flow or not new.nodes:
            raise ValueError("it changes nothing" if flow.nodes else "it has no nodes")
        types = {node.id: node.type for node in new.nodes}
        if lost := [node.id for node in self.kept if types.get(node.id) != node.type]:
            raise ValueError(f"the user chose the step {lost[0]}, so it must stay")
        return new

    def _unset(self, flow: Flow) -> list[str]:
        return [
            f"the secret {name} has no value yet: set it after the import"
            for name, one in flow.environment.items()
            if one.type == "secret" and not one.value and name not in self.flow.environment
        ]

    def _system(self) -> Message:
        return Message("system", prompt(__file__, "form", reference=form_reference()))

    def _question(self, flow: Flow, last: Review | None) -> str:
        listed = numbered([one.says for one in self.requirements])
        parts = {
            "The user's tools, tables and flows": self._catalog(with_flow=not flow.nodes),
            "What the workflow was made for": self.background,
            "The workflow now": f"```yaml\n{shown(flow)}```" if flow.nodes else "",
            "The request": self.asked,
            "Its requirements": listed,
            "The workflow was tested. Patch it to mend these": _problems(last) if last else "",
        }
        return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)

    def _catalog(self, *, with_flow: bool) -> str:
        def nearest(kind: Any) -> list[Any]:
            return self.retriever.find(kind, self.asked, _NEAREST)

        lines = []
        for tool in nearest("tool"):
            node = {**dump_node(tool.data["node"]), "arguments": tool.data["parameters"]}
            lines += [f"# {short_line(tool.text)}", dump_yaml([node]).rstrip()]
        for table in (one for one in nearest("table") if "id" in one.data):
            lines.append(f"Knowledge base {table.data['id']}: {short_line(table.text)}")
        lines += [f"Field {short_line(one.text)}" for one in nearest("field")]
        flows = (shown(one.data["flow"]) for one in nearest("template") if "flow" in one.data)
        like = [text for text in flows if with_flow and len(text) <= _LONGEST_TEMPLATE][:1]
        return "\n".join([*lines, *(f"A similar flow:\n```yaml\n{text}```" for text in like)])


def _patch_in(reply: str) -> tuple[Any, str]:
    """The patch, and what the writer says that it cannot do."""
    block = _BLOCK.search(text := visible(reply))
    try:
        patch = parse_yaml(block[2] if block else text, "the reply")
    except InputError as error:
        raise ValueError(str(error)) from None
    if not isinstance(patch, dict):
        return patch, ""
    refusal = short_line(str(patch.get("cannot") or ""), 300)
    return {key: patch[key] for key in patch if key != "cannot"}, refusal


def _errors(flow: Flow) -> list[str]:
    faults = static.faults_of(flow, static.findings_of(flow), ())
    return [f"{fault.node or 'the whole'}: {fault.problem}" for fault in faults]


def _problems(review: Review) -> str:
    faults = (replace(fault, problem=fault.problem[:600]) for fault in review.faults)
    return _bullets(
        [
            *(f"{fault.node or 'the whole'}: {fault.problem}" for fault in faults),
            *(f"not met: {one.requirement.says} ({one.detail})" for one in review.unmet),
            *(f"a warning at {one.where}: {one.message}" for one in review.warnings),
        ]
    )


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {hide_secrets(line)}" for line in lines[:_PROBLEMS_TOLD])
