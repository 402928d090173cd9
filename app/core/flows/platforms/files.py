"""Flow files in any format, told apart by their content."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...common.documents import parse_json, parse_yaml
from ...common.errors import InputError
from ...common.files import MIB, decode, read_bytes
from ...common.findings import Finding
from ..checks import check
from ..model.changes import FormatFault, Repair
from ..model.flow import Flow
from ..model.nodes import HttpRequest
from ..repairs import repair
from . import chat2workflow, coze, dify, form
from .coze.read import carried_document, read_document

MAX_FLOW_BYTES = 64 * MIB
SUFFIXES = {
    "flow": ".yml",
    "dify": ".yml",
    "coze": ".zip",
    "chat2workflow": ".json",
    "coze-studio": ".json",
}
"""The formats that can be written."""
_OF_COZE = ("coze", "coze-studio")
_READ_SUFFIXES = (".yml", ".yaml", ".json", ".zip")
_BESIDE_FLOWS = (".cases.yml", ".plan.yml")


@dataclass(frozen=True)
class LoadedFlow:
    """A flow, the format that it came in, and the misspellings that were corrected on reading."""

    flow: Flow
    format: str
    format_faults: list[FormatFault] = field(default_factory=list)

    def findings(self, target: str | None = None) -> list[Finding]:
        """What is wrong with the flow where it came from, or once it is written as `target`."""
        found = [format_fault.finding for format_fault in self.format_faults] + check(self.flow)
        found += dify.audit(self.flow) + coze.findings(self.flow)
        if self.format == "chat2workflow":  # Its flows run on a Dify with no added packages.
            found = [replace(f, severity="error") if f.code == "code-import" else f for f in found]
        if self.format in _OF_COZE:
            stays = (target or self.format) in _OF_COZE
            found = coze.in_its_terms(self.flow, found, stays_on_coze=stays)
        # An editor shows titles, and hides ids.
        titles = {node.id: node.title for node in self.flow.nodes if node.title}
        found = [
            replace(one, message=f"{one.message} (in {titles[one.where]!r})")
            if one.where in titles
            else one
            for one in found
        ]
        return sorted(found, key=lambda finding: finding.severity != "error")

    def without_format_faults(self) -> "LoadedFlow":
        return LoadedFlow(self.flow, self.format)

    def repaired(self) -> tuple["LoadedFlow", list[Repair]]:
        flow, completions = dify.mend(self.flow)
        flow, changes = repair(
            flow, miswritten=any(s.severity == "error" for s in self.format_faults)
        )
        flow, renames = dify.mend(flow)  # A repair may have put an unsafe id in a placeholder.
        seen_through = [format_fault.change for format_fault in self.format_faults]
        return LoadedFlow(flow, self.format), seen_through + completions + changes + renames


def is_flow(data: Any) -> bool:
    """Whether parsed YAML or JSON is a flow in any format."""
    tests = (
        form.is_form,
        chat2workflow.is_chat2workflow,
        coze.is_canvas,
        coze.is_document,
        dify.is_dify,
    )
    return any(test(data) for test in tests)


def files_in(paths: list[Path]) -> list[Path]:
    """Each path once, with a folder standing for the files under it that could be flows."""
    files = []
    for path in paths:
        found = sorted(
            one
            for one in (path.rglob("*") if path.is_dir() else ())
            if one.suffix.lower() in _READ_SUFFIXES
            and not one.name.endswith(_BESIDE_FLOWS)
            and not one.is_dir()
            and not any(part.startswith(".") for part in one.relative_to(path).parts)
        )
        if path.is_dir() and not found:
            raise InputError(f"{path}: no file in this folder ends in {', '.join(_READ_SUFFIXES)}")
        files += found or [path]
    return list(dict.fromkeys(files))


def read_flow(path: Path) -> Flow:
    return read_file(path).flow


def read_file(path: Path) -> LoadedFlow:
    reading = parse_flow(read_bytes(path, limit=MAX_FLOW_BYTES), str(path))
    if reading.flow.name or reading.format == "dify":
        return reading
    return LoadedFlow(reading.flow.but(name=path.stem), reading.format, reading.format_faults)


def check_file(path: Path) -> list[Finding]:
    """Everything wrong with a file, even that it is not a flow."""
    try:
        return read_file(path).findings()
    except InputError as error:
        return [unreadable(error, path)]


def unreadable(error: InputError, path: Path) -> Finding:
    cause, _, advice = str(error).removeprefix(str(path)).lstrip(":, ").partition("; ")
    if isinstance(error, dify.NotAFlow):
        return Finding("warning", "not-a-flow", "file", cause, advice)
    return Finding("error", "unreadable", "file", cause, advice or "mend it, or export it again")


def parse_flow(content: bytes | str, source: str) -> LoadedFlow:
    if isinstance(content, bytes) and coze.is_archive(content):
        return LoadedFlow(coze.read_zip(content, source), "coze")
    text = content if isinstance(content, str) else decode(content, source)
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    data: Any = None
    failure = None
    try:
        data = _parse(text, source)
    except InputError as error:
        failure = error
    format_faults: list[FormatFault] = []
    # A model's reply can happen to be valid YAML, so text is searched unless it is a flow itself.
    is_reply = not is_flow(data) and not (failure and _is_platform_yaml(text))
    if is_reply and (found := chat2workflow.find_json(text, source)):
        data, format_faults = found
    if form.is_form(data):
        return LoadedFlow(read_stored(data, source), "flow")
    if chat2workflow.is_chat2workflow(data):
        flow, more = chat2workflow.read_chat2workflow(data, source)
        return LoadedFlow(flow, "chat2workflow", format_faults + more)
    if coze.is_canvas(data):
        kind = "coze-studio" if coze.is_wrapped(data) else "coze"
        return LoadedFlow(coze.read_canvas(data, source), kind)
    if coze.is_document(data):
        return LoadedFlow(coze.read_document(data, source), "coze")
    if dify.is_dify(data):
        return LoadedFlow(dify.read_dify(data, source), "dify")
    raise failure or InputError(
        f"{source}: this is not a flow; give Dify DSL, Chat2Workflow JSON, "
        f"a Coze ZIP or canvas, or YAML with {form.MARK}"
    )


def read_stored(data: dict[str, Any], source: str) -> Flow:
    """A flow in our own form, of any version."""
    flow = form.read_form(data, source)
    return _lifted(flow) if data[form.MARK] == 1 else flow


def _lifted(flow: Flow) -> Flow:
    """With the settings that version 1 of the form only carried."""
    calls = [node for node in flow.nodes if isinstance(node, HttpRequest) and not node.retries]
    with suppress(InputError):  # Damage in what is carried is reported where that is needed.
        if calls and (document := carried_document(flow)):
            retries = {node.id: node.retries for node in read_document(document, "carried").nodes}
            for node in calls:
                flow = (
                    flow.with_node(node.but(retries=retries[node.id]))
                    if retries.get(node.id)
                    else flow
                )
    return dify.lifted(flow)


def _parse(text: str, source: str) -> Any:
    return (parse_json if text.lstrip().startswith("{") else parse_yaml)(text, source)


def _is_platform_yaml(text: str) -> bool:
    return any(line.startswith((f"{form.MARK}:", "app:", "kind:")) for line in text.split("\n"))


def render(flow: Flow, target: str, dify_version: str | None = None) -> tuple[bytes, list[str]]:
    """A file's content in one of `SUFFIXES`, and what that format could not express."""
    if target == "coze":
        return coze.write_zip(flow)
    if target == "coze-studio":
        return coze.write_studio(flow)
    if target == "chat2workflow":
        data, losses = chat2workflow.write_chat2workflow(flow)
        return (json.dumps(data, ensure_ascii=False, indent=2, default=str) + "\n").encode(), losses
    if target == "dify":
        losses = dify.losses(flow, dify_version) + coze.approximations(flow)
        return form.dump_yaml(dify.write_dify(flow, dify_version)).encode(), losses
    data = form.write_form(flow)
    if _lifted(flow) != flow:  # As version 1, it would get back the retries that were taken out.
        data[form.MARK] = form.VERSION
    return form.dump_yaml(data).encode(), []
