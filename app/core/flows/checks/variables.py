"""References: that each names a variable which exists, is set by then, and has a fitting type."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from ...common.findings import Finding
from ..model.nodes import (
    Aggregator,
    Answer,
    Chart,
    Code,
    Container,
    DocumentExtractor,
    End,
    Extractor,
    FileMaker,
    Llm,
    Loop,
    Node,
    Plugin,
    Start,
    Template,
    Unknown,
)
from ..model.references import Use, texts, uses
from ..model.scope import Scope
from ..model.values import ANY, FILE_ATTRIBUTES, PLACEHOLDER, SAFE_NAME, Ref, is_array, placeholders
from .codes import error, warning
from .conditions import is_number

NEAR_PLACEHOLDER = re.compile(
    r"""\{\{?\s*(\#?)\s*['"]?([\w-]+)['"]?((?:\.[^\s.#{}]+)*)\s*(\#?)\s*\}\}?"""
)
_DIFY_OWN = ("context", "histories", "query")


def check_variables(node: Node, scope: Scope) -> Iterator[Finding]:
    for use in uses(node):
        if use.field == "memory" and not isinstance(node, Llm):
            continue  # Its template for the query is there, and never filled in.
        if finding := reference_fault(node, use, scope) or _misuse(node, use, scope):
            yield replace(finding, severity="warning") if _is_idle(node, use, scope) else finding
    bound = getattr(node, "outputs" if isinstance(node, End) else "variables", None)
    for name, ref in bound.items() if isinstance(bound, dict) else ():
        if ref == Ref():
            yield warning("missing-setting", node.id, f"{name} is bound to nothing", "bind it")
    if not isinstance(node, Unknown):
        for field, text in texts(node):
            for found in near_placeholders(text, scope):
                # Text may teach a template language, as in {{#if}}, or hold its reader's blanks.
                named = found[2] in scope.nodes or found[2] in scope.globals
                sure = named or (found[1] and (found[3] or found[2] in scope.names))
                message = f"{field} holds {found[0]}, which stays as it is written"
                yield (error if sure else warning)(
                    "bad-placeholder", node.id, message, "write {{#node.variable#}}"
                )
    if isinstance(node, DocumentExtractor):
        yield from _no_document(node, scope)
    if isinstance(node, Chart):
        yield from _chart(node, scope)
    if isinstance(node, Llm):
        yield from _files_in_prompt(node, scope)


def near_placeholders(text: str, scope: Scope) -> Iterator[re.Match[str]]:
    """Misspelled placeholders, such as `{{node.text}}` for `{{#node.text#}}`."""
    for found in NEAR_PLACEHOLDER.finditer(text):
        marked, name, path = found[1], found[2], found[3]
        if PLACEHOLDER.match(text, found.start()) and not re.search(r"""[\s'"]""", found[0]):
            continue
        doubled = found[0].startswith("{{")
        if doubled and marked:
            is_meant = name not in _DIFY_OWN
        elif path:
            is_meant = (doubled or bool(marked)) and name in scope.nodes
        else:
            is_meant = doubled and name in scope.names
        if is_meant:
            yield found


def reference_fault(node: Node, use: Use, scope: Scope) -> Finding | None:
    """Why a reference has no value when the node runs, if it has none."""
    ref, said = use.ref, f"{use.field} uses {use.ref}"
    source = scope.nodes.get(ref.node)
    if source is None and ref.node not in scope.globals:
        if ref.node == "rag" and any(one.type == "knowledge-index" for one in scope.flow.nodes):
            return None  # The inputs of a knowledge pipeline.
        message = f"{said}, and there is no node {ref.node}" if ref.node else f"{said} of no node"
        return error("unknown-node", node.id, message, "refer to a node that runs earlier")
    known = scope.variables(ref.node)
    if ref.variable not in known:
        close = get_close_matches(ref.variable, known, 1) or list(known)[:4]
        fix = (
            f"use {'one of ' * (len(close) > 1)}{', '.join(close)}"
            if close
            else "refer to another node"
        )
        doubt = source.open_ended if source else ref.node == "sys" and ref.variable != "query"
        if not isinstance(source, Unknown):
            report = warning if doubt else error
            if not doubt or not source or scope.precedes(source.id, node.id):
                return report("unknown-variable", node.id, f"{said}, which is not defined", fix)
    if len(ref.path) > 1:
        base = scope.type_of(Ref(ref.node, ref.path[:1]))
        if base not in (ANY, "object") and not (base == "file" and ref.path[1] in FILE_ATTRIBUTES):
            message = f"{said}, and {base} has no field {ref.path[1]!r}"
            return error("unknown-variable", node.id, message, "take it apart in a code node")
    return _order_fault(node, use, source, scope) if source else None


def _order_fault(node: Node, use: Use, source: Node, scope: Scope) -> Finding | None:
    ref, said = use.ref, f"{use.field} uses {use.ref}"
    around = scope.containers(node.id)
    if isinstance(node, Container) and use.field in ("collect", "until"):
        if source.parent == node.id:
            if source.id in scope.reachable or node.id not in scope.reachable:
                return None
            return error("not-upstream", node.id, f"{said}, which never runs", "connect that node")
        around = [node.id, *around]
    if source.id in around:
        if ref.variable in source.gives_inside() or isinstance(source, Unknown):
            return None
        message = f"{said}, which is set only once {source.id} has finished"
        return error("out-of-scope", node.id, message, f"use {' or '.join(source.gives_inside())}")
    if source.parent and source.parent not in around:
        message = f"{said}, which exists only inside {source.parent}"
        return error("out-of-scope", node.id, message, f"use the output of {source.parent}")
    if ref.variable in source.gives_inside() and ref.variable not in source.gives():
        message = f"{said}, which exists only inside {source.id}"
        return error("out-of-scope", node.id, message, f"use the output of {source.id}")
    if not scope.precedes(source.id, node.id):
        if source.id not in scope.reachable:
            return error("not-upstream", node.id, f"{said}, which never runs", "connect that node")
        if scope.exclusive(node.id, source.id):
            message = f"{said}, which is on another branch"
            report = warning if isinstance(node, End | Aggregator) else error
            return report("other-branch", node.id, message, "join the branches with an aggregator")
        if source is node or scope.precedes(node.id, source.id):
            return error("not-upstream", node.id, f"{said}, which comes later", "reorder the two")
        # The source is on a parallel path, so its value is set only if that path is faster.
        beside = (name for name in (node.id, *around) if scope.nodes[name].parent == source.parent)
        level = next(beside, node.id)
        loses = all(scope.precedes(edge.source, source.id) for edge in scope.incoming[level])
        report = error if loses and level == node.id else warning
        message = f"{said}, which {'has not' if report is error else 'may not have'} run yet"
        return report("not-upstream", node.id, message, f"add the edge {source.id} -> {node.id}")
    if source.id not in scope.reachable and not isinstance(node, Aggregator):
        return error("not-upstream", node.id, f"{said}, which never runs", "connect that node")
    if not isinstance(node, Aggregator | Loop) and scope.may_skip(source.id, node.id):
        message = f"{said}, which some runs skip"
        return warning("maybe-unset", node.id, message, "join the branches with an aggregator")
    return None


def _misuse(node: Node, use: Use, scope: Scope) -> Finding | None:
    found = scope.type_of(use.ref)
    if use.wants and not use.wants.accepts(found):
        message = f"{use.field} takes {' or '.join(use.wants.types)}, and {use.ref} is {found}"
        return error("type-mismatch", node.id, message, "convert it first, or use another variable")
    if use.in_text and not all(map(SAFE_NAME.fullmatch, use.ref.path)):
        fix = "use up to 30 ASCII letters, digits and underscores"
        return error("unsafe-name", node.id, f"{use.ref.placeholder} stays as it is written", fix)
    return _file_as_text(node, use) if found in ("file", "array[file]") else None


def _is_idle(node: Node, use: Use, scope: Scope) -> bool:
    """Whether a run goes the same without this variable, as when one is left over from an edit."""
    match node:
        case Llm() if use.field == "context":
            return not any("{{#context#}}" in one.text + (one.jinja or "") for one in node.messages)
        case Template() | Code():
            names = [name for name, ref in node.variables.items() if ref == use.ref]
            text, declared = (node.code, 1) if isinstance(node, Code) else (node.template, 0)
            return all(len(re.findall(rf"\b{re.escape(n)}\b", text)) == declared for n in names)
        case Aggregator() if not node.groups and use.ref.node not in scope.nodes:
            live = {ref.node for ref in node.variables if ref.variable in scope.variables(ref.node)}
            return len(live) >= len({edge.source for edge in scope.incoming[node.id]}) > 0
    return False


def _file_as_text(node: Node, use: Use) -> Finding | None:
    """Only a model's message and an answer can hold a file. Anywhere else its text is empty."""
    is_query = isinstance(node, Extractor) and use.field == "query"
    if isinstance(node, Llm | Answer | Unknown) or not (use.in_text or is_query):
        return None
    sure = not node.vision if isinstance(node, Extractor) and is_query else _is_built_in(node)
    message = f"{use.field} holds the file {use.ref}, which comes out as no text"
    fix = "read it with a document extractor, or use its url"
    return (error if sure else warning)("file-as-text", node.id, message, fix)


def _is_built_in(node: Node) -> bool:
    return isinstance(node, Plugin) and not node.open_ended


def _files_in_prompt(node: Llm, scope: Scope) -> Iterator[Finding]:
    for message in node.messages:
        for ref in placeholders(message.text):
            if "file" in scope.type_of(ref) and message.role == "system":
                problem = f"the system prompt holds the file {ref}"
                yield warning("file-as-text", node.id, problem, "move it to the user's message")


def _no_document(node: DocumentExtractor, scope: Scope) -> Iterator[Finding]:
    source, kinds = scope.nodes.get(node.file.node), set[str]()
    if isinstance(source, FileMaker):
        kinds = {source.file_kind()}
    elif isinstance(source, Start) and node.file.variable in source.inputs:
        kinds = set(source.inputs[node.file.variable].accepts)
    if kinds and kinds <= {"image", "png", "audio", "video"}:
        message = f"{node.file} is {' or '.join(sorted(kinds))}, which has no text to extract"
        yield error("type-mismatch", node.id, message, "show it to a model instead")


def _chart(node: Chart, scope: Scope) -> Iterator[Finding]:
    for ref in placeholders(node.data):
        if is_array(found := scope.type_of(ref)) or found in ("object", "file"):
            message = f"data takes numbers separated by ';', and {ref} is {found}"
            yield error("bad-tool-input", node.id, message, "join it with ';' in a template")
    if not all(map(is_number, node.data.split(";"))) and node.data and "{{" not in node.data:
        message = f"data is {node.data!r:.60}"
        yield error("bad-tool-input", node.id, message, "write numbers separated by ';'")
