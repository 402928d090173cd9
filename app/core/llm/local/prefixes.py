"""Which tokens each sequence has in the attention cache, so that no prefix is read twice."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Protocol

# Attention scans the mask of every cell in use, so cells that are only kept slow down each step.
_KEPT_CELLS = 1536
_KEPT_SEQUENCES = 4
"""So many are kept whatever their length: one for each role or operator that takes turns."""


class Memory(Protocol):
    cells: int
    can_rewind: bool

    def share(self, source: int, target: int, length: int) -> None: ...

    def cut(self, sequence: int, length: int) -> None: ...


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    return bisect_left(range(min(len(a), len(b))), True, key=lambda n: a[: n + 1] != b[: n + 1])


@dataclass(eq=False)
class Slot:
    """One sequence. `cells` names the cell of each token, to tell which are shared."""

    id: int
    limit: int
    tokens: list[int] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)


class PrefixCache:
    """Sequences at work, and finished ones kept for their prefixes until room is needed."""

    def __init__(self, memory: Memory, sequences: int) -> None:
        self._memory = memory
        self._free = list(range(sequences))
        self._busy: list[Slot] = []
        self._idle: list[Slot] = []  # Oldest first.
        self._new_cells = count()

    def longest(self, prompt: list[int]) -> tuple[Slot | None, int]:
        """The sequence that has the most of a prompt. Its last token is always read anew."""
        slots = [*self._busy, *reversed(self._idle)] if self._memory.can_rewind else []
        matches = ((slot, shared_length(slot.tokens, prompt)) for slot in slots)
        slot, length = max(matches, key=lambda match: match[1], default=(None, 0))
        return slot, min(length, len(prompt) - 1)

    def open(self, prompt: list[int], limit: int) -> Slot | None:
        """A sequence that starts with what is cached and may grow to `limit`, if there is room."""
        source, length = self.longest(prompt)
        slot = Slot(-1, limit)
        if source:
            slot.tokens, slot.cells = source.tokens[:length], source.cells[:length]
        busy = [*self._busy, slot]
        room = self._memory.cells - sum(each.limit - len(each.cells) for each in busy)
        if _cells(busy) > room:
            return None
        slot.id = self._free.pop()
        if source and length:
            self._memory.share(source.id, slot.id, length)
        self._busy = busy
        if not self._free:
            self._evict(self._most_redundant())
        while self._idle and _cells(busy + self._idle) > room:
            self._evict(self._idle[0])
        most = _cells(busy) + _KEPT_CELLS
        while len(self._idle) > _KEPT_SEQUENCES and _cells(busy + self._idle) > most:
            self._evict(self._most_redundant())
        return slot

    def extend(self, slot: Slot, tokens: Sequence[int]) -> None:
        slot.tokens += tokens
        slot.cells += islice(self._new_cells, len(tokens))

    def cut(self, slot: Slot, length: int) -> None:
        if length < len(slot.tokens):
            self._memory.cut(slot.id, length)
            del slot.tokens[length:], slot.cells[length:]

    def release(self, slot: Slot) -> None:
        self._busy.remove(slot)
        self._idle.append(slot)
        if not self._memory.can_rewind:
            self._evict(slot)

    def _most_redundant(self) -> Slot:
        """The oldest that is mostly held by a newer one, so that a burst flushes no prefix."""
        for index, slot in enumerate(self._idle):
            newer = self._idle[index + 1 :] + self._busy
            kept = max(shared_length(slot.cells, other.cells) for other in newer)
            if len(slot.cells) - kept <= max(160, kept):
                return slot
        return self._idle[0]

    def _evict(self, slot: Slot) -> None:
        self._memory.cut(slot.id, 0)
        self._idle.remove(slot)
        self._free.append(slot.id)


def _cells(slots: Iterable[Slot]) -> int:
    return len(set().union(*(slot.cells for slot in slots)))
