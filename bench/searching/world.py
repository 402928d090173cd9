"""A simulation of a model, a dataset and the edits that a workflow can take.

A workflow is a set of edits. A row is solved when the workflow's skill at the row's topic, plus
noise, passes the row's difficulty. The noise follows the prompt, so any edit that reaches a row
may flip it, as with a real model at temperature zero. The true score has a closed form.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from random import Random
from statistics import NormalDist, fmean

from app.core.dataset.model import Row
from app.core.dataset.splits import Splits, split
from app.core.llm.model import Message, Model, Models, Reply, Request, Usage
from app.core.search.problem import Context, Outcome, Problem, Proposal

Workflow = frozenset[str]
Prompt = tuple[str, ...]

LANDSCAPES = ("sparse", "gradual", "interacting", "dead ends", "fragile", "flat")
ROW_TOKENS = 1000
PROPOSAL_TOKENS = 3000
TEMPLATE: Workflow = frozenset()

_OTHERS = ("a", "b", "c", "d", "e", "f")
_KINDS = ("examples", "retry", *_OTHERS)
_VARIANTS = 8
_TOPICS = 4
_NOISE = 0.5
"""Against a spread of 1 in difficulty. An idle edit then flips a fifth of the rows at most."""
_SPREAD = math.hypot(1, _NOISE)
_ERRORS = 0.5
"""The share of failures that a retry can see."""
_NORMAL = NormalDist()


@dataclass(frozen=True)
class _Edit:
    kind: str
    skill: float
    tokens: int
    topic: int | None
    """Set for an edit to one expert, which only the rows of its topic reach."""


class World(Model):
    """One seeded landscape, which also plays the model in every role."""

    name = "simulation"

    def __init__(self, landscape: str, seed: int, rows: int) -> None:
        self._salt = f"{landscape} {seed} {rows}"
        rng = Random(self._salt)
        p, q, r, s, t, u = rng.sample(_OTHERS, len(_OTHERS))
        # The template's score, the mean skill that each kind adds, and what pairs of kinds add.
        start, means, self._pairs = {
            "sparse": (0.25, {"examples": 0.5, "retry": 0.3, p: 0.15, q: -0.3}, {}),
            "gradual": (0.5, dict.fromkeys(("examples", "retry", p, q, r), 0.15) | {s: -0.2}, {}),
            "interacting": (
                0.3,
                {"examples": 0.25, p: 0.1, r: 0.1, t: -0.2},
                {(p, q): 0.5, (r, s): 0.4, ("examples", u): -0.3},
            ),
            "dead ends": (
                0.3,
                {"examples": 0.3, p: 0.4, q: 0.3, r: 0.3, s: -0.2},
                {(p, q): -0.4, (p, r): -0.4, (p, "examples"): -0.4},
            ),
            "fragile": (0.4, {"examples": 0.4, p: 0.3} | dict.fromkeys((q, r, s, t), -0.3), {}),
            "flat": (0.4, {}, {}),
        }[landscape]
        self._start = _NORMAL.inv_cdf(start) * _SPREAD
        self._edits = {
            f"{kind}.{variant}": _Edit(
                kind,
                skill=means.get(kind, 0) * rng.uniform(0.4, 1.6)
                + rng.gauss(0, 0.05) * (landscape != "flat"),
                tokens={"examples": 500, "retry": 0}.get(kind, 50),
                topic=rng.randrange(_TOPICS) if kind in _OTHERS and rng.random() < 0.3 else None,
            )
            for kind in _KINDS
            for variant in range(_VARIANTS)
        }
        self._difficulty = [rng.gauss(0, 1) for _ in range(rows)]
        self.splits: Splits = split([Row(task=str(number)) for number in range(rows)], seed)
        self.models = Models(self, self, self)
        self.prompt = cache(self._prompt)
        self._skill = cache(self._skill_of)

    def true_score(self, workflow: Workflow) -> float:
        """What an endless test split would show."""
        rescue = _ERRORS * self._rescue(workflow)
        skills = (self._skill(self.prompt(workflow, topic)) for topic in range(_TOPICS))
        return fmean(p + (1 - p) * rescue for p in (_NORMAL.cdf(s / _SPREAD) for s in skills))

    def examples_score(self) -> float:
        """The template's score with examples chosen at random."""
        choices = (frozenset({f"examples.{variant}"}) for variant in range(_VARIANTS))
        return fmean(map(self.true_score, choices))

    def voting_score(self, votes: int) -> float:
        """The template's score when it takes the majority of an odd number of samples."""
        score = []
        for step in range(200):
            difficulty = _NORMAL.inv_cdf((step + 0.5) / 200)
            p = _NORMAL.cdf((self._start - difficulty) / _NOISE)
            wins = range(votes // 2 + 1, votes + 1)
            score.append(sum(math.comb(votes, k) * p**k * (1 - p) ** (votes - k) for k in wins))
        return fmean(score)

    def _prompt(self, workflow: Workflow, topic: int) -> Prompt:
        """The edits that shape a row's first call."""
        edits = ((name, self._edits[name]) for name in sorted(workflow))
        return tuple(name for name, e in edits if e.kind != "retry" and e.topic in (None, topic))

    def tokens(self, prompt: Prompt) -> int:
        return ROW_TOKENS + sum(self._edits[name].tokens for name in prompt)

    async def complete(self, request: Request) -> Reply:
        text = request.messages[0].content
        call, row, *names = text.split()
        if call == "edit":
            return Reply("", Usage(PROPOSAL_TOKENS - 200, 200))
        prompt = tuple(name for name in names if not name.startswith("retry"))
        digest = hashlib.blake2b(f"{self._salt} {text}".encode(), digest_size=8).digest()
        first, second = ((int.from_bytes(half) + 0.5) / 2**32 for half in (digest[:4], digest[4:]))
        if call == "retry":
            answer = "right" if first < self._rescue(frozenset(names)) else "wrong"
        elif self._skill(prompt) + _NOISE * _NORMAL.inv_cdf(first) > self._difficulty[int(row)]:
            answer = "right"
        else:
            answer = "error" if second < _ERRORS else "wrong"
        return Reply(answer, Usage(self.tokens(prompt) - 60, 60))

    def _skill_of(self, prompt: Prompt) -> float:
        """Each further edit of a kind adds half as much as a stronger one."""
        skill, seen = self._start, Counter[str]()
        for edit in sorted((self._edits[name] for name in prompt), key=lambda e: -abs(e.skill)):
            skill += edit.skill * 0.5 ** seen[edit.kind]
            seen[edit.kind] += 1
        return skill + sum(more for (a, b), more in self._pairs.items() if a in seen and b in seen)

    def _rescue(self, workflow: Workflow) -> float:
        retries = (self._edits[name] for name in workflow if name.startswith("retry"))
        return max([0.0, *(edit.skill for edit in retries)])


class Simulated(Problem[Workflow]):
    """Every method runs and edits workflows through this class. No kind has a head start."""

    def __init__(self, world: World, *, pay_once: bool = True) -> None:
        self._world = world
        self._pay_once = pay_once
        self._calls = 0

    def dump(self, candidate: Workflow) -> str:
        return " ".join(sorted(candidate))

    def load(self, text: str) -> Workflow:
        return frozenset(text.split())

    def kinds(self, candidate: Workflow) -> Mapping[str, float]:
        return dict.fromkeys(_KINDS + ("simplify",) * bool(candidate), 1.0)

    def estimate(self, candidate: Workflow, row: Row) -> int:
        return self._world.tokens(self._world.prompt(candidate, _topic(row)))

    async def edit(self, kind: str, parent: Workflow, models: Models, rng: Random) -> Workflow:
        await self._call(models.optimizer, f"edit {rng.random()}", PROPOSAL_TOKENS)
        if kind == "simplify":
            return parent - {rng.choice(sorted(parent))}
        unused = sorted({f"{kind}.{variant}" for variant in range(_VARIANTS)} - parent)
        return parent | {rng.choice(unused)} if unused else parent

    async def propose(self, kind: str, context: Context[Workflow]) -> Proposal[Workflow]:
        # As a real expander does, it pays to see failures, and gives those rows up for the race.
        studied = [row.id for row, _ in (await context.outcomes(2))[:2]]
        child = await self.edit(kind, context.parent, context.models, context.rng)
        return Proposal(child, kind, studied=studied)

    async def run(self, candidate: Workflow, row: Row, models: Models) -> Outcome:
        prompt = self._world.prompt(candidate, _topic(row))
        text, tokens = " ".join([row.task, *prompt]), self._world.tokens(prompt)
        first = answer = await self._call(models.executor, f"answer {text}", tokens)
        if first == "error" and (retries := _retries(candidate)):
            answer = await self._call(models.executor, f"retry {text} {retries}", tokens)
            tokens *= 2
        return Outcome(float(answer == "right"), answer=answer, trace=first, tokens=tokens)

    def reaches(self, parent: Workflow, child: Workflow, row: Row, outcome: Outcome) -> bool:
        before, after = (self._world.prompt(each, _topic(row)) for each in (parent, child))
        retried = outcome.trace == "error" and _retries(parent) != _retries(child)
        return not self._pay_once or before != after or retried

    async def _call(self, model: Model, text: str, tokens: int) -> str:
        self._calls += 1
        # The text stands for a far longer prompt, so the cap on the reply bounds the whole call.
        sample = 0 if self._pay_once else self._calls
        request = Request((Message("user", text),), max_tokens=tokens, sample=sample)
        return (await model.complete(request)).text


def _topic(row: Row) -> int:
    return int(row.task) % _TOPICS


def _retries(workflow: Workflow) -> str:
    return " ".join(sorted(name for name in workflow if name.startswith("retry")))
