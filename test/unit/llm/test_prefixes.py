from hypothesis import given
from hypothesis import strategies as st

from app.core.llm.local.prefixes import PrefixCache


class Memory:
    """What llama.cpp would hold: for each sequence, cells that are distinct objects."""

    can_rewind = True

    def __init__(self, cells):
        self.cells, self.held = cells, {}

    def share(self, source, target, length):
        assert not self.held.get(target)
        self.held[target] = self.held[source][:length]

    def cut(self, sequence, length):
        del self.held.setdefault(sequence, [])[length:]

    def used(self):
        return len({id(cell) for cells in self.held.values() for cell in cells})


def read(cache, memory, slot, prompt):
    unread = prompt[len(slot.tokens) :]
    cache.extend(slot, unread)
    memory.held.setdefault(slot.id, []).extend([token] for token in unread)
    return len(unread)


def call(cache, memory, prompt):
    slot = cache.open(prompt, len(prompt))
    cost = read(cache, memory, slot, prompt)
    cache.release(slot)
    return cost


@given(st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=12) | st.none(), max_size=40))
def test_every_sequence_holds_its_own_prompt_and_the_cache_never_overflows(events):
    memory = Memory(24)
    cache, running = PrefixCache(memory, 5), []
    for prompt in events:
        if prompt and len(running) < 3 and (slot := cache.open(prompt, len(prompt))):
            running.append((slot, prompt))
        elif running:
            slot, prompt = running.pop(0)
            assert read(cache, memory, slot, prompt) >= 1
            assert [cell[0] for cell in memory.held[slot.id]] == prompt
            assert memory.used() <= memory.cells
            cache.release(slot)
        else:
            assert not prompt, "an idle cache has room for any one prompt"


def test_a_burst_on_one_prefix_does_not_flush_another():
    memory = Memory(5000)
    cache = PrefixCache(memory, 4)
    assert call(cache, memory, [1] * 300 + [0]) == 301
    costs = [call(cache, memory, [2] * 300 + [question]) for question in range(10, 30)]
    assert costs == [301] + [1] * 19
    assert call(cache, memory, [1] * 300 + [5]) == 1


def test_the_least_recently_used_prefix_makes_room():
    memory = Memory(25)
    cache = PrefixCache(memory, 8)
    prefixes = [1, 2, 1, 3, 1, 2]
    costs = [call(cache, memory, [prefix] * 10) for prefix in prefixes]
    assert costs == [10, 10, 1, 10, 1, 10]


def test_a_model_that_cannot_rewind_shares_nothing():
    memory = Memory(25)
    memory.can_rewind = False
    cache = PrefixCache(memory, 4)
    assert [call(cache, memory, [1] * 10) for _ in range(2)] == [10, 10]


def test_finished_calls_do_not_pile_up_in_a_large_cache():
    memory = Memory(50_000)
    cache = PrefixCache(memory, 64)
    call(cache, memory, [1] * 3000)
    for question in range(10, 50):
        call(cache, memory, [2] * 600 + [question] * 500)
    assert memory.used() <= 3000 + 600 + 4 * 500
    assert call(cache, memory, [1] * 3000) == 1
