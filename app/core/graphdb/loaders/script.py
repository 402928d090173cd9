"""Cypher scripts, as people write them for cypher-shell and as APOC exports them."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import kglite

from ...common.errors import InputError
from ...common.files import MIB, read_text
from ..base import QueryError
from ..cypher import Token, statements, tokenize
from ..dialect import execute, stored_key
from .builder import UNLABELLED, Loaded
from .limits import MAX_ELEMENTS, MAX_NESTING, MAX_SCRIPT_BYTES, MAX_STATEMENT_SECONDS

_COMMAND = re.compile(r"(?::\w.*|(?:BEGIN|COMMIT|SCHEMA AWAIT)[ \t]*$)", re.I | re.M)
_IDLE_COMMAND = re.compile(r":?(begin|commit|schema await|use|auto|exit)\b", re.I)
_PARAMETER = re.compile(r":params?\s+(\w+)\s*(?:=>|:)(.+)", re.I)
_SCHEMA = re.compile(
    r"(CREATE|DROP)\s+(\w+\s+)?(INDEX|CONSTRAINT)\b(?!\s*=)|CALL\s+db\.awaitIndex|SHOW\s", re.I
)
# APOC creates a node under a label that it later removes, and the engine keeps a first label.
_IMPORT_LABEL = re.compile(
    r"(CREATE|MERGE) \(n(:`UNIQUE IMPORT LABEL`\{`UNIQUE IMPORT ID`: row\._id\}\)"
    r"(?: ON CREATE)? SET n \+= row\.properties)(?: SET n(:.+))?\Z"
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class _Refused(Exception):
    """A fault at an offset in a statement."""

    def __init__(self, problem: str, offset: int = 0) -> None:
        super().__init__(problem)
        self.offset = offset


def read_script(path: Path) -> Loaded:
    text = read_text(path, limit=MAX_SCRIPT_BYTES)
    graph = kglite.KnowledgeGraph()
    graph.set_default_timeout(round(MAX_STATEMENT_SECONDS * 1000))
    parameters: dict[str, str] = {}
    indexes: set[tuple[str, str]] = set()
    for offset, statement in _steps(text):
        try:
            _run(graph, statement, parameters, indexes)
        except _Refused as error:
            line = text.count("\n", 0, offset + error.offset) + 1
            raise InputError(f"{path}, line {line}: {error}") from None
        except (kglite.KgError, QueryError) as error:
            line = text.count("\n", 0, offset) + (getattr(error, "line", None) or 1)
            raise InputError(f"{path}, line {line}: {_problem(error)}") from error
    for index in indexes:
        graph.drop_index(*index)
    graph.set_default_timeout(None)
    return Loaded(graph)


def _steps(text: str) -> Iterator[tuple[int, str]]:
    """Statements and cypher-shell commands, which end with their line, each with its offset."""
    for offset, statement in statements(text):
        while command := _COMMAND.match(statement):
            yield offset, command[0]
            skipped, rest = next(iter(statements(statement[command.end() :])), (0, ""))
            offset, statement = offset + command.end() + skipped, rest
        if statement:
            yield offset, statement


def _run(
    graph: kglite.KnowledgeGraph,
    statement: str,
    parameters: dict[str, str],
    indexes: set[tuple[str, str]],
) -> None:
    if parameter := _PARAMETER.match(statement):
        parameters[f"${parameter[1]}"] = f"({parameter[2]})"
    elif _COMMAND.match(statement):
        if not _IDLE_COMMAND.match(statement):
            raise _Refused(f"the command {statement.split()[0]} cannot be used in a graph's script")
    elif _SCHEMA.match(statement):
        # An index only speeds the script's own look-ups. Constraints are not enforced.
        if (index := _indexed(tokenize(statement))) and index not in indexes:
            graph.create_index(*index)
            indexes.add(index)
    else:
        statement = _with_parameters(statement, parameters) if parameters else statement
        _check(tokenize(statement))
        try:
            execute(graph, _IMPORT_LABEL.sub(_own_labels_first, statement))
        except kglite.CypherSyntaxError as error:
            raise _as_written(graph, statement, error) from None
        if sum(graph.shape) > MAX_ELEMENTS:
            raise _Refused(
                f"the graph passes the limit of {MAX_ELEMENTS:,} nodes and relationships"
            )


def _as_written(graph: kglite.KnowledgeGraph, statement: str, error: Exception) -> Exception:
    """The same fault with its own line, which the rewritten statement no longer has."""
    try:
        graph.freeze().cypher(f"EXPLAIN {statement}")
    except kglite.KgError as placed:
        if _problem(placed) == _problem(error):
            return placed
    return error


def _problem(error: Exception) -> str:
    return re.sub(r" at line \d+, col \d+", "", str(error).partition("\n")[0])[:300]


def _own_labels_first(found: re.Match[str]) -> str:
    return f"{found[1]} (n{found[3] or ':' + UNLABELLED}{found[2]}"


def _indexed(tokens: list[Token]) -> tuple[str, str] | None:
    """The label and first property in `FOR (n:Label) ON (n.key)` and its relatives."""
    label, key = (
        next((after.value for before, after in pairwise(tokens) if before.text == mark), None)
        for mark in ":."
    )
    on_nodes = all(token.text != "[" for token in tokens)
    return (label, stored_key(key)) if label and key and on_nodes else None


def _with_parameters(statement: str, parameters: dict[str, str]) -> str:
    uses = [token for token in tokenize(statement) if token.text in parameters]
    if sum(len(parameters[token.text]) for token in uses) > MAX_SCRIPT_BYTES:
        raise _Refused(f"with its parameters it passes the limit of {MAX_SCRIPT_BYTES // MIB} MiB")
    parts, done = [], 0
    for token in uses:
        parts += [statement[done : token.start], parameters[token.text]]
        done = token.end
    return "".join(parts) + statement[done:]


def _check(tokens: list[Token]) -> None:
    if not tokens[0].keyword and tokens[0].kind != "unclosed":
        raise _Refused(f"not a Cypher statement: it starts with {tokens[0].text[:30]!r}")
    for token, depth in zip(tokens, accumulate(_DEPTH.get(t.text, 0) for t in tokens), strict=True):
        if depth > MAX_NESTING:
            raise _Refused(f"nesting is deeper than the limit of {MAX_NESTING} levels", token.start)
        if token.kind == "unclosed":
            raise _Refused("a quote or a comment opens here and is never closed", token.start)
    for token, after in pairwise(tokens):
        if token.text.upper() == "LOAD" and after.value.upper() == "CSV":
            problem = (
                "LOAD CSV is refused: a script may reach no file or URL; give the tables' folder"
            )
            raise _Refused(problem, token.start)
        if token.keyword == "CALL" and after.text not in ("{", "("):
            raise _Refused("a script may call no procedure, which could reach a file", token.start)
