"""Picks the training examples whose wording is nearest to a task."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ..agents.system import Example

# Names and numbers say what a task is about; the words around them say what kind it is.
_NAME = re.compile(r"""(?<!\w)'[^']+'(?!\w)|"[^"]+"|“[^”]+”|(?<=\s)[A-Z]\w*(?: [A-Z]\w*)*""")
_NUMBER = re.compile(r"\d[\d,.]*")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[#@]")
_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d[\d.]*""")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ors?|ers?|ed|ing|es|s|e)$")


def terms(task: str) -> set[str]:
    masked = _NUMBER.sub("#", _NAME.sub("@", task)).lower()
    words = [_SUFFIX.sub("", word) for word in _WORD.findall(masked)]
    return {*words, *(f"{first} {second}" for first, second in pairwise(words))}


def shape(example: Example) -> str:
    """Equal for two queries that differ only in their values."""
    return _LITERAL.sub("?", example.reply) if example.kind == "Cypher" else example.task


class Nearest:
    """Greedy cover of a task's terms, weighted by rarity: each pick adds what the others lack."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = [(example, terms(example.task)) for example in examples]
        counts = Counter(term for _, found in self.examples for term in found)
        self.weights = {
            term: math.log(1 + len(examples) / count) * (0.5 if " " in term else 1)
            for term, count in counts.items()
        }

    def pick(self, task: str, count: int) -> list[Example]:
        """The nearest comes last, beside the task."""
        wanted = {term: self.weights.get(term, 0.0) for term in terms(task)}
        left, picked = self.examples, list[Example]()
        while left and len(picked) < count:
            best, covered = max(left, key=lambda entry: self._score(wanted, entry[1]))
            picked.append(best)
            wanted = {term: w / 2 if term in covered else w for term, w in wanted.items()}
            left = [entry for entry in left if shape(entry[0]) != shape(best)]
        return picked[::-1]

    def _score(self, wanted: dict[str, float], found: set[str]) -> float:
        # fsum gives the same total in any order, and sets have no fixed one.
        shared = math.fsum(weight for term, weight in wanted.items() if term in found)
        return shared / math.sqrt(1 + math.fsum(self.weights[term] for term in found))
