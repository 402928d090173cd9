"""Findings on a Coze file: what only Coze refuses, and the rest in terms of Coze's own nodes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....common.findings import Finding
from ...checks.codes import error, warning
from ...model.flow import Flow
from .code import added_lines
from .read import carried_document, read_document, read_with_notes
from .values import (
    BRANCH_ON_ERROR,
    DEFAULT_PORT,
    ERROR_PORT,
    Data,
    all_records,
    case_port,
    on_error,
)

_MAY_END = ("end", "break", "continue", "comment")
_ONLY_ON_DIFY = ("unsafe-name", "bad-condition", "type-mismatch", "code-import")
_OF_AN_INPUT = (
    *("unknown-node", "unknown-variable", "not-upstream", "out-of-scope", "other-branch"),
    "missing-setting",
)


def original(flow: Flow) -> Data | None:
    """The document that this flow was read from, unless the flow has changed since."""
    document = carried_document(flow)
    if document is None:
        return None
    read = read_document(document, "carried")
    return document if read == flow.but(name=read.name, carried=read.carried) else None


def findings(flow: Flow) -> list[Finding]:
    document = original(flow)
    if document is None:
        return []
    levels = [document, *all_records(document["nodes"])]
    return [finding for level in levels for finding in _unconnected(level)]


def in_its_terms(flow: Flow, found: list[Finding], *, stays_on_coze: bool) -> list[Finding]:
    """The steps that reading added are not in the user's file. A fault in what one reads belongs
    to the node that it serves, and nothing else about it is the user's to mend."""
    document = carried_document(flow)
    if document is None:
        return found
    reading = read_with_notes(document, "carried")[1]
    shifts = {node.id: added_lines(getattr(node, "code", "")) for node in flow.nodes}

    def owner(word: re.Match[str]) -> str:
        return reading.owners.get(word[0], word[0])

    def restated(one: Finding) -> Finding:
        if one.code == "unknown-type" and one.where in reading.misshapen:
            message = f"{reading.misshapen[one.where]}, so it is kept whole and not checked"
            return warning("malformed-node", one.where, message, "open it in Coze")
        message, fix = (re.sub(r"\w+", owner, text) for text in (one.message, one.fix))
        if line := re.match(r"line (\d+)", message):
            message = f"line {int(line[1]) - shifts.get(one.where, 0)}{message[line.end() :]}"
        if stays_on_coze and one.code in _ONLY_ON_DIFY:
            one, message = replace(one, severity="warning"), f"on Dify, {message}"
        where = reading.owners.get(one.where, one.where)
        return replace(one, where=where, message=message, fix=fix)

    kept = (one for one in found if one.where not in reading.owners or one.code in _OF_AN_INPUT)
    return list(dict.fromkeys(map(restated, kept)))


def _unconnected(level: Data) -> Iterator[Finding]:
    edges = level.get("edges") or ()
    joined = {(str(e.get("source_node")), str(e.get("source_port")).lower()) for e in edges}
    sources = {source for source, _ in joined}
    for record in level.get("nodes") or ():
        key, fix = str(record["id"]), "connect it to the next node, or to the end"
        if ports := _ports(record):
            for port in ports:
                if (key, port) not in joined:
                    message = f"its port {port} leads nowhere, which Coze refuses"
                    yield error("coze-unconnected", key, message, fix)
        elif key not in sources and record["type"] not in _MAY_END:
            yield error("coze-unconnected", key, "it leads nowhere, which Coze refuses", fix)


def _ports(record: Data) -> list[str]:
    given = record.get("parameters") or {}

    def places(name: str) -> range:
        return range(len(given[name]) if isinstance(given.get(name), list) else 0)

    if record["type"] == "condition":
        return [*map(case_port, places("branches")), "false"]
    ports = [f"branch_{index}" for index in places("intents")]
    if on_error(given) == BRANCH_ON_ERROR:
        ports.append(ERROR_PORT)
    return [*ports, DEFAULT_PORT] if ports else []
