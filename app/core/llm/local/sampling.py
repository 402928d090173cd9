"""Choosing the next token, and guessing the ones after it."""

import zlib
from collections.abc import Sequence

import numpy as np

from .llama import Grammar, Logits

_TOP_K = 40


class Sampler:
    """The grammar is slow over a whole vocabulary, so it is asked about likely tokens first."""

    def __init__(self, grammar: Grammar | None, temperature: float, seed: Sequence[int]) -> None:
        self._grammar, self._temperature = grammar, temperature
        self._random = np.random.default_rng(zlib.crc32(repr(seed).encode()))

    def choose(self, logits: Logits) -> int:
        grammar = self._grammar
        token = int(logits.argmax())
        if self._temperature > 0 or (grammar and not grammar.allows([token])[0]):
            tokens = np.argpartition(logits, -_TOP_K)[-_TOP_K:]
            if grammar and not len(tokens := tokens[grammar.allows(tokens)]):
                tokens = np.flatnonzero(grammar.allows(np.arange(len(logits))))
            tokens.sort()
            noise = self._random.gumbel(size=len(tokens)) * max(self._temperature, 0)
            token = int(tokens[(logits[tokens] + noise).argmax()])
        if grammar:
            grammar.accept(token)
        return token


def guess(context: str, past: str) -> list[tuple[int, float]]:
    """The tokens that followed this ending before, each with a rough chance that all so far hold.

    Replies copy much from the prompt and from each other. Tokens are characters here, because
    searching a string is fast.
    """
    text = past + context
    for matched in (8, 6, 4, 3, 2, 1):
        ending = context[-matched:]
        if (found := text.rfind(ending, 0, len(text) - 1)) >= 0:
            break
    else:
        return []
    guesses, chance = [], 1.0
    for run, token in enumerate(text[found + len(ending) :][:12], matched):
        chance *= min(run / (run + 1.5), 0.85)
        guesses.append((ord(token), chance))
    return guesses
