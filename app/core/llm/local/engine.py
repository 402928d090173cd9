"""Continuous batching: each step reads new prompts and extends every reply in one pass."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

from ...common.errors import TrellisError
from ..model import PromptTooLong, Reply, Request, Usage
from ..structured import visible
from .chat import ChatFormat
from .grammar import to_gbnf
from .llama import Grammar, Input, Llama
from .prefixes import PrefixCache, Slot, shared_length
from .sampling import Sampler, guess

# Tokens in one step. A step cannot be interrupted, so this also bounds the wait for Ctrl-C.
BATCH = 64
SEQUENCES = 64
_ALONE = 48
_AT_ONCE = 16
_WORTH_WAITING = 8
_REMEMBERED = 4096


@dataclass(eq=False)
class _Job:
    request: Request
    future: Future[Reply]
    prompt: list[int]
    limit: int
    written: list[int] = field(default_factory=list)
    slot: Slot = field(init=False)
    sampler: Sampler = field(init=False)
    grammar: Grammar | None = None

    def unread(self) -> list[int]:
        return (self.prompt + self.written)[len(self.slot.tokens) :]


class Engine:
    def __init__(self, llama: Llama) -> None:
        self._llama = llama
        self._chat = ChatFormat(llama)
        self._cache = PrefixCache(llama, SEQUENCES)
        self._waiting: list[_Job] = []
        self._running: list[_Job] = []
        self._past_replies = ""

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, request: Request, future: Future[Reply]) -> None:
        try:
            prompt = self._chat.encode(request.messages)
            if len(prompt) + min(request.max_tokens, 64) > self._llama.longest:
                raise PromptTooLong(
                    f"the prompt has {len(prompt)} tokens, and the local model has room for "
                    f"{self._llama.longest} with its reply (see TRELLIS_CONTEXT)"
                )
        except TrellisError as error:
            _settle(future, error)
            return
        limit = min(len(prompt) + request.max_tokens, self._llama.longest)
        self._waiting.append(_Job(request, future, prompt, limit))

    def step(self) -> None:
        for job in [job for job in self._running if job.future.done()]:
            self._retire(job)
        self._admit()
        if not (plan := self._plan()):
            return
        inputs: list[Input] = []
        first_rows: dict[_Job, int] = {}
        for job, tokens in plan.items():
            start, last = len(job.slot.tokens), len(job.prompt) + len(job.written) - 1
            if start + len(tokens) > last:
                first_rows[job] = len(inputs) + last - start
            inputs += [Input(job.slot.id, at, t, at >= last) for at, t in enumerate(tokens, start)]
            self._cache.extend(job.slot, tokens)
        self._llama.decode(inputs)
        for job, row in first_rows.items():
            self._write(job, row)

    def _admit(self) -> None:
        self._waiting = [job for job in self._waiting if not job.future.done()]
        for job in list(self._waiting):
            if len(self._running) == _AT_ONCE:
                return
            if self._is_being_read(job.prompt):
                continue
            if not (slot := self._cache.open(job.prompt, job.limit)):
                return
            self._waiting.remove(job)
            self._running.append(job)
            job.slot, request = slot, job.request
            try:
                job.grammar = (
                    self._llama.grammar(to_gbnf(request.schema)) if request.schema else None
                )
            except TrellisError as error:
                _settle(job.future, error)
                self._retire(job)
            job.sampler = Sampler(job.grammar, request.temperature, [request.sample, *job.prompt])

    def _is_being_read(self, prompt: list[int]) -> bool:
        """Whether another job is about to put more of this prompt in the cache."""
        readers = [job for job in self._running if not job.written and self._llama.can_rewind]
        coming = max((shared_length(job.prompt, prompt) for job in readers), default=0)
        return coming > 0 and coming > self._cache.longest(prompt)[1] + _WORTH_WAITING

    def _plan(self) -> dict[_Job, list[int]]:
        """Each job's tokens for this step: a long prompt, or replies, short prompts and guesses."""
        # In a full step every token attends over the cells of every sequence in it, so a long
        # prompt is read in steps of its own.
        for job in self._running:
            if len(unread := job.unread()) >= _ALONE:
                return {job: unread[:BATCH]}
        plan: dict[_Job, list[int]] = {}
        room = BATCH
        for job in sorted(self._running, key=lambda job: not job.written):
            if room:
                plan[job] = job.unread()[:room]
                room -= len(plan[job])
        if self._llama.can_rewind and plan and room:
            self._add_guesses(plan, BATCH - room)
        return plan

    def _add_guesses(self, plan: dict[_Job, list[int]], rows: int) -> None:
        """Add as many guessed tokens as give the most progress for the step's cost."""
        guesses = []
        for job in plan:
            known = job.prompt + job.written
            ahead = guess(_as_text(known), self._past_replies)[: max(job.limit - len(known) - 1, 0)]
            guesses += [(chance, job, token) for token, chance in ahead]
        guesses.sort(key=lambda each: -each[0])
        useful = list(accumulate((each[0] for each in guesses[: BATCH - rows]), initial=rows))
        best = max(range(len(useful)), key=lambda count: useful[count] / _cost(rows + count))
        for _, job, token in guesses[:best]:
            plan[job].append(token)

    def _write(self, job: _Job, row: int) -> None:
        """Sample a token, and go on for as long as it is the one that was guessed."""
        while True:
            token = job.sampler.choose(self._llama.logits(row))
            position = len(job.prompt) + len(job.written)
            job.written.append(token)
            finished = self._llama.is_end(token) or self._closes_json(job, token)
            if finished or position + 1 >= job.limit:
                self._cache.cut(job.slot, position)
                self._finish(job, truncated=not finished)
                return
            if job.slot.tokens[position : position + 1] != [token]:
                self._cache.cut(job.slot, position)
                return
            row += 1

    def _closes_json(self, job: _Job, token: int) -> bool:
        closes = self._llama.piece(token).endswith((b"}", b"]"))
        return bool(closes and job.grammar and job.grammar.allows([self._llama.end])[0])

    def _finish(self, job: _Job, *, truncated: bool) -> None:
        text = b"".join(map(self._llama.piece, job.written)).decode(errors="replace")
        remembered = self._past_replies + _as_text(job.prompt[-2:] + job.written)
        self._past_replies = remembered[-_REMEMBERED:]
        self._retire(job)
        _settle(
            job.future, Reply(visible(text), Usage(len(job.prompt), len(job.written)), truncated)
        )

    def _retire(self, job: _Job) -> None:
        self._running.remove(job)
        self._cache.release(job.slot)
        if job.grammar:
            job.grammar.close()


def _cost(rows: int) -> float:
    """A step's relative time. The CPU kernels take rows by 16, 4 and 1, and attention by 64."""
    if rows == BATCH:
        return 38
    return 13 * (rows // 16) + 4 * (rows % 16 // 4) + 2 * (rows % 4)


def _settle(future: Future[Reply], outcome: Reply | BaseException) -> None:
    with suppress(InvalidStateError):  # The caller may cancel at any moment.
        if isinstance(outcome, Reply):
            future.set_result(outcome)
        else:
            future.set_exception(outcome)


def _as_text(tokens: list[int]) -> str:
    return "".join(map(chr, tokens))
