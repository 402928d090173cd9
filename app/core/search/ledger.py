"""A run's model calls all go through here: each request is paid once, within the caps."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, NoReturn

from ..common.errors import BudgetExhausted, TrellisError
from ..llm.meter import Meter, meter
from ..llm.model import Model, Models, Reply, Request, Unavailable, Usage, Wrapper
from ..llm.tokens import ceiling
from ..store.folder import RunStore
from ..store.records import Spend, StopReason
from .options import ROLES, Budget


def _fields(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    # A request without images must keep the key that stored caches know it by.
    return {name: x for name, x in vars(value).items() if x or name != "images"}


_encode = json.JSONEncoder(default=_fields).encode


class Cost(NamedTuple):
    tokens: float = 0.0
    usd: float = 0.0
    seconds: float = 0.0

    def plus(self, other: "Cost", times: float = 1.0) -> "Cost":
        return Cost(
            self.tokens + other.tokens * times,
            self.usd + other.usd * times,
            self.seconds + other.seconds * times,
        )

    @classmethod
    def of(cls, spend: Spend) -> "Cost":
        return cls(spend.tokens, spend.usd or 0.0, spend.seconds)


def cap_passed(budget: Budget, cost: Cost) -> StopReason | None:
    if budget.tokens is not None and cost.tokens > budget.tokens:
        return "budget_tokens"
    if budget.usd is not None and cost.usd > budget.usd:
        return "budget_usd"
    if budget.minutes is not None and cost.seconds > budget.minutes * 60:
        return "budget_minutes"
    return None


class _NoRoom(Exception):
    """A try needs more room than was set aside, so the call goes back to wait for its turn."""


class Ledger:
    """Caches, counts and caps the calls made through `models`, across restarts.

    A call is written down before it is sent, with the most that it can cost. If no reply
    follows, because the process died or the server fell silent, that amount stays counted
    against the caps. A refusal frees it. A reply that was billed and had to be discarded is
    counted, and not cached.
    """

    def __init__(self, store: RunStore, models: Models, budget: Budget | None = None) -> None:
        self.store = store
        self.budget = budget or Budget()
        roles = models.by_role()
        self.models = Models(**{role: _Metered(model, role, self) for role, model in roles.items()})
        self.reserved = Cost()
        """The part of the budget that is kept for the final test."""
        self.reached: StopReason = "budget_tokens"
        """The cap behind the latest BudgetExhausted."""
        self._replies: dict[str, int] = {}
        self._paid = dict.fromkeys(ROLES, Usage())
        self._slack = dict.fromkeys(ROLES, Usage())
        self._unanswered: dict[str, list[tuple[str, Usage]]] = {}
        self._in_flight: dict[str, asyncio.Future[None]] = {}
        self._headroom: dict[str, int] = {}
        """By a model's name, the tokens that its calls need for reasoning."""
        self._began = time.monotonic()
        for offset, record in store.calls.scan():
            self._apply(offset, record)
            self.resume_clock(record["seconds"])

    def spend(self) -> Spend:
        lost = sum(
            bound.total
            for key, calls in self._unanswered.items()
            for _, bound in (calls[:-1] if key in self._in_flight else calls)
        )
        return Spend(
            tokens=sum(usage.total for usage in self._paid.values()),
            by_role={role: self._paid[role].total for role in self.models.by_role()},
            calls=len(self._replies),
            usd=self._dollars(self._paid.items()) if self.budget.prices else None,
            seconds=round(self.seconds(), 3),
            estimated=bool(lost) or any(usage.estimated for usage in self._paid.values()),
            lost_tokens=lost,
            cached_tokens=sum(usage.cached for usage in self._paid.values()),
        )

    def slack(self) -> Cost:
        """The most by which a call's upper bound has exceeded its cost. A call needs that room."""
        calls = [(role, self._slack[role]) for role in ROLES if role != "optimizer"]
        return Cost(max(u.total for _, u in calls), max(self.budget.cost(*c) for c in calls))

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def resume_clock(self, seconds: float) -> None:
        """Make the clock read at least what an earlier process recorded."""
        self._began = min(self._began, time.monotonic() - seconds)

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Cancel the work inside when the minutes run out."""
        if self.budget.minutes is None:
            yield
            return
        left = self.budget.minutes * 60 - self.reserved.seconds - self.seconds()
        if left <= 0:
            self._refuse("budget_minutes")
        try:
            async with asyncio.timeout(left) as timer:
                yield
        except TimeoutError:
            if not timer.expired():
                raise
            self._refuse("budget_minutes")

    async def complete(self, role: str, model: Model, request: Request) -> Reply:
        key = _key(role, model, request)
        longest_prompt = ceiling(request)
        while key not in self._replies:
            bound = Usage(longest_prompt, request.max_tokens + self._headroom.get(model.name, 0))
            if key in self._in_flight:
                await asyncio.wait([self._in_flight[key]])
            elif (cap := self._cap_in_the_way(role, bound)) is None:
                with suppress(_NoRoom):
                    async with self.in_time():
                        return await self._pay(key, role, model, request, bound)
            elif self._in_flight:  # They will cost less than their bounds, which frees room.
                await asyncio.wait(self._in_flight.values(), return_when=asyncio.FIRST_COMPLETED)
            else:
                self._refuse(cap)
        record = self.store.calls.read(self._replies[key])
        return Reply(record["text"], Usage(*record["usage"]), record["truncated"])

    async def _pay(
        self, key: str, role: str, model: Model, request: Request, bound: Usage
    ) -> Reply:
        self._write("sent", key, role=role, bound=[bound.prompt, bound.completion])
        self._in_flight[key] = asyncio.get_running_loop().create_future()
        outer = meter.set(_Reservation(self, key, role, model.name, request, bound))
        try:
            reply = await model.complete(request)
        except TrellisError as error:
            # A server that took the request and then fell silent may have billed it.
            if not isinstance(error, Unavailable) or error.spent == Usage():
                self._write("refused", key)
            raise
        finally:
            meter.reset(outer)
            self._in_flight.pop(key).set_result(None)
        usage = _stored(reply.usage)
        self._write("answered", key, usage=usage, truncated=reply.truncated, text=reply.text)
        return reply

    def _write(self, call: str, key: str, **fields: Any) -> None:
        record = {"call": call, "key": key, "seconds": round(self.seconds(), 3), **fields}
        self._apply(self.store.calls.append(record), record)

    def _apply(self, offset: int, record: dict[str, Any]) -> None:
        key = record["key"]
        calls = self._unanswered.setdefault(key, [])
        if record["call"] == "sent":
            calls.append((record["role"], Usage(*record["bound"])))
            return
        if record["call"] == "discarded":
            self._paid[calls[-1][0]] += Usage(*record["usage"])
            return
        role, bound = calls.pop()
        self._headroom |= record.get("headroom", {})
        if record["call"] == "answered":
            usage, slack = Usage(*record["usage"]), self._slack[role]
            self._replies[key] = offset
            self._paid[role] += usage
            self._slack[role] = Usage(
                max(slack.prompt, bound.prompt - usage.prompt),
                max(slack.completion, bound.completion - usage.completion),
            )
            if not usage.estimated:  # Now the true size of a lost copy's prompt is known.
                calls[:] = [(role, Usage(usage.prompt, bound.completion))] * len(calls)
        if not calls:
            del self._unanswered[key]

    def _cap_in_the_way(self, role: str, bound: Usage) -> StopReason | None:
        calls = [*self._paid.items(), *chain(*self._unanswered.values()), (role, bound)]
        tokens = self.reserved.tokens + sum(usage.total for _, usage in calls)
        usd = self.reserved.usd + self._dollars(calls) if self.budget.usd else 0.0
        return cap_passed(self.budget, Cost(tokens, usd))

    def _dollars(self, calls: Iterable[tuple[str, Usage]]) -> float:
        return sum(self.budget.cost(role, usage) for role, usage in calls)

    def _refuse(self, cap: StopReason) -> NoReturn:
        self.reached = cap
        raise BudgetExhausted(f"the budget of {self.budget.amount(cap)} has no room for more")


@dataclass
class _Reservation(Meter):
    """The room that the ledger holds for one call, over all of its tries."""

    ledger: Ledger
    key: str
    role: str
    name: str
    request: Request
    bound: Usage
    charged: bool = False

    @property
    def headroom(self) -> int:
        return self.bound.completion - self.request.max_tokens

    def admit(self, max_tokens: int, *, after_loss: bool = False) -> None:
        ledger, bound = self.ledger, self.bound
        if after_loss:
            if ledger._cap_in_the_way(self.role, bound):
                raise _NoRoom
            ledger._write("sent", self.key, role=self.role, bound=[bound.prompt, bound.completion])
        elif max_tokens > bound.completion:
            needed = max_tokens - self.request.max_tokens
            ledger._write("refused", self.key, headroom={self.name: needed})
            raise _NoRoom
        elif self.charged and ledger._cap_in_the_way(self.role, Usage()):
            ledger._write("refused", self.key)
            raise _NoRoom

    def discard(self, usage: Usage) -> Usage:
        if usage.total:
            self.ledger._write("discarded", self.key, usage=_stored(usage))
            self.charged = True
        return Usage()


def _stored(usage: Usage) -> list[int]:
    cached = [usage.cached] if usage.cached else []
    return [usage.prompt, usage.completion, usage.estimated, *cached]


class _Metered(Wrapper):
    def __init__(self, inner: Model, role: str, ledger: Ledger) -> None:
        super().__init__(inner)
        self._role = role
        self._ledger = ledger

    async def complete(self, request: Request) -> Reply:
        return await self._ledger.complete(self._role, self.inner, request)


def _key(role: str, model: Model, request: Request) -> str:
    text = _encode([role, model.name, request, *([model.effort] if model.effort else [])])
    return hashlib.sha256(text.encode()).hexdigest()[:32]
