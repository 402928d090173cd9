"""A query as tokens nested by their brackets: all the syntax that the rewrites need."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..base import QueryError
from ..cypher import CLAUSES, CLOSERS, KEYWORDS, Token, literal, tokenize

PATTERN = re.compile(r"\((?:<?-\[?->?\()+")
"""Finds a pattern with a relationship in a `shape`."""


@dataclass(slots=True)
class Part:
    """A token, or an opening bracket with all that it holds."""

    token: Token
    text: str
    spaced: bool = True
    end: int = 0
    inside: list["Part"] = field(default_factory=list)

    @property
    def word(self) -> str:
        return self.text.lower()

    def holding(self, inside: list["Part"]) -> "Part":
        return Part(self.token, self.text, self.spaced, self.end, inside)


@dataclass(slots=True)
class Clause:
    """`OPTIONAL MATCH` and its like are two clauses, the first with no body."""

    keyword: str
    body: list[Part]


def raw(text: str) -> Part:
    """Finished text, which counts as one name unless it is a comma or a keyword."""
    return Part(
        Token("symbol" if text == "," else "word", text, -1, text * (text in KEYWORDS)), text
    )


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def parse(cypher: str) -> list[Part]:
    levels = [raw("")]
    end = 0
    for token in tokenize(cypher):
        spaced, end = token.start > end, token.end
        if token.text in (")", "]", "}"):
            if CLOSERS.get(levels[-1].text) != token.text:
                raise QueryError(f"syntax error: {token.text!r} closes nothing that is open")
            levels.pop().end = end
            continue
        part = Part(token, _spelling(token), spaced, end)
        levels[-1].inside.append(part)
        if token.text in CLOSERS:
            levels.append(part)
    if len(levels) > 1:
        raise QueryError(f"syntax error: {levels[-1].text!r} is never closed")
    return levels[0].inside


def _spelling(token: Token) -> str:
    """The engine lacks some escapes, and takes keywords and other scripts only in backticks."""
    if token.kind == "string":
        return literal(token.value) if "\\" in token.text else token.text
    if token.is_name and (
        token.kind == "quoted" or not token.text.isascii() or token.text.upper() in KEYWORDS
    ):
        return backticked(token.value)
    return token.text


def render(parts: Iterable[Part]) -> str:
    return "".join(
        " " * part.spaced
        + (
            part.text + render(part.inside) + CLOSERS[part.text]
            if part.text in CLOSERS
            else part.text
        )
        for part in parts
    ).strip()


def shape(parts: Iterable[Part]) -> str:
    """One character a part, for regular expressions: itself, or K a keyword, n a name, x else."""
    return "".join(map(_character, parts))


def _character(part: Part) -> str:
    if part.token.kind == "symbol" and len(part.text) == 1:
        return part.text
    return "K" if part.token.keyword else "n" if part.token.is_name else "x"


def split(parts: Sequence[Part], separator: str = ",") -> list[list[Part]]:
    pieces: list[list[Part]] = [[]]
    for part in parts:
        if part.text == separator:
            pieces.append([])
        else:
            pieces[-1].append(part)
    return pieces if parts else []


def clauses(parts: Sequence[Part]) -> list[Clause]:
    """A subquery that opens with a bare pattern is read as opening with MATCH."""
    found: list[Clause] = []
    previous = ""
    for part in parts:
        if part.token.keyword in CLAUSES and previous not in ("STARTS", "ENDS"):
            found.append(Clause(part.token.keyword, []))
        elif found:
            found[-1].body.append(part)
        else:
            found.append(Clause("MATCH", [part]))
        previous = part.token.keyword
    return found


def join(steps: Iterable[Clause]) -> str:
    return " ".join(f"{step.keyword} {render(step.body)}" for step in steps)


def is_subquery(parts: Sequence[Part], at: int) -> bool:
    opener = parts[at - 1].word if at else ""
    return parts[at].text == "{" and opener in ("exists", "count", "collect")


def walk(parts: list[Part]) -> Iterator[list[Part]]:
    """These parts, and then the contents of every bracket within them."""
    yield parts
    for part in parts:
        if part.inside:
            yield from walk(part.inside)
