"""Cypher as text: reading it into tokens, and writing names and values into it safely."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

TokenKind = Literal["word", "quoted", "string", "number", "parameter", "symbol", "unclosed"]

WRITE_CLAUSES = frozenset(
    {"CREATE", "MERGE", "SET", "DELETE", "DETACH", "NODETACH", "REMOVE", "FOREACH", "INSERT"}
)
CLAUSES = WRITE_CLAUSES | {
    *("MATCH", "OPTIONAL", "WHERE", "WITH", "RETURN", "UNWIND", "CALL", "YIELD", "UNION"),
    *("ORDER", "SKIP", "OFFSET", "LIMIT", "FINISH", "ON", "USING", "USE", "LOAD"),
}
# A word after one of these begins an expression, so it is a name however it is spelled.
_BEFORE_EXPRESSION = frozenset(
    {
        *("RETURN", "WITH", "WHERE", "UNWIND", "BY", "AS", "SET", "DELETE", "REMOVE", "YIELD"),
        *("AND", "OR", "XOR", "NOT", "IN", "WHEN", "THEN", "ELSE", "CASE", "CONTAINS", "DISTINCT"),
    }
)
_IN_EXPRESSION = frozenset({"NOT", "CASE", "WHEN", "DISTINCT", "NULL", "TRUE", "FALSE"})
KEYWORDS = (CLAUSES | _BEFORE_EXPRESSION | _IN_EXPRESSION) | {
    *("END", "IS", "STARTS", "ENDS", "ASC", "ASCENDING", "DESC", "DESCENDING"),
}

_TOKEN = re.compile(
    r"""(?:\s+|//[^\r\n]*|/\*.*?\*/)
    |(?P<word>[^\W\d]\w*)
    |(?P<quoted>`[^`]*+(?:``[^`]*+)*+`)
    |(?P<string>'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+")
    |(?P<number>0x[\da-fA-F]+|0o[0-7]+|(?:\d+(?:\.\d+)?|(?<![\w.)\]`])\.\d+)(?:[eE][+-]?\d+)?)
    |(?P<parameter>\$\w+)
    |(?P<unclosed>(?:['"`]|/\*).*)
    |(?P<symbol><>|!=|<=|>=|=~|\+=|\.\.|\|\||::|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"} | {c: c for c in "\\'\""}
_ESCAPED = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    kind: TokenKind
    text: str
    start: int
    keyword: str = ""
    """The word in capitals if it is a keyword here: not so a property, label, key or variable."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.kind == "quoted" or (self.kind == "word" and not self.keyword)

    @property
    def value(self) -> str:
        """A string or a name, without its quotes and escapes."""
        if self.kind == "quoted":
            return self.text[1:-1].replace("``", "`").replace("\\u005C", "\\")
        if self.kind != "string":
            return self.text
        if "\\" not in self.text:
            return self.text[1:-1]
        text = _ESCAPE.sub(_unescape, self.text[1:-1])
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) == 5 else _UNESCAPED.get(code, found[0])


def _scan(cypher: str) -> Iterator[re.Match[str]]:
    return (found for found in _TOKEN.finditer(cypher) if found.lastgroup)


def tokenize(cypher: str) -> list[Token]:
    """The tokens of any text, without its spaces and comments. It never raises."""
    tokens = [Token(found.lastgroup, found[0], found.start()) for found in _scan(cypher)]  # type: ignore[arg-type]
    for at, token in enumerate(tokens):
        if token.kind == "word" and (word := token.text.upper()) in KEYWORDS:
            before = tokens[at - 1] if at else None
            after = tokens[at + 1].text if at + 1 < len(tokens) else ""
            if _is_keyword(word, before, after):
                tokens[at] = token._replace(keyword=word)
    return tokens


def _is_keyword(word: str, before: Token | None, after: str) -> bool:
    if after in (".", ":") and word not in ("THEN", "ELSE", "END", "NULL", "TRUE", "FALSE"):
        return False
    if before is None:
        return True
    if before.text == "." or before.keyword == "AS":
        return False
    if before.text == ":":
        return word in _IN_EXPRESSION and after not in (")", "]", "{")
    if before.text == "|" and word in WRITE_CLAUSES:
        return after not in (")", "]", "{", "|", "*")
    if before.keyword in _BEFORE_EXPRESSION or (
        before.kind == "symbol" and before.text not in (")", "]", "}", "{", "*", ";")
    ):
        return word in _IN_EXPRESSION
    return True


def partners(tokens: Sequence[Token]) -> dict[int, int]:
    """Each bracket's position to its partner's, both ways. Unmatched ones are left out."""
    found: dict[int, int] = {}
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.text in CLOSERS:
            opened.append(at)
        elif opened and token.text == CLOSERS[tokens[opened[-1]].text]:
            start = opened.pop()
            found[start], found[at] = at, start
    return found


def statements(script: str) -> list[tuple[int, str]]:
    """The statements of a script, each with its offset, without the semicolons."""
    found: list[tuple[int, str]] = []
    start, end = None, 0
    for token in _scan(script):
        if token[0] != ";":
            start, end = token.start() if start is None else start, token.end()
        elif start is not None:
            found.append((start, script[start:end]))
            start = None
    return found if start is None else [*found, (start, script[start:end])]


def is_write(cypher: str) -> bool:
    """Whether a clause would change the graph. Strings, names and comments do not count."""
    return any(token.keyword in WRITE_CLAUSES for token in tokenize(cypher))


def quote(name: str) -> str:
    """A label, type, key or variable, in backticks if it needs them."""
    if name.isascii() and name.isidentifier() and name.upper() not in KEYWORDS:
        return name
    # Neo4j decodes \u escapes even between backticks.
    return "`" + name.replace("`", "``").replace("\\u", "\\u005Cu") + "`"


def literal(value: Any) -> str:
    """A value as a Cypher expression."""
    match value:
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case float() if math.isfinite(value):
            return repr(float(value)).replace("e+", "e")
        case float():
            return f"toFloat('{'NaN' if math.isnan(value) else '-' * (value < 0) + 'Infinity'}')"
        case str():
            return f"'{value.translate(_ESCAPED)}'"
        case datetime():
            return f"{'datetime' if value.tzinfo else 'localdatetime'}('{value.isoformat()}')"
        case date():
            return f"date('{value.isoformat()}')"
        case Mapping():
            return "{" + ", ".join(f"{quote(k)}: {literal(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(literal, value)) + "]"
    raise TypeError(f"Cypher has no literal for a {type(value).__name__}")
