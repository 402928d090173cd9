"""The door through which a run calls its models: each request is paid once, within the caps."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple, NoReturn

from ..common.errors import BudgetExhausted, InfrastructureError, InputError
from ..llm.model import Model, Models, PromptTooLong, Reply, Request, Unavailable, Usage, Wrapper
from ..llm.tokens import ceiling
from ..llm.wrappers import before_resend
from ..store.folder import RunStore
from ..store.records import Spend, StopReason
from .options import ROLES, Budget


def _fields(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    # A message without pictures must keep the key that stored caches know it by.
    return {name: field for name, field in vars(value).items() if field or name != "images"}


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
    """A retry does not fit the caps just now, so the call goes back to wait for its turn."""


class Ledger:
    """Caches, counts and caps the calls made through `models`, across restarts.

    A call is written down before it is sent, with the most that it can cost. If no reply
    follows, because the process died or the server fell silent, that amount stays counted
    against the caps.
    """

    def __init__(self, store: RunStore, models: Models, budget: Budget | None = None) -> None:
        self.store = store
        self.budget = budget or Budget()
        self.models = Models(*(_Metered(getattr(models, role), role, self) for role in ROLES))
        self.held = Cost()
        """What calls may not touch for now: the share of the final test."""
        self.reached: StopReason = "budget_tokens"
        """The cap behind the latest BudgetExhausted."""
        self._replies: dict[str, int] = {}
        self._paid = dict.fromkeys(ROLES, Usage())
        self._slack = dict.fromkeys(ROLES, Usage())
        self._unanswered: dict[str, list[tuple[str, Usage]]] = {}
        self._in_flight: dict[str, asyncio.Future[None]] = {}
        self._began = time.monotonic()
        for offset, record in store.calls.scan():
            self._enter(offset, record)
            self.resume_clock(record["seconds"])

    def spend(self) -> Spend:
        lost = sum(
            bound.total
            for key, calls in self._unanswered.items()
            for _, bound in (calls[:-1] if key in self._in_flight else calls)
        )
        return Spend(
            tokens=sum(usage.total for usage in self._paid.values()),
            by_role={role: usage.total for role, usage in self._paid.items()},
            calls=len(self._replies),
            usd=self._dollars(self._paid.items()) if self.budget.prices else None,
            seconds=round(self.seconds(), 3),
            estimated=bool(lost) or any(usage.estimated for usage in self._paid.values()),
            lost_tokens=lost,
        )

    def slack(self) -> Cost:
        """Room that a row's last call needs beyond its true cost, since its bound must fit."""
        calls = [(role, self._slack[role]) for role in ("executor", "judge")]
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
        left = self.budget.minutes * 60 - self.held.seconds - self.seconds()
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
        bound = Usage(ceiling(request), request.max_tokens)
        while key not in self._replies:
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
        def resend() -> None:
            if self._cap_in_the_way(role, bound):
                raise _NoRoom
            self._note("sent", key, role=role, bound=[bound.prompt, bound.completion])

        self._note("sent", key, role=role, bound=[bound.prompt, bound.completion])
        self._in_flight[key] = asyncio.get_running_loop().create_future()
        hook = before_resend.set(resend)
        try:
            reply = await model.complete(request)
        except (InfrastructureError, InputError, PromptTooLong) as error:
            # A server that took the request and then fell silent may have billed it.
            if not isinstance(error, Unavailable) or error.spent == Usage():
                self._note("refused", key)
            raise
        finally:
            before_resend.reset(hook)
            self._in_flight.pop(key).set_result(None)
        usage = [reply.usage.prompt, reply.usage.completion, reply.usage.estimated]
        self._note("answered", key, usage=usage, truncated=reply.truncated, text=reply.text)
        return reply

    def _note(self, call: str, key: str, **fields: Any) -> None:
        record = {"call": call, "key": key, "seconds": round(self.seconds(), 3), **fields}
        self._enter(self.store.calls.append(record), record)

    def _enter(self, offset: int, record: dict[str, Any]) -> None:
        key = record["key"]
        calls = self._unanswered.setdefault(key, [])
        if record["call"] == "sent":
            calls.append((record["role"], Usage(*record["bound"])))
            return
        role, bound = calls.pop()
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
        tokens = self.held.tokens + sum(usage.total for _, usage in calls)
        usd = self.held.usd + self._dollars(calls) if self.budget.usd else 0.0
        return cap_passed(self.budget, Cost(tokens, usd))

    def _dollars(self, calls: Iterable[tuple[str, Usage]]) -> float:
        return sum(self.budget.cost(role, usage) for role, usage in calls)

    def _refuse(self, cap: StopReason) -> NoReturn:
        self.reached = cap
        raise BudgetExhausted(f"the budget of {self.budget.amount(cap)} has no room for more")


class _Metered(Wrapper):
    def __init__(self, inner: Model, role: str, ledger: Ledger) -> None:
        super().__init__(inner)
        self._role = role
        self._ledger = ledger

    async def complete(self, request: Request) -> Reply:
        return await self._ledger.complete(self._role, self.inner, request)


def _key(role: str, model: Model, request: Request) -> str:
    text = _encode([role, model.name, request])
    return hashlib.sha256(text.encode()).hexdigest()[:32]
