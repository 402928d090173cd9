"""A flow in a run's report: its picture, and how its nodes differ from the template's."""

import base64
from dataclasses import dataclass

from ...common.documents import parse_yaml
from ...common.errors import InputError
from ...report.workflows import Shown, shown
from ..model.flow import Flow
from ..model.nodes import Llm, Node
from ..platforms import form
from ..views.draw import to_svg
from .prompt_text import instruction


@dataclass(frozen=True)
class NodeView:
    node: Node
    change: str
    """`new`, `edited`, `removed`, or empty."""
    prompt: list[tuple[str, str]]
    """The role and the text of each message."""


@dataclass(frozen=True)
class FlowView:
    """What the report's page reads of the winning flow."""

    flow: Flow

    @property
    def picture(self) -> str:
        """A data URL for an `img`, in which no script could run."""
        svg = to_svg(self.flow).encode(errors="replace")
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    def steps(self, template: "FlowView | None") -> list[NodeView]:
        """The nodes that have a prompt or were changed."""
        first = template or self
        before, after = ({node.id: node for node in one.flow.nodes} for one in (first, self))

        def change(name: str) -> str:
            if name in before and name in after:
                return "edited" * (before[name] != after[name])
            return "new" if name in after else "removed"

        found = (NodeView(node, change(n), _prompt(node)) for n, node in (before | after).items())
        return [step for step in found if step.change or step.prompt]


def show_flow(workflow: str) -> Shown:
    """A flow without its platform's records. Any other workflow is shown as usual."""
    if not workflow.startswith(f"{form.MARK}:"):
        return shown(workflow)
    try:
        data = parse_yaml(workflow, "the journal")
        data.pop("carried", None)
        view = FlowView(form.read_form(data, "the journal"))
    except InputError:
        return Shown(workflow, None)
    return Shown(form.dump_yaml(data), None, view)


def _prompt(node: Node) -> list[tuple[str, str]]:
    if isinstance(node, Llm):
        turns = [(message.role, message.jinja or message.text) for message in node.messages]
        query = (node.memory or {}).get("query_prompt_template")
        return [*turns, ("user", str(query))] if query else turns
    return [("instruction", text)] if (text := instruction(node)) else []
