"""Plain tables, read as a mapping says."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...common.tables import column_key, read_table
from .builder import Builder, Loaded
from .mapping import MappedTable, NodeTable, RelationshipTable, TableMapping
from .sheets import Columns, Sheet
from .values import BadValue, declared, inferred, inferred_id, odd_one_out


def read_mapped(mapping: TableMapping, missing_share: float = 1.0) -> Loaded:
    """`missing_nodes` applies while at most `missing_share` of a table's rows need it."""
    builder = Builder()
    creators = {
        table.label: _add_nodes(builder, table, _sheet(mapping.path(table), table.id))
        for table in mapping.nodes
    }
    node_files = set(map(mapping.path, mapping.nodes))
    for table in mapping.relationships:
        sheet = _sheet(mapping.path(table), table.start.column)
        ends = [(end.label, _position(sheet, end.column)) for end in (table.start, table.end)]
        # In a table of nodes, a blank end is no relationship and other columns are the node's.
        foreign_key = mapping.path(table) in node_files
        if foreign_key:
            sheet.rows = [row for row in sheet.rows if all(row[1][at] for _, at in ends)]
        missing = [
            (line, label, cells[at])
            for line, cells in sheet.rows
            for label, at in ends
            if cells[at] and not builder.has_node(label, cells[at])
        ]
        lines = {line for line, _, _ in missing}
        if mapping.missing_nodes != "refuse" and 0 < len(lines) <= missing_share * len(sheet.rows):
            absent = dict.fromkeys((label, key) for _, label, key in missing)
            if mapping.missing_nodes == "skip":
                sheet.rows = [row for row in sheet.rows if row[0] not in lines]
                outcome = "left out"
            else:
                _create(sheet, missing, builder, creators)
                outcome = f"kept, by adding {len(absent)} node(s) with only an id"
            line, label, key = missing[0]
            builder.warnings.append(
                f"{table.file}, line {line}: no {label} has the id {key!r}; "
                f"{len(lines)} such row(s) {outcome}"
            )
        _add_relationships(builder, table, sheet, ends, foreign_key)
    return builder.finish()


def _create(
    sheet: Sheet,
    missing: list[tuple[int, str, str]],
    builder: Builder,
    creators: dict[str, Callable[[str], None]],
) -> None:
    for line, label, key in missing:
        try:
            if not builder.has_node(label, key):
                creators[label](key)
        except BadValue as error:
            raise sheet.table.error(line, str(error)) from None


def _sheet(path: Path, column: str) -> Sheet:
    key = column_key(column)
    return Sheet(read_table(path, is_header=lambda cells: key in map(column_key, cells)))


def _position(sheet: Sheet, name: str) -> int:
    header = sheet.table.header
    if (at := header.index(name) if name in header else sheet.table.column(name)) is None:
        raise sheet.header_error(f"no column is called {name}; there are {', '.join(header[:20])}")
    return at


def _columns(
    builder: Builder, sheet: Sheet, table: MappedTable, usual: Sequence[int], key: int = -1
) -> Columns:
    """The properties of a table: the columns that the mapping lists, or else the usual ones."""
    header = sheet.table.header
    parsers = {_position(sheet, name): declared(type) for name, type in table.types.items()}
    kept = usual if table.columns is None else [_position(sheet, name) for name in table.columns]
    infer = partial(inferred, delimiter=sheet.table.delimiter)
    for at in sorted({*kept} - parsers.keys()):
        parsers[at] = sheet.parser(at, inferred_id if at == key else infer)
        if parsers[at] is declared("string") and at != key:
            column = [cells[at] for _, cells in sheet.rows]
            if odd := odd_one_out(column):
                builder.warnings.append(
                    f"{table.file}, line {sheet.rows[column.index(odd)][0]}: {odd[:60]!r} is "
                    f"unlike most of {header[at]}, so the whole column is text"
                )
    return {at: (header[at], parsers[at]) for at in kept if header[at]}


def _add_nodes(builder: Builder, table: NodeTable, sheet: Sheet) -> Callable[[str], None]:
    """Add a table's nodes. Returns a way to add one more, of which only the id is known."""
    key = _position(sheet, table.id)
    labelled = _position(sheet, table.label_column) if table.label_column else None
    usual = [at for at in range(len(sheet.table.header)) if at != labelled]
    columns = _columns(builder, sheet, table, usual, key)

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        own = [] if labelled is None else [label.strip() for label in cells[labelled].split(";")]
        builder.add_node(table.label, cells[key], [*filter(None, own)] or [table.label], properties)

    def create(cell: str) -> None:
        known = {name: parse(cell) for at, (name, parse) in columns.items() if at == key}
        builder.add_node(table.label, cell, [table.label], known)

    sheet.each(columns, add)
    return create


def _add_relationships(
    builder: Builder,
    table: RelationshipTable,
    sheet: Sheet,
    ends: list[tuple[str, int]],
    foreign_key: bool,
) -> None:
    (start_label, start), (end_label, end) = ends
    typed = _position(sheet, table.type_column) if table.type_column else None

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        builder.add_relationship(
            (table.type or "") if typed is None else cells[typed],
            (start_label, cells[start]),
            (end_label, cells[end]),
            properties,
        )

    usual = [at for at in range(len(sheet.table.header)) if at not in (start, end, typed)]
    sheet.each(_columns(builder, sheet, table, [] if foreign_key else usual), add)
