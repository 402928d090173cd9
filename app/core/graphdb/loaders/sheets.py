"""A table's rows as properties, with each fault placed by file, line and column."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...common.errors import InputError
from ...common.tables import Table
from .values import BadValue, Parser

Columns = Mapping[int, tuple[str, Parser]]
"""By position: the property that a column gives, and how to read its cells."""

_TOTALS = ("total", "totals", "grand total", "sum", "合计", "总计")


class Sheet:
    """A table held whole, because a column's type depends on all of its cells."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = [(line, [cell.strip() for cell in cells]) for line, cells in table.rows]
        # Files that were joined end to end repeat their header, and pasted ones close a fence.
        self.rows = [row for row in self.rows if row[1] != table.header and row[1][0] != "```"]
        for line, cells in self.rows[-1:]:
            if cells[0].lower().rstrip(":") in _TOTALS and "" in cells:
                raise table.error(line, "this looks like a row of totals; delete it")

    def header_error(self, problem: str) -> InputError:
        return self.table.error(max(self.table.header_line, 1), problem)

    def parser(self, at: int, infer: Callable[[Sequence[str]], Parser]) -> Parser:
        """The parser that `infer` chooses for a column."""
        try:
            return infer([cells[at] for _, cells in self.rows])
        except BadValue as error:
            line = next(line for line, cells in self.rows if cells[at] == error.cell)
            raise self.table.error(line, f"{self.table.header[at]}: {error}") from None

    def each(self, columns: Columns, add: Callable[[list[str], dict[str, Any]], None]) -> None:
        """Call `add` with the cells and the properties of every row."""
        names = [name for name, _ in columns.values()]
        if twice := next((name for at, name in enumerate(names) if name in names[:at]), None):
            raise self.header_error(f"two columns are called {twice}")
        for line, cells in self.rows:
            properties = {}
            for at, (name, parse) in columns.items():
                try:
                    properties[name] = parse(cells[at])
                except BadValue as error:
                    raise self.table.error(line, f"{name}: {error}") from None
            try:
                add(cells, properties)
            except BadValue as error:
                raise self.table.error(line, str(error)) from None
