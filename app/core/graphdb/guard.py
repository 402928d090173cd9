"""What a query may not do. Writes are also stopped by each engine, but files and URLs only here."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from .base import QueryError
from .cypher import KEYWORDS, WRITE_CLAUSES, Token, tokenize

_LONGEST_QUERY = 200_000
_DEEPEST = 50
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_PROCEDURES = ("db.labels", "db.relationshipTypes", "db.propertyKeys")
_FUNCTION_NAMESPACES = frozenset(
    {"date", "datetime", "localdatetime", "time", "localtime", "duration", "point", "vector"}
)
_OPENINGS = WRITE_CLAUSES | {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL"}
_COMMANDS = frozenset({"SHOW", "TERMINATE"})
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


def check(cypher: str, *, writes: bool = False) -> str:
    """One permitted statement without its comments, or a QueryError that says what is not."""
    if len(cypher) > _LONGEST_QUERY:
        raise QueryError(f"the query is longer than {_LONGEST_QUERY:,} characters")
    try:
        cypher.encode()
    except UnicodeError:
        raise QueryError("the query is not valid Unicode text") from None
    tokens = tokenize(cypher)
    while tokens and tokens[-1].text == ";":
        tokens.pop()
    if not tokens:
        raise QueryError("the query is empty")
    if max(accumulate(_DEPTH.get(token.text, 0) for token in tokens)) > _DEEPEST:
        raise QueryError(f"the query nests more than {_DEEPEST} brackets")
    if reason := next(_refusals(tokens, writes), None):
        raise QueryError(reason)
    # The engine then sees only what was checked, even where it would end a comment elsewhere.
    gaps = (cypher[a.end : b.start] for a, b in pairwise(tokens))
    blanks = ["", *(re.sub(r"[^\n]", " ", gap) for gap in gaps)]
    return "".join(blank + token.text for blank, token in zip(blanks, tokens, strict=True))


def _refusals(tokens: Sequence[Token], writes: bool) -> Iterator[str]:
    words = [token.text.upper() for token in tokens] + ["", "", ""]
    for at, token in enumerate(tokens):
        word, following = words[at], words[at + 1]
        if token.kind == "unclosed":
            yield f"a quote or comment is never closed: {token.text[:30]!r}"
        elif _hides_syntax(token):
            yield "a backslash or \\u escape may not stand for Cypher's own punctuation"
        elif word == ";":
            yield "only one statement may run at a time"
        elif (word, following) == ("LOAD", "CSV"):
            yield "LOAD CSV is not allowed: a query may not reach a file or URL"
        elif token.keyword in WRITE_CLAUSES and not writes:
            yield f"{word} is not allowed: queries are read-only"
        elif token.keyword == "USE" or (word in _COMMANDS and words[at - 1] in ("", "{")):
            if following != ":":
                yield f"{word} is not allowed: a query stays within this graph's data"
        elif word == "TRANSACTIONS" and _is_batched(words, at):
            yield "IN TRANSACTIONS is not allowed: it commits by itself"
        elif word == "CALL" and _begins_procedure(tokens, words, at + 1):
            name = ".".join(_dotted(tokens, at + 1, 2))
            if name not in _PROCEDURES:
                yield f"the procedure {name} is not allowed, only {', '.join(_PROCEDURES)}"
        elif following == "(" and words[at - 1] == ".":
            parts = _dotted(tokens, at, -2)[::-1]
            if parts[0].lower() not in _FUNCTION_NAMESPACES and ".".join(parts) not in _PROCEDURES:
                yield f"the function {'.'.join(parts)} is not allowed, only Cypher's own"
        elif following == "(" and token.kind == "quoted" and "." in token.text:
            yield f"the function {token.value} is not allowed, only Cypher's own"
    if tokens[0].keyword not in _OPENINGS:
        yield f"not a Cypher query: it starts with {tokens[0].text[:30]!r}, not MATCH or the like"
    elif words[0] == "CREATE" and words[1] != "(" and words[2] != "=":
        yield "only nodes and relationships may be created"


def _hides_syntax(token: Token) -> bool:
    """Neo4j decodes \\u escapes before it reads a query, so one could end a string or a name."""
    if "\\" not in token.text:
        return False
    if token.kind == "quoted":
        return "\\u" in token.text.replace("\\u005Cu", "")
    codes = [code for code in _ESCAPE.findall(token.text) if code[0] == "u"]
    return token.kind != "string" or any(
        len(code) == 1 or chr(int(code[1:], 16)) in (token.text[0], "\\") for code in codes
    )


def _is_batched(words: Sequence[str], at: int) -> bool:
    return words[at - 1] == "CONCURRENT" or (words[at - 2], words[at - 1]) == ("}", "IN")


def _begins_procedure(tokens: Sequence[Token], words: Sequence[str], at: int) -> bool:
    """After a variable named `call` comes a symbol or a keyword, never another name."""
    if at >= len(tokens) or tokens[at].kind not in ("word", "quoted"):
        return False
    return words[at] not in KEYWORDS or words[at + 1] == "."


def _dotted(tokens: Sequence[Token], at: int, step: int) -> list[str]:
    parts = [tokens[at].value]
    while 0 <= at + step < len(tokens) and tokens[at + step // 2].text == ".":
        at += step
        parts.append(tokens[at].value)
    return parts
