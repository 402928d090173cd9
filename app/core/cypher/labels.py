"""The labels and relationship types that a query gives its variables, and the keys it reads."""

from collections.abc import Iterator
from typing import NamedTuple

from . import tree as t

Names = frozenset[str]
"""A node or relationship has at least one of these. Empty when the query does not say."""


def names(labels: t.LabelExpression | None) -> Names:
    match labels:
        case t.Label(name):
            return frozenset([name])
        case t.Labels("|" | "&" | ":" as operator, operands):
            parts = [names(operand) for operand in operands]
            return frozenset() if operator == "|" and not all(parts) else frozenset().union(*parts)
    return frozenset()


class Read(NamedTuple):
    """One use of a property: `n.key`, `n['key']` or `(n {key: ...})`."""

    owners: Names
    key: str


class Labelling:
    """What one query says of its variables. One that it binds in two ways is left unknown."""

    def __init__(self, query: t.Tree) -> None:
        self.query = query
        said: dict[str, set[Names]] = {}
        for part in query.walk():
            match part:
                case t.Element(t.Variable(name), labels) if labels:
                    said.setdefault(name, set()).add(names(labels))
                case t.Item(value, t.Variable(name) as alias) if value != alias:
                    source = said.get(value.name) if isinstance(value, t.Variable) else None
                    said.setdefault(name, set()).update(source or [frozenset()])
                case t.Unwind() | t.ListComprehension() | t.ListPredicate() | t.Reduce():
                    said.setdefault(part.variable.name, set()).add(frozenset())
        self._names = {name: found.pop() for name, found in said.items() if len(found) == 1}

    def of(self, part: t.Tree | None) -> Names:
        """Of a variable, or of a node or relationship in a pattern."""
        match part:
            case t.Variable(name):
                return self._names.get(name, frozenset())
            case t.Element(variable, labels):
                return names(labels) or self.of(variable)
        return frozenset()

    def reads(self, skip: type[t.Tree] | tuple[type[t.Tree], ...] = ()) -> Iterator[Read]:
        for part in self.query.walk(skip):
            match part:
                case t.Property(subject, key) | t.Index(subject, t.Literal(str(key))):
                    yield Read(self.of(subject), key)
                case t.Element(properties=t.Map(entries)):
                    yield from (Read(self.of(part), entry.key) for entry in entries)


def names_in(query: t.Query) -> set[str]:
    """Every label, relationship type and property key."""
    return {x.name for x in query.find(t.Label)} | {key for _, key in Labelling(query).reads()}


class Lookup(NamedTuple):
    owners: Names
    key: str
    literal: t.Literal


def lookups(query: t.Query) -> Iterator[Lookup]:
    """Each `{key: value}`, `x.key = value` and `x.key IN [values]`."""
    labelling = Labelling(query)
    for part in query.walk():
        match part:
            case t.Element(properties=t.Map(entries)):
                for entry in entries:
                    if isinstance(entry.value, t.Literal):
                        yield Lookup(labelling.of(part), entry.key, entry.value)
            case t.Binary("IN", t.Property(subject, key), t.List() as options):
                yield from (Lookup(labelling.of(subject), key, x) for x in options.find(t.Literal))
            case (
                t.Binary("=" | "<>", t.Property(subject, key), t.Literal() as value)
                | t.Binary("=" | "<>", t.Literal() as value, t.Property(subject, key))
                | t.Assignment(t.Property(subject, key), _, t.Literal() as value)
            ):
                yield Lookup(labelling.of(subject), key, value)
