"""The solved questions that an export may hold, and the few that stand for them in a prompt."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..agents.bank import Bank
from ..agents.system import CYPHER_TOOL, Example, Operator
from ..agents.techniques.examples import Examples, example_of, shape, terms
from ..cypher.errors import QueryError
from ..cypher.guard import check
from ..dataset.files import read_dataset
from ..dataset.model import Row
from ..dataset.splits import Splits, wording
from ..graphdb.diagnosis import diagnose
from ..search.problem import Outcome
from ..store.folder import BANK
from .source import Source

_VALIDATION_OR_TEST = "repeating a validation or test row"


class Solved:
    """Hands out a source's examples, and counts those that it leaves out."""

    def __init__(self, source: Source) -> None:
        self._source, run = source, source.run
        self._splits = Splits([], [], [])
        if run:
            train, test = list(run.train.values()), list(run.test.values())
            self._splits = Splits(train, run.started.validation, test)
        self._reasons: dict[str, str] = {}

    @property
    def left_out(self) -> Counter[str]:
        return Counter(self._reasons.values())

    def training(self, operator: Operator) -> list[Example]:
        """The operator's own examples, the training rows and the bank."""
        found = [*operator.examples, *self._of_rows(self._splits.train, operator)]
        if self._writes_cypher(operator):
            found += [Example(task, "Cypher", cypher) for task, cypher in self._bank()]
        return self._usable(found, *self._splits[1:])

    def validation(self, operator: Operator) -> list[Example]:
        return self._usable(self._of_rows(self._splits.validation, operator), self._splits.test)

    def test(self, operator: Operator) -> list[Example]:
        return self._usable(self._of_rows(self._splits.test, operator))

    def for_prompt(self, operator: Operator) -> list[Example]:
        """Those that the workflow always shows, then others until there are enough."""
        own = self._usable(operator.examples, *self._splits[1:])
        pool = self.training(operator) if self._writes_cypher(operator) else own
        fixed = [] if Examples.of(operator).shots else own
        return _filled(fixed, pool, self._source.examples)

    def _writes_cypher(self, operator: Operator) -> bool:
        return operator in self._source.system.operators_with_cypher()

    def _bank(self) -> Sequence[tuple[str, str]]:
        """The workflow's, or else one that the run drew for a round that did not win."""
        bank, run = self._source.system.bank, self._source.run
        if not bank and run and run.files.folder and (run.files.folder / BANK).is_file():
            bank = Bank.of(BANK, read_dataset(run.files.folder / BANK).data)
        return bank.solved if bank else ()

    def _of_rows(self, rows: Iterable[Row], operator: Operator) -> Iterator[Example]:
        tools = {CYPHER_TOOL} if self._writes_cypher(operator) else set()
        for row in rows:
            solved = self._winners_solution(row) if tools and not row.cypher else None
            if example := example_of(row, tools, solved):
                yield example
            else:
                self._reasons[row.task] = "having no query"

    def _winners_solution(self, row: Row) -> Outcome | None:
        if not (run := self._source.run):
            return None
        score = run.best.scores.get(row.id) or run.best.test.get(row.id)
        return run.outcome(score) if score and score.score == 1 else None

    def _usable(self, examples: Iterable[Example], *held_out: Sequence[Row]) -> list[Example]:
        """One for each question."""
        taken = {x for rows in held_out for row in rows for x in (wording(row.task), row.cypher)}
        kept: dict[str, Example] = {}
        for example in examples:
            question = wording(example.task)
            repeats = question in taken or (example.kind == "Cypher" and example.reply in taken)
            if reason := _VALIDATION_OR_TEST if repeats else self._fault(example):
                self._reasons[example.task] = reason
            else:
                kept.setdefault(question, example)
        return list(kept.values())

    def _fault(self, example: Example) -> str:
        if example.kind != "Cypher":
            return "calling a tool" if example.kind == "Call" else ""
        try:
            check(example.reply, indexes=True)
        except QueryError:
            return "doing more than reading"
        schema = self._source.graph_schema
        return "not fitting the graph" if schema and diagnose(example.reply, schema) else ""


def _filled(chosen: Sequence[Example], pool: Sequence[Example], count: int) -> list[Example]:
    """Each pick adds the most that is common in the pool and rare among the picks so far."""
    chosen = list(chosen)
    parts = {example: terms(shape(example).lower()) for example in (*pool, *chosen)}
    demand = Counter(part for example in pool for part in parts[example])
    shown = Counter(part for example in chosen for part in parts[example])

    def worth(example: Example) -> float:
        gains = sorted(demand[part] ** 0.5 / 4 ** shown[part] for part in parts[example])
        return float(sum(gains) / (len(example.task) + len(example.reply)) ** 0.5)

    shapes = set(map(shape, chosen))
    left = {key: example for example in pool[::-1] if (key := shape(example)) not in shapes}
    while left and len(chosen) < count:
        chosen.append(best := left.pop(max(left, key=lambda key: worth(left[key]))))
        shown.update(parts[best])
    return chosen
