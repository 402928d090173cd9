"""How well a Northwind winner takes follow-ups, and declines what the graph cannot answer.

    python -m bench.talk RUN

A model that had not seen the code wrote the conversations in talk.json, from verified rows, and
the unanswerable questions. The answerable ones are those rows and the first turns.
"""

import argparse
import asyncio
import json
from pathlib import Path
from typing import Any

from app.core.agents.reader import read_system
from app.core.agents.runtime.answer import Answer, Turn
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.dataset.answers import complete
from app.core.dataset.model import Row, WorkflowTrainDataset
from app.core.llm.roles import open_models
from app.core.scoring.scorer import Scorer
from app.core.scoring.verdict import Attempt
from bench.outside import opened

HERE = Path(__file__).parent


async def measure(runtime: Runtime, scorer: Scorer, cases: dict[str, Any]) -> dict[str, Any]:
    async def is_right(row: Row, answer: Answer) -> bool:
        if answer.failure or answer.rows is None:
            return False
        return (await scorer.score(row, Attempt(answer.text, answer.rows))).score == 1

    talks, answerable, declined = [], list[Answer](), 0
    for case in cases["conversations"]:
        stated = WorkflowTrainDataset(data=[Row(task=case["whole"], cypher=case["cypher"])])
        [row] = complete(stated, runtime.toolbox.graph)[0].data
        first, whole = await runtime.ask(case["first"]), await runtime.ask(row.task)
        later = await runtime.ask(case["follow_up"], history=[Turn(first.question, first.text)])
        answerable += [first, whole]
        talks.append((await is_right(row, whole), await is_right(row, later), later.usage.total))
    for question in cases["unanswerable"]:
        declined += (await runtime.ask(question)).status in ("unanswerable", "not_found")
    return {
        "conversations": len(talks),
        "right_when_asked_whole": sum(whole for whole, _, _ in talks),
        "right_as_follow_ups": sum(later for _, later, _ in talks),
        "follow_ups_with_no_model": sum(not tokens for _, _, tokens in talks),
        "unanswerable": len(cases["unanswerable"]),
        "unanswerable_declined": declined,
        "answerable": len(answerable),
        "answerable_declined": sum(x.status in ("unanswerable", "not_found") for x in answerable),
    }


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared" / "data")
    given, models = parser.parse_args(), open_models()
    cases = json.loads((HERE / "talk.json").read_text("utf-8"))
    try:
        with opened(given.data, "northwind") as graph:
            runtime = Runtime(read_system(given.run), models.executor, Toolbox(graph))
            print(json.dumps(await measure(runtime, Scorer(models.judge, graph), cases), indent=2))
    finally:
        await models.aclose()


if __name__ == "__main__":
    asyncio.run(main())
