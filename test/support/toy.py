"""A small problem for the search: a workflow is a list of skills, and each row needs one."""

import asyncio
import random
import sys
import zlib
from pathlib import Path

from app.core.dataset.model import Row
from app.core.dataset.splits import split
from app.core.llm.model import Message, Request
from app.core.search.engine import search
from app.core.search.ledger import Ledger
from app.core.search.options import Options
from app.core.search.problem import Outcome, Problem, Proposal
from app.core.store.folder import RunStore
from support.fakes import FunctionModel, in_every_role, text_of

SKILLS = ("add", "count", "join", "sort")
TEMPLATE = ("add",)
IDEAS = ("count", "fluff", "join", "puff", "sort")


def toy_splits(size=60):
    rows = [
        Row(task=f"{SKILLS[n % 4]} <{n}>", verifier="yes", level=f"L{n % 2 + 1}")
        for n in range(size)
    ]
    return split(rows)


def by_skill(request):
    skills, _, task = text_of(request).partition("|")
    return "yes" if task and task.split()[0] in skills.split() else "no"


def noisy(request):
    """As `by_skill`, but one reply in six is the other one."""
    flipped = zlib.crc32(text_of(request).encode()) % 6 == 0
    return "yes" if (by_skill(request) == "yes") != flipped else "no"


def jittery(function):
    """Replies come back in no fixed order."""

    async def reply(request):
        for _ in range(random.SystemRandom().randrange(8)):
            await asyncio.sleep(0)
        return function(request)

    return reply


async def ask(model, text, **settings):
    return await model.complete(Request((Message("user", text),), max_tokens=8, **settings))


class Toy(Problem):
    def __init__(self, ideas=IDEAS):
        self.ideas = ideas
        self.contexts = []

    def dump(self, candidate):
        return " ".join(candidate)

    def load(self, text):
        return tuple(text.split())

    def kinds(self, candidate):
        return {idea: 1 for idea in self.ideas if idea not in candidate}

    def estimate(self, candidate, row):
        return 10

    async def propose(self, kind, context):
        self.contexts.append(context)
        seen = [(row.task, outcome.trace) for row, outcome in await context.outcomes(3)]
        await ask(context.models.optimizer, f"{seen}", sample=context.rng.randrange(1000))
        return Proposal(tuple(sorted({*context.parent, kind})), f"Learn {kind}", "It might help.")

    async def run(self, candidate, row, models):
        reply = await ask(models.executor, f"{self.dump(candidate)}|{row.task}")
        await ask(models.judge, f"Is {reply.text} right for {row.task}?")
        score = float(reply.text == row.verifier)
        return Outcome(score, answer=reply.text, trace=[row.task], tokens=reply.usage.total)


async def run_toy(
    folder=None,
    model=None,
    *,
    problem=None,
    template=TEMPLATE,
    splits=None,
    budget=None,
    resume=False,
    selector=None,
    runner=None,
    progress=None,
    **options,
):
    with RunStore(folder, resume=resume) as store:
        ledger = Ledger(store, in_every_role(model or FunctionModel(by_skill)), budget)
        return await search(
            problem or Toy(),
            template,
            splits or toy_splits(),
            ledger,
            Options(**{"rounds": 8, **options}),
            name="toy",
            selector=selector,
            runner=runner,
            progress=progress,
        )


def _hang_after(folder, calls):
    """Run until `calls` replies were given, then say so and wait to be killed."""

    async def reply(request):
        if len(model.requests) > calls:
            print("hanging", flush=True)
            await asyncio.Event().wait()
        return noisy(request)

    model = FunctionModel(reply)
    asyncio.run(run_toy(folder, model))


if __name__ == "__main__":
    _hang_after(Path(sys.argv[1]), int(sys.argv[2]))
