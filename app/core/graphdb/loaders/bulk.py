"""CSV files whose headers describe the graph: neo4j-admin's import format, and Gremlin's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...common.tables import Table, read_table
from .builder import Builder, Loaded
from .sheets import Sheet
from .values import BadValue, Parser, declared, inferred_id

_GREMLIN = {"~id": "id", "~label": "label", "~from": "start_id", "~to": "end_id"}
_ROLE = re.compile(r"(.*?):\s*(id|start_id|end_id|label|type|ignore)\s*(?:\((.*)\))?", re.I | re.S)
_TYPED = re.compile(r"(.*)(?<!\\):\s*(\w+)\s*(?:\((?:single|set)\))?(\[\])?", re.I | re.S)
_OPTIONS = re.compile(r"\s*\{(.*)\}$", re.S)
_HEADER_FILE = re.compile(r"(.+?)[-_. ]?headers?", re.I)


@dataclass
class _Layout:
    """What a header says."""

    roles: dict[str, int] = field(default_factory=dict)
    spaces: dict[str, str] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    label_columns: list[int] = field(default_factory=list)
    columns: dict[int, tuple[str, Parser]] = field(default_factory=dict)


def is_bulk_header(cells: list[str]) -> bool:
    return any(
        cell.lower() in _GREMLIN or _ROLE.fullmatch(_OPTIONS.sub("", cell)) for cell in cells
    )


def read_bulk(paths: Sequence[Path]) -> Loaded:
    builder = Builder()
    relationships = []
    for name, table in _tables(paths):
        layout = _layout(table)
        if "start_id" in layout.roles or "end_id" in layout.roles:
            relationships.append((name, table, layout))
        else:
            _add_nodes(builder, name, Sheet(table), layout)
    for name, table, layout in relationships:
        _add_relationships(builder, name, Sheet(table), layout)
    return builder.finish()


def _tables(paths: Sequence[Path]) -> list[tuple[str, Table]]:
    """Each table with its name. `movies_header.csv` heads the other files named `movies...`."""
    tables = {path: read_table(path, is_header=is_bulk_header) for path in paths}
    headed = {path: table for path, table in tables.items() if is_bulk_header(table.header)}
    names = {p: found[1] if (found := _HEADER_FILE.fullmatch(p.stem)) else p.stem for p in headed}
    found_tables = [(names[path], table) for path, table in headed.items()]
    for path in paths:
        if path in headed:
            continue
        heads = [p for p in headed if names[p] != p.stem and path.stem.startswith(names[p])]
        if not heads:
            raise tables[path].error(
                tables[path].header_line,
                "unlike the other files, this header has no :ID, :START_ID, ~id or ~from column",
            )
        head = max(heads, key=lambda p: len(names[p]))
        part = read_table(path, header=headed[head].header, delimiter=headed[head].delimiter)
        found_tables.append((names[head], part))
    return found_tables


def _layout(table: Table) -> _Layout:
    layout = _Layout()
    for at, heading in enumerate(table.header):
        try:
            _read_heading(layout, at, heading)
        except BadValue as error:
            raise table.error(max(table.header_line, 1), f"{heading}: {error}") from None
    return layout


def _read_heading(layout: _Layout, at: int, heading: str) -> None:
    braces = _OPTIONS.search(heading)
    options = dict(re.findall(r"([\w-]+)\s*:\s*['\"]?([^,'\"]+)", braces[1])) if braces else {}
    heading = _OPTIONS.sub("", heading)
    if role := _GREMLIN.get(heading.lower()):
        heading = f":{role}"
    if found := _ROLE.fullmatch(heading):
        name, role = found[1].strip(), found[2].lower()
        if role == "label":
            layout.label_columns.append(at)
        elif role != "ignore" and layout.roles.setdefault(role, at) != at:
            raise BadValue(f"a file has one {role.upper()} column")
        layout.spaces[role] = (found[3] or "").strip()
        if role == "id" and name:
            layout.columns[at] = name, declared(options.get("id-type", "string"))
        if "label" in options:
            layout.labels.append(options["label"].strip())
    elif found := _TYPED.fullmatch(heading):
        parse = declared(found[2] + (found[3] or ""))
        if zone := options.get("timezone") if found[2].lower() == "datetime" else None:
            parse = _in_zone(parse, zone.strip())
        layout.columns[at] = (found[1].strip() or heading).replace("\\:", ":"), parse
    elif heading:
        layout.columns[at] = heading.replace("\\:", ":"), declared("string")


def _in_zone(parse: Parser, zone: str) -> Parser:
    suffix = zone if zone[:1] in "+-" else f"[{zone}]"
    return lambda cell: parse(cell + suffix if re.search(r"[T ][\d:.]+$", cell) else cell)


def _add_nodes(builder: Builder, name: str, sheet: Sheet, layout: _Layout) -> None:
    key, space = layout.roles.get("id"), layout.spaces.get("id", "")
    if "type" in layout.roles:
        raise sheet.header_error("a file with :TYPE needs :START_ID and :END_ID")
    taken = {held for held, _ in layout.columns.values()}
    # Gremlin's id is part of the data, and often all that names a vertex.
    if key is not None and sheet.table.header[key].lower() == "~id" and "id" not in taken:
        layout.columns[key] = "id", sheet.parser(key, inferred_id)
    fixed = layout.labels or ([] if layout.label_columns else [space or name])

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        own = [label.strip() for at in layout.label_columns for label in cells[at].split(";")]
        labels = [*fixed, *filter(None, own)]
        builder.add_node(space, None if key is None else cells[key], labels, properties)

    sheet.each(layout.columns, add)


def _add_relationships(builder: Builder, name: str, sheet: Sheet, layout: _Layout) -> None:
    if not {"start_id", "end_id"} <= layout.roles.keys():
        raise sheet.header_error("a relationship needs :START_ID and :END_ID, or ~from and ~to")
    typed = layout.roles.get("type", next(iter(layout.label_columns), None))
    start, end = layout.roles["start_id"], layout.roles["end_id"]

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        builder.add_relationship(
            name if typed is None else cells[typed],
            (layout.spaces["start_id"], cells[start]),
            (layout.spaces["end_id"], cells[end]),
            properties,
        )

    sheet.each(layout.columns, add)
