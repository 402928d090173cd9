"""The filter. The database answers every draft, and what cannot be trusted is dropped."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ...dataset.ambiguity import Ambiguous, order_is_determined, single_answer
from ...dataset.model import AlgorithmCall, Row
from ...dataset.render import render_rows, render_value
from ...graphdb.algorithms import has_one_answer, run_algorithm
from ...graphdb.base import QueryError, Result
from ...graphdb.cypher import Token, is_write, tokenize
from .model import Draft, Dropped
from .wording.vocabulary import Vocabulary

MOST_ROWS = 20
_LONGEST_ANSWER = 2000
_SCORES = ("score", "similarity")

FAILED = "the query fails"
EMPTY = "no answer"
TOO_MUCH = "too large an answer"
TIE = "more than one right answer"
LEAK = "the answer is in the question or the query"
SHARED_NAME = "a name that several entities share"
UNSTATED = "the query uses a value that the question does not give"
REPEATED_ROWS = "the answer repeats a row"
DUPLICATE = "a near-duplicate"
NO_CHANGE = "the condition is not false before the change and true after"
_KINDS = {"failed": FAILED, "empty": EMPTY, "truncated": TOO_MUCH, "tie": TIE, "unstable": TIE}


class Filter:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._graph = vocabulary, vocabulary.graph
        self._seen: set[object] = set()
        self._refused: dict[object, str] = {}

    def admit(self, draft: Draft, group: str) -> Row:
        """The row that a draft becomes, unless it is Dropped."""
        tokens = tokenize(draft.cypher or "")
        marks = [_shape(tokens, draft.algorithm), _gist(draft.task)]
        if not self._seen.isdisjoint(marks):
            raise Dropped(DUPLICATE)
        work = (draft.cypher, draft.condition, repr(draft.algorithm))
        if work in self._refused:
            raise Dropped(self._refused[work])
        if not all(says(draft.task, t.value) for t in _given_strings(tokens)):
            raise Dropped(UNSTATED)
        try:
            self._check_names(tokens)
            answer = None if draft.condition is not None else self._answer(draft)
            if draft.condition is not None:
                self._check_change(draft.cypher or "", draft.condition)
        except Dropped as dropped:
            self._refused[work] = str(dropped)
            raise
        if answer and leaks(answer, draft.task, tokens):
            raise Dropped(LEAK)
        if answer and tokens:
            marks.append(_mirror(tokens, answer))
            if marks[-1] in self._seen:
                raise Dropped(DUPLICATE)
        ordered = bool(draft.ordered and answer and answer[1:])
        if ordered and not order_is_determined(self._graph, draft.cypher or ""):
            raise Dropped(TIE)
        if answer and not ordered:
            # Back ends return unsorted rows in their own order; a dataset should not show which.
            sorts = any(token.keyword == "ORDER" for token in tokens) or draft.algorithm
            answer = answer if sorts else sorted(answer, key=_sort_key)
        self._seen.update(marks)
        return Row(
            level=draft.level,
            task_type=draft.task_type,
            task_subtype=draft.subtype,
            task=draft.task,
            verifier=draft.condition or render_rows(answer or []),
            cypher=draft.cypher,
            answer=answer,
            ordered=ordered,
            algorithm=draft.algorithm,
            group=group,
        )

    def claim(self, wording: str, task: str) -> bool:
        """Whether a task's new wording is unlike every other task. From now on it is taken."""
        fresh = _gist(wording) == _gist(task) or _gist(wording) not in self._seen
        self._seen.add(_gist(wording))
        return fresh

    def _answer(self, draft: Draft) -> list[list[Any]]:
        try:
            result = self._run(draft.algorithm) if draft.algorithm else self._ask(draft.cypher)
        except Ambiguous as error:
            raise Dropped(_KINDS[error.kind]) from error
        except QueryError as error:
            raise Dropped(FAILED) from error
        rows = result.rows
        if all(cell in (None, "", []) for row in rows for cell in row):
            raise Dropped(EMPTY)
        if len(rows) > MOST_ROWS or len(render_rows(rows)) > _LONGEST_ANSWER:
            raise Dropped(TOO_MUCH)
        if len(set(map(repr, rows))) < len(rows):
            raise Dropped(REPEATED_ROWS)
        return rows

    def _ask(self, cypher: str | None) -> Result:
        return single_answer(self._graph, cypher or "")

    def _run(self, call: AlgorithmCall) -> Result:
        result = run_algorithm(self._graph, call.tool, call.arguments)
        if len(result.rows) < call.arguments.get("top_k", 0):
            raise Dropped(EMPTY)
        # The check for one answer runs the algorithm several times, so it comes last.
        worth_it = 0 < len(result.rows) <= MOST_ROWS
        if worth_it and not has_one_answer(self._graph, call.tool, call.arguments):
            raise Dropped(TIE)
        if result.columns[-1] in _SCORES:
            return Result(result.columns[:-1], [row[:-1] for row in result.rows])
        return result

    def _check_change(self, statement: str, condition: str) -> None:
        if not is_write(statement) or is_write(condition):
            raise Dropped(NO_CHANGE)
        try:
            before = self._graph.query(condition)
            after = self._graph.rehearse([statement, condition]).results[-1]
        except QueryError as error:
            raise Dropped(FAILED) from error
        if not (_is(before, False) and _is(after, True)):
            raise Dropped(NO_CHANGE)

    def _check_names(self, tokens: list[Token]) -> None:
        for label, name, token in _lookups(tokens):
            entities = self._vocabulary.entities
            for entity in [entities[label]] if label in entities else entities.values():
                for key in (key for key in entity.keys if key.name == name):
                    whole = token.kind == "number" and token.text.isdecimal()
                    value = int(token.text) if whole else token.value
                    if self._vocabulary.bearers(entity, key, value) > 1:
                        raise Dropped(SHARED_NAME)


def _is(result: Result, truth: bool) -> bool:
    return len(result.rows) == 1 and len(result.rows[0]) == 1 and result.rows[0][0] is truth


def _lookups(tokens: list[Token]) -> Iterator[tuple[str | None, str, Token]]:
    """Each `{key: value}` and `x.key = value`, with the label that the query gives the node."""
    labels: dict[str, str] = {}
    current = None
    for at in range(2, len(tokens)):
        earlier, before, token = tokens[at - 2 : at + 1]
        if before.text == "(":
            current = labels.get(token.text)
        if before.text == ":" and token.is_name and "(" in (earlier.text, tokens[at - 3].text):
            current = labels[earlier.text] = token.value
        elif token.kind in ("string", "number") and before.text == ":":
            yield current, earlier.value, token
        elif token.kind in ("string", "number") and before.text == "=" and at > 3:
            yield labels.get(tokens[at - 4].text), earlier.value, token


def _given_strings(tokens: list[Token]) -> Iterator[Token]:
    """The texts that a query looks for. A date can be said in other words, so it is not one."""
    for before, token in pairwise(tokens):
        said_otherwise = re.match(r"\d{4}-\d\d|\W*$", token.value) or before.keyword in (
            "THEN",
            "ELSE",
        )
        if token.kind == "string" and not said_otherwise and before.text != "=~":
            yield token


def says(text: str, value: str) -> bool:
    """Whether the value stands in the text, and not as part of a longer word or number."""
    text, value = re.sub(r"(?<=\d),(?=\d{3})", "", text), re.sub(r"(?<=\d),(?=\d{3})", "", value)
    whole = rf"(?<![a-z\d])(?<!\d\.){re.escape(value.casefold())}(?![a-z\d]|\.\d)"
    return re.search(whole, text.casefold()) is not None


def _leaves(value: Any) -> list[Any]:
    return (
        [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list) else [value]
    )


def leaks(answer: list[list[Any]], task: str, tokens: list[Token]) -> bool:
    """Whether some column holds nothing but what the question or the query already says."""
    written = {
        token.value.casefold()
        for before, token in pairwise(tokens)
        if token.kind in ("string", "number") and before.keyword != "LIMIT"
    }

    def is_given(value: Any) -> bool:
        text = render_value(value)
        return not isinstance(value, bool) and (text.casefold() in written or says(task, text))

    return any(all(map(is_given, _leaves(list(column)))) for column in zip(*answer, strict=True))


def _shape(tokens: list[Token], call: AlgorithmCall | None) -> object:
    """A query apart from its variables' names, its spacing and its LIMIT."""
    if call:
        return call.tool, repr({k: v for k, v in call.arguments.items() if k != "top_k"})
    variables: dict[str, int] = {}
    parts: list[object] = []
    for at, token in enumerate(tokens):
        before, after = tokens[at - 1], tokens[(at + 1) % len(tokens)]
        is_key = before.text in (".", ":") or (after.text == ":" and before.text in ("{", ","))
        if token.is_name and not is_key and after.text != "(":
            parts.append(variables.setdefault(token.value, len(variables)))
        elif before.keyword != "LIMIT" and token.text != ";":
            parts.append(token.keyword or token.value)
    return tuple(parts)


def _mirror(tokens: list[Token], answer: list[list[Any]]) -> object:
    """The same where swapping two names, or moving a threshold, leaves the answer as it was."""
    texts = Counter(b.text for a, b in pairwise(tokens) if b.kind != "number" or a.text == ":")
    return frozenset(texts.items()), frozenset(map(repr, answer))


def _gist(task: str) -> object:
    """A question apart from its case, punctuation and small words."""
    small = {"a", "an", "the", "please", "me", "all", "what", "which", "is", "are"}
    return " ".join(w for w in re.findall(r"-?\w+", task.casefold()) if w not in small)


def _sort_key(row: list[Any]) -> list[tuple[float, str]]:
    return [(cell, "") if isinstance(cell, int | float) else (0, str(cell)) for cell in row]
