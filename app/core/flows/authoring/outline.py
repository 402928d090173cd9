"""A flow's outline for a model: short names in place of ids, and nested steps in running order."""

from collections.abc import Iterator, Mapping

from ..model import nodes
from ..model.nodes import Node
from ..model.references import fresh_name
from ..model.scope import Scope
from ..model.secrets import hide_secrets
from .draft import Brief
from .names import slug

_LONGEST = 110


def step_names(scope: Scope) -> dict[str, str]:
    """A readable name for each node id, since an export's ids are numbers."""
    taken = {name for name in scope.nodes if name == slug(name, "")}
    return {
        node.id: node.id
        if node.id == slug(node.id, "")
        else fresh_name(slug(node.title, node.type), taken)
        for node in scope.nodes.values()
    }


def purpose(node: Node) -> str:
    """What a node is for, in one line."""
    said = [node.title] if node.title and slug(node.title, "") != node.id else []
    if node.description:
        said = [node.description]
    elif isinstance(node, nodes.Llm) and node.messages:
        said.append(node.messages[0].text)
    return short_line(": ".join(said))


def short_line(text: str, longest: int = _LONGEST) -> str:
    line = " ".join(hide_secrets(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def outline_of(scope: Scope, briefs: Mapping[str, Brief] | None = None) -> str:
    """One line a step, indented under its branch or iteration."""
    names = step_names(scope)

    def lines(members: list[str], indent: str) -> Iterator[str]:
        for node, branches in arrange(scope, members):
            if isinstance(node, nodes.Marker):
                continue
            yield f"{indent}- {names[node.id]} ({node.type}){_detail(node)}"
            yield from lines(body(scope, node.id), f"{indent}  ")
            for port, inside in branches.items():
                yield f"{indent}  when {when(node, port, (briefs or {}).get(node.id))}:"
                yield from lines(inside, f"{indent}    ")

    return "\n".join(lines(body(scope, ""), ""))


def _detail(node: Node) -> str:
    if isinstance(node, nodes.Start):
        return f": takes {', '.join(node.inputs) or 'nothing'}"
    if isinstance(node, nodes.End) and node.outputs:
        return f": gives {', '.join(node.outputs)}"
    return f": {line}" if (line := purpose(node)) else ""


def when(node: Node, port: str, brief: Brief | None = None) -> str:
    if brief and port in brief.branches:
        return short_line(brief.branches[port])
    if isinstance(node, nodes.Classifier) and port in node.classes:
        return short_line(node.classes[port])
    for case in node.cases if isinstance(node, nodes.IfElse) else ():
        if case.port == port:
            tests = (f"{c.variable.variable} {c.operator} {c.value or ''}" for c in case.conditions)
            return short_line(f" {case.join} ".join(tests))
    return {nodes.FAIL_PORT: "it fails", nodes.MAIN_PORT: "it works"}.get(port, "no other holds")


def body(scope: Scope, parent: str) -> list[str]:
    """The nodes directly inside a container, or at the top, in running order."""
    return [name for name in scope.order if scope.nodes[name].parent == parent]


def downstream(scope: Scope, node_id: str, port: str) -> set[str]:
    """The nodes that a port leads to, however far, at its own level."""
    pending = [edge.target for edge in scope.outgoing[node_id] if edge.port == port]
    seen = set(pending)
    while pending:
        new = {edge.target for edge in scope.outgoing[pending.pop()]} - seen
        seen |= new
        pending += new
    return seen


def arrange(scope: Scope, members: list[str]) -> Iterator[tuple[Node, dict[str, list[str]]]]:
    """Each node that is outside any branch, with the nodes that only one of its ports reaches."""
    placed: set[str] = set()
    for name in members:
        if name in placed:
            continue
        node = scope.nodes[name]
        ports = node.ports() if len(node.ports()) > 1 else ()
        reach = {port: downstream(scope, name, port) - {name} for port in ports}
        branches = {
            port: [
                one
                for one in members
                if one not in placed and [p for p in ports if one in reach[p]] == [port]
            ]
            for port in ports
        }
        placed.update([name], *branches.values())
        yield node, branches
