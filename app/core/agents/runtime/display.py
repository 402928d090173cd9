"""A query's result as a person reads it: a sentence, or a table with headers."""

import re
from collections.abc import Sequence
from typing import Any

from ...dataset.render import render_value
from ...glossary.english import words

_AGGREGATES = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest"}
_MARKS = re.compile(r"[\\`*_\[\]<>|~$&#]|(?<=\w):(?=//)")


def headers_of(columns: Sequence[str]) -> list[str]:
    """
    >>> headers_of(["c.companyName", "count(DISTINCT o)", "avg(toFloat(o.freight))"])
    ['company name', 'count', 'average freight']
    """
    plain = [_header(column) for column in columns]
    return [x if plain.count(x) == 1 else column for x, column in zip(plain, columns, strict=True)]


def _header(column: str) -> str:
    if column.lower().startswith("count(") and column.count("(") == 1 and column.endswith(")"):
        return "count"
    found = re.fullmatch(r"(?:(\w+)\()?(?:\w+\()?(?:DISTINCT )?(?:\w+\.)?`?([\w ]+)`?\)*", column)
    if not found or (found[1] and found[1].lower() not in (*_AGGREGATES, "tofloat", "tointeger")):
        return column
    return " ".join([_AGGREGATES.get((found[1] or "").lower(), ""), *words(found[2])]).strip()


def sentence_of(header: str, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes." if value else "No."
    noun = header if re.fullmatch(r"[\w ]{3,}", header) else "answer"
    return (
        f"The {noun} {'are' if isinstance(value, list) else 'is'} {render_value(value)}".rstrip(".")
        + "."
    )


def markdown_table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [headers, *([render_value(cell) for cell in row] for row in rows)]
    head, *body = (
        f"| {' | '.join(escaped(' '.join(x.split())) for x in line)} |" for line in lines
    )
    return "\n".join([head, "|" + "---|" * len(headers), *body])


def escaped(text: str) -> str:
    """The graph's text stays text in Markdown: it makes no link, picture, tag or cell."""
    return _MARKS.sub(r"\\\g<0>", text)


def fenced(cypher: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", cypher))])
    return f"{fence}cypher\n{cypher}\n{fence}"
