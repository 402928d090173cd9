"""WITH and RETURN: Neo4j's column names, and aggregates wherever Neo4j takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .tree import Clause, Part, backticked, is_subquery, raw, shape, split

AGGREGATES = frozenset(
    {"count", "sum", "avg", "min", "max", "collect", "stdev", "percentilecont", "percentiledisc"}
)


@dataclass
class _Item:
    expression: list[Part]
    alias: str | None

    def parts(self) -> list[Part]:
        return [*self.expression, *([raw("AS"), raw(self.alias)] if self.alias else [])]


def project(steps: list[Clause], source: str | None) -> list[Clause]:
    """With the query's text as `source`, a column with no alias is named as it was written."""
    done = []
    for at, step in enumerate(steps):
        if step.keyword not in ("WITH", "RETURN") or not step.body:
            done.append(step)
            continue
        distinct = step.body[:1] if step.body[0].token.keyword == "DISTINCT" else []
        items = [_item(parts, step.keyword, source) for parts in split(step.body[len(distinct) :])]
        order = next((s for s in steps[at + 1 : at + 2] if s.keyword == "ORDER"), Clause("", []))
        calls = [call for item in items for call in _aggregates(item.expression)]
        if calls:
            order.body = _substitute(order.body, [item for item in items if item.alias])
        if any(next(_aggregates(i.expression), i.expression) != i.expression for i in items):
            first, items = _hoist(items, calls)
            order.body = _substitute(order.body, [item for item in first if item.alias])
            done.append(Clause("WITH", _listed(first)))
        done.append(Clause(step.keyword, [*distinct, *_listed(items)]))
    return done


def _item(parts: list[Part], clause: str, source: str | None) -> _Item:
    if len(parts) > 2 and parts[-2].token.keyword == "AS":
        return _Item(parts[:-2], parts[-1].text)
    if shape(parts) == "n{" and not is_subquery(parts, 1):
        return _Item(parts, parts[0].text)
    if shape(parts) == "n" and clause == "RETURN" and parts[0].text.startswith("`"):
        # Left to itself, the engine would end the column's name with a backtick.
        return _Item(parts, parts[0].text)
    if source is None or shape(parts) in ("", "*", "n"):
        return _Item(parts, None)
    return _Item(parts, backticked(source[parts[0].token.start : parts[-1].end]))


def _listed(items: Sequence[_Item]) -> list[Part]:
    return [part for item in items for part in (raw(","), *item.parts())][1:]


def _aggregates(parts: list[Part]) -> Iterator[list[Part]]:
    for at, part in enumerate(parts):
        if part.text == "(" and at and parts[at - 1].word in AGGREGATES:
            yield parts[at - 1 : at + 1]
        elif not is_subquery(parts, at):
            yield from _aggregates(part.inside)


def _hoist(items: list[_Item], calls: list[list[Part]]) -> tuple[list[_Item], list[_Item]]:
    """Aggregate in one step and compute in the next: the engine does both only in simple cases."""
    keys = [item for item in items if not any(_aggregates(item.expression))]
    first = [
        _Item(item.expression, None if shape(item.expression) in ("*", "n") else f"key_{at}_")
        for at, item in enumerate(keys)
        if shape(item.expression) not in ("x", "K")
    ]
    distinct = {_spelled(call): call for call in calls}
    first += [_Item(call, f"aggregate_{at}_") for at, call in enumerate(distinct.values())]
    named = [item for item in first if item.alias]
    return first, [_Item(_substitute(item.expression, named), item.alias) for item in items]


def _spelled(parts: Sequence[Part]) -> tuple[object, ...]:
    """Equal for expressions that differ only in spacing, or in the case of a function's name."""
    following = [part.text for part in parts[1:]] + [""]
    return tuple(
        (part.word if after == "(" else part.text, _spelled(part.inside))
        for part, after in zip(parts, following, strict=False)
    )


def _substitute(parts: list[Part], items: Sequence[_Item]) -> list[Part]:
    """Each item's alias in place of its expression."""
    done: list[Part] = []
    longest_first = sorted(items, key=lambda item: -len(item.expression))
    at = 0
    while at < len(parts):
        item = next((i for i in longest_first if _stands_at(parts, at, i.expression)), None)
        if item:
            done.append(raw(item.alias or ""))
        else:
            done.append(parts[at].holding(_substitute(parts[at].inside, items)))
        at += len(item.expression) if item else 1
    return done


def _stands_at(parts: Sequence[Part], at: int, expression: Sequence[Part]) -> bool:
    end = at + len(expression)
    if len(expression) < 2 or _spelled(parts[at:end]) != _spelled(expression):
        return False
    before, after = shape(parts[at - 1 : at]), shape(parts[end : end + 1])
    if shape(expression) in ("n(", "n.n"):
        return before != "." and after != "("
    # Anything looser could be torn from its operators, as `a + b` from `a + b * c`.
    return (before in ("", ",") or parts[at - 1].token.keyword == "BY") and (
        after in ("", ",") or parts[end].token.keyword.startswith(("ASC", "DESC"))
    )
