"""The variables that a node may use, under the short names that a model sees."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...model import nodes
from ...model.references import fresh_name, uses
from ...model.scope import Scope
from ...model.values import SAFE_NAME, Ref, is_array
from ..draft import NEXT
from ..draft_editor import kind_of
from ..names import slug
from ..outline import downstream, purpose, short_line, step_names

GIVEN = {True: "exists", False: "not empty"}
"""The operator that tests whether an input was given, by whether it is a single file."""
_WORDS = {"string": "text", "array[string]": "list of texts", "array[number]": "list of numbers"}


@dataclass(frozen=True)
class ScopeVariable:
    name: str
    ref: Ref
    type: str
    about: str
    always_set: bool
    """False if a run can reach the node by a branch that never sets it."""
    file: str = ""
    """For a file or a list of files, what kind: `document`, `image`, `audio`, or a format."""

    @property
    def is_text(self) -> bool:
        return self.type == "string"

    @property
    def is_data(self) -> bool:
        return "file" not in self.type

    @property
    def fits_prompt(self) -> bool:
        """Whether a model can be shown it."""
        return self.is_data or self.file == "image"

    @property
    def is_list(self) -> bool:
        return is_array(self.type)

    @property
    def jinja(self) -> str:
        """What shows it in a template. A list's items are paragraphs, and pictures are links."""
        if self.file:
            return "{% for one in " + self.name + " %}![]({{ one.url }})\n{% endfor %}"
        return "{{ " + self.name + (' | join("\\n\\n")' if self.is_list else "") + " }}"

    def __str__(self) -> str:
        kind = _WORDS.get(self.type, self.type)
        if self.file:
            kind = f"list of {self.file} files" if self.is_list else f"{self.file} file"
        return f"- {self.name} ({kind})" + (f": {self.about}" if self.about else "")


def in_scope(scope: Scope, node_id: str) -> list[ScopeVariable]:
    """Every variable that has been set by the time this node runs, the oldest first."""
    around = scope.containers(node_id)
    refs = [Ref("sys", ("query",))] if scope.flow.mode == "chat" else []
    for level in ("", *reversed(around)):
        if level:
            lent = scope.nodes[level].gives_inside()
            refs += (Ref(level, (name,)) for name in lent if name != "index")
        for source in scope.order:
            node = scope.nodes[source]
            if (
                node.parent == level
                and source in scope.reachable
                and scope.precedes(source, node_id)
            ):
                refs += (Ref(source, (name,)) for name in node.results())
    names, taken, absent = step_names(scope), set[str](), _for_other_branches(scope, node_id)
    return [
        ScopeVariable(
            fresh_name(_name(scope, ref, names), taken),
            ref,
            scope.type_of(ref),
            _about(scope, ref),
            ref.node == "sys" or (is_sure(scope, ref.node, node_id) and ref not in absent),
            file_kind(scope, ref),
        )
        for ref in refs
        if SAFE_NAME.fullmatch(ref.variable) and ref.variable != NEXT
    ]


def inputs_sought(scope: Scope, node: nodes.Node) -> dict[str, set[Ref]]:
    """By port, the inputs that select it, if that is all that an if-else does. Otherwise none."""
    cases = node.cases if isinstance(node, nodes.IfElse) else ()
    for one in (one for case in cases for one in case.conditions):
        is_input = isinstance(scope.nodes.get(one.variable.node), nodes.Start)
        if not (is_input and one.operator in GIVEN.values()):
            return {}
    return {case.port: {one.variable for one in case.conditions} for case in cases}


def _for_other_branches(scope: Scope, node_id: str) -> set[Ref]:
    """The optional inputs that only other branches than this node's test or read."""
    starts = (one for one in scope.nodes.values() if isinstance(one, nodes.Start))
    optional = {Ref(s.id, (n,)) for s in starts for n, one in s.inputs.items() if not one.required}
    top, own, others = (node_id, *scope.containers(node_id))[-1], set[Ref](), set[Ref]()
    for fork in scope.forks(top) if optional else ():
        if sought := inputs_sought(scope, scope.nodes[fork]):
            ways = {port: downstream(scope, fork, port) for port in scope.nodes[fork].ports()}
            for port, way in ways.items():
                refs = {use.ref for name in way for use in uses(scope.nodes[name])}
                (own if top in way else others).update(refs, sought.get(port, ()))
    return (optional & others) - own


def is_sure(scope: Scope, source: str, user: str) -> bool:
    """Whether every run that reaches `user` has the results of `source`. A failed step has none."""
    onward = (edge.target for edge in scope.outgoing[source] if edge.port == nodes.FAIL_PORT)
    here = (user, *scope.containers(user))
    may_fail = any(name in here or scope.precedes(name, user) for name in onward)
    return not may_fail and not scope.may_skip(source, user)


def _name(scope: Scope, ref: Ref, names: dict[str, str]) -> str:
    node = scope.nodes.get(ref.node)
    if isinstance(node, nodes.Iteration) and ref.variable == "item":
        return "item"
    if node is None or isinstance(node, nodes.Start | nodes.Extractor | nodes.Loop):
        return slug(ref.variable, "value")
    is_main = ref.variable == node.results()[0]
    return names[node.id] if is_main else slug(f"{names[node.id][:10]}_{ref.variable}", "value")


def _about(scope: Scope, ref: Ref) -> str:
    match node := scope.nodes.get(ref.node):
        case None:
            return "the user's message"
        case nodes.Start():
            return "an input"
        case nodes.Iteration() if ref.variable == "item":
            return f"the one item of {node.items.variable} that is being worked on"
        case nodes.Extractor():
            return short_line(node.parameters[ref.variable].description)
        case nodes.Classifier():
            return "the name of the branch that was chosen"
        case nodes.DocumentExtractor():
            return f"the content of {node.file.variable}"
    return f"the result of: {line}" if (line := purpose(node)) else ""


def file_kind(scope: Scope, ref: Ref) -> str:
    if "file" not in scope.type_of(ref):
        return ""
    match node := scope.nodes.get(ref.node):
        case nodes.Start():
            return kind_of(node.inputs[ref.variable]).rstrip("s")
        case nodes.Iteration():
            return file_kind(scope, node.items if ref.variable == "item" else node.collect)
        case nodes.ListOperator():
            return file_kind(scope, node.items)
        case nodes.Aggregator() if node.variables:
            return file_kind(scope, node.variables[0])
        case nodes.FileMaker():
            return node.file_kind()
    return "document"


def output_kind(scope: Scope, ref: Ref) -> str:
    """The nearest of a plan's kinds to what an output holds."""
    found = scope.type_of(ref)
    data = "list" if is_array(found) else "number" if found == "number" else "text"
    return file_kind(scope, ref) or data


def used(scope: Scope) -> set[Ref]:
    """Every variable that some node reads. To test whether it was given is not to read it."""
    readers = (node for node in scope.nodes.values() if not inputs_sought(scope, node))
    found: Iterable[Ref] = (use.ref for node in readers for use in uses(node))
    return {Ref(ref.node, ref.path[:1]) for ref in found}


def is_result(scope: Scope, variable: ScopeVariable) -> bool:
    """Whether a step computed it: it is neither an input nor a classifier's class."""
    node = scope.nodes.get(variable.ref.node)
    return node is not None and not isinstance(node, nodes.Start | nodes.Classifier)
