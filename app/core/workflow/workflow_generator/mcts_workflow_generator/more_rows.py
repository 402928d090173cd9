"""Rows that a run draws when it needs them: a bank of examples, and more to train and test on."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ....agents.bank import Bank, teaches
from ....dataset.files import read_dataset, write_dataset
from ....dataset.model import FEEDBACK, Row, WorkflowTrainDataset
from ....dataset.splits import Splits, unlike
from ....store.folder import BANK

Drawing = Callable[[str, int, int, Sequence[str]], Awaitable[Sequence[Row]]]
"""Makes rows with no model, from a task's sentence, how many, which draw this is, and any questions
that they should be like."""

_FOR_A_BANK, _FOR_A_TEST = (17, 2000), (4, 200)
"""How many times as many rows as the run has are drawn, and the most."""
_FOR_A_FAILURE = 4


class MoreRows:
    def __init__(
        self, folder: Path | None, splits: Splits, task: str, draw: Drawing | None, made_rows: bool
    ) -> None:
        """`made_rows` says that the run's own rows came from the same source."""
        self._path = folder / BANK if folder else None
        self._splits, self._task, self._draw, self._made_rows = splits, task, draw, made_rows
        self._keep(read_dataset(self._path).data if self._path and self._path.exists() else [])

    def inherit(self, bank: Bank) -> None:
        """Take a template's bank, unless the run has its own already."""
        if bank.solved and not self._banked:
            self._fill(Row(task=task, cypher=cypher) for task, cypher in bank.solved)

    async def filled_bank(self) -> Bank:
        if not self._banked:
            self._fill(await self._drawn(*_FOR_A_BANK, turn=1))
            self.save()
        return self.bank

    def save(self) -> None:
        if self._banked and self._path and not self._path.exists():
            dataset = WorkflowTrainDataset(name="bank", task_desc=self._task, data=self._banked)
            write_dataset(dataset, self._path)

    async def test_rows(self) -> list[Row]:
        drawn = await self._drawn(*_FOR_A_TEST, turn=2) if self._are_ours else ()
        return unlike(drawn, self._banked)

    async def rows_like(self, failed: Sequence[Row], turn: int) -> Sequence[Row]:
        if not (self._draw and self._are_ours):
            return ()
        asked = [row.task for row in failed]
        return await self._draw(self._task, _FOR_A_FAILURE * len(asked), 3 + turn, asked)

    @property
    def _are_ours(self) -> bool:
        """Our rows say nothing about a user's own or about feedback, so none are added to those."""
        has_feedback = any(x.task_subtype == FEEDBACK for part in self._splits for x in part)
        return self._made_rows and not has_feedback

    async def _drawn(self, times: int, most: int, turn: int) -> Sequence[Row]:
        size = min(times * sum(map(len, self._splits)), most)
        return await self._draw(self._task, size, turn, ()) if self._draw else ()

    def _fill(self, others: Iterable[Row]) -> None:
        train, validation, test = self._splits
        # The template must be tested as it was, with no feedback in its bank.
        train = [row for row in train if row.task_subtype != FEEDBACK]
        rows = filter(teaches, (*unlike(others, validation, test), *train))
        queries = {row.task.strip(): row.cypher for row in rows}
        self._keep([Row(task=task, cypher=cypher) for task, cypher in queries.items()])

    def _keep(self, rows: list[Row]) -> None:
        self._banked = rows
        self.bank = replace(Bank.of(BANK, rows), hides_shapes=self._made_rows)
