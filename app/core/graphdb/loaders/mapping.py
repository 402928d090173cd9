"""Plain tables, and the mapping file that says which hold nodes and which relationships."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import kglite
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ...common.documents import parse_yaml
from ...common.errors import InputError
from ...common.files import read_text
from ...common.tables import column_key, read_table
from .builder import Builder
from .sheets import Columns, Sheet
from .values import declared, inferred, inferred_id

FORMAT_VERSION = 1

Name = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]


def _known_type(name: str) -> str:
    declared(name)
    return name


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class _Table(_Strict):
    file: Name
    columns: list[Name] | None = None
    types: dict[Name, Annotated[str, AfterValidator(_known_type)]] = {}


class NodeTable(_Table):
    label: Name
    id: Name
    label_column: Name | None = None


class End(_Strict):
    label: Name
    column: Name


class RelationshipTable(_Table):
    type: Name | None = None
    type_column: Name | None = None
    start: End = Field(alias="from")
    end: End = Field(alias="to")

    @model_validator(mode="after")
    def _has_one_type(self) -> Self:
        if (self.type is None) == (self.type_column is None):
            raise ValueError("give either type or type_column")
        return self


class TableMapping(_Strict):
    format_version: int = Field(FORMAT_VERSION, ge=1)
    folder: Name = "."
    nodes: list[NodeTable] = Field(min_length=1)
    relationships: list[RelationshipTable] = []

    @model_validator(mode="after")
    def _ends_exist(self) -> Self:
        labels = {table.label for table in self.nodes}
        for table in self.relationships:
            for end in (table.start, table.end):
                if end.label not in labels:
                    raise ValueError(f"{table.file} joins {end.label}, which is not under nodes")
        return self

    def path(self, table: _Table) -> Path:
        """A table's file. Its name may be in another case, as on the system it came from."""
        path = Path(self.folder, table.file)
        alike = (p for p in path.parent.glob("*") if p.name.casefold() == path.name.casefold())
        return path if path.exists() else next(alike, path)

    def paths(self) -> list[Path]:
        return list(dict.fromkeys(map(self.path, [*self.nodes, *self.relationships])))


def read_mapping(path: Path) -> TableMapping:
    """A mapping file, with its folder resolved against the file's own."""
    data = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict) or "nodes" not in data:
        raise InputError(f"{path}: not a mapping file, which lists tables under `nodes`")
    if isinstance(version := data.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path}: format_version {version} needs a newer Trellis")
    try:
        mapping = TableMapping.model_validate({k: v for k, v in data.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{at + 1 if isinstance(at, int) else at}: " for at in fault["loc"])
        raise InputError(f"{path}: {place}{fault['msg'].removeprefix('Value error, ')}") from error
    return mapping.model_copy(update={"folder": str(path.parent / mapping.folder)})


def read_mapped(mapping: TableMapping) -> kglite.KnowledgeGraph:
    builder = Builder()
    for nodes in mapping.nodes:
        _add_nodes(builder, nodes, _sheet(mapping.path(nodes), nodes.id))
    node_files = {mapping.path(nodes) for nodes in mapping.nodes}
    for joins in mapping.relationships:
        path = mapping.path(joins)
        _add_relationships(builder, joins, _sheet(path, joins.start.column), path in node_files)
    return builder.finish()


def _sheet(path: Path, column: str) -> Sheet:
    key = column_key(column)
    return Sheet(read_table(path, is_header=lambda cells: key in map(column_key, cells)))


def _position(sheet: Sheet, name: str) -> int:
    header = sheet.table.header
    if (at := header.index(name) if name in header else sheet.table.column(name)) is None:
        raise sheet.header_error(f"no column is called {name}; there are {', '.join(header[:20])}")
    return at


def _columns(sheet: Sheet, table: _Table, usual: Sequence[int], key: int | None = None) -> Columns:
    """The properties of a table: the columns that the mapping lists, or else the usual ones."""
    header = sheet.table.header
    types = {_position(sheet, name): declared(type) for name, type in table.types.items()}
    kept = usual if table.columns is None else [_position(sheet, name) for name in table.columns]
    infer = partial(inferred, delimiter=sheet.table.delimiter)
    return {
        at: (header[at], types.get(at) or sheet.parser(at, inferred_id if at == key else infer))
        for at in kept
        if header[at]
    }


def _add_nodes(builder: Builder, table: NodeTable, sheet: Sheet) -> None:
    key = _position(sheet, table.id)
    labelled = _position(sheet, table.label_column) if table.label_column else None

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        own = [] if labelled is None else [label.strip() for label in cells[labelled].split(";")]
        builder.add_node(table.label, cells[key], [*filter(None, own)] or [table.label], properties)

    usual = [at for at in range(len(sheet.table.header)) if at != labelled]
    sheet.each(_columns(sheet, table, usual, key), add)


def _add_relationships(
    builder: Builder, table: RelationshipTable, sheet: Sheet, foreign_key: bool
) -> None:
    """In a table of nodes the other columns are the node's, and a blank end is no relationship."""
    start, end = _position(sheet, table.start.column), _position(sheet, table.end.column)
    typed = _position(sheet, table.type_column) if table.type_column else None

    def add(cells: list[str], properties: dict[str, Any]) -> None:
        if not foreign_key or (cells[start] and cells[end]):
            builder.add_relationship(
                table.type or "" if typed is None else cells[typed],
                (table.start.label, cells[start]),
                (table.end.label, cells[end]),
                properties,
            )

    usual = [at for at in range(len(sheet.table.header)) if at not in (start, end, typed)]
    sheet.each(_columns(sheet, table, [] if foreign_key else usual), add)
