"""More training rows where the leader fails."""

from app.core.dataset.model import Row
from app.core.dataset.splits import Splits
from app.core.search.history import read_run
from support.toy import Toy, run_toy


def rows(skill, numbers):
    return [Row(task=f"{skill} <{n}>", verifier="yes") for n in numbers]


class Drawing(Toy):
    """It also draws rows that the run has already, held-out ones among them."""

    def __init__(self):
        super().__init__(["fluff", "puff", "sort"])
        self.asked = []

    def kinds(self, candidate):
        return {idea: 9.0**-at for at, idea in enumerate(self.ideas) if idea not in candidate}

    async def rows_like(self, failed, turn):
        self.asked.append({row.task for row in failed})
        return rows("sort", range(12))


async def test_drawn_rows_are_trained_on_and_survive_a_resume(tmp_path):
    splits = Splits(rows("add", range(5)) + rows("sort", [0]), [], rows("sort", [1, 2]))
    result = await run_toy(tmp_path, problem=(problem := Drawing()), splits=splits)
    run = read_run(tmp_path)
    assert problem.asked[0] == {"sort <0>"}
    drawn = {row.task for row in rows("sort", range(3, 12))}
    assert {row.task for row in run.train.values()} == {x.task for x in splits.train} | drawn
    assert drawn <= {row.task for row in problem.contexts[-1].rows}
    assert "sort" in run.best.edit.workflow and run.best.against(run.template).fixed > 1
    assert await run_toy(tmp_path, problem=Drawing(), splits=splits, resume=True) == result
