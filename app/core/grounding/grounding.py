"""A graph with the indexes by which questions are read against it."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache

from ..glossary.vocabulary import Vocabulary
from .clues import ClueFinder, Clues
from .degrees import Degrees
from .lexicon import Lexicon, Wording
from .proposals import Proposal, propose
from .sketches import Sketcher
from .value_index import ValueIndex

_KEPT = 256


class Grounding:
    """Made once for a graph and a glossary, and shared by threads.

    It keeps its latest results for the day, since several hooks ask about one question.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.values = ValueIndex(vocabulary)
        self._reader = ClueFinder(vocabulary, Lexicon(vocabulary), Degrees(vocabulary), self.values)
        self._sketcher = Sketcher(vocabulary)
        self._lock = threading.Lock()
        self._forget()

    def knowing(self, more: Sequence[Wording]) -> "Grounding":
        """As if the glossary had these wordings too. It shares the index of values."""
        other = copy.copy(self)
        other._reader = replace(self._reader, lexicon=Lexicon(self.vocabulary, more))
        other._forget()
        return other

    def _forget(self) -> None:
        self._kept_clues = lru_cache(_KEPT)(self._clues)
        self._kept_proposals = lru_cache(_KEPT)(self._proposals)

    def clues(self, question: str, synonyms: bool = False) -> Clues:
        return self._kept_clues(question, synonyms, date.today())

    def proposals(self, question: str, synonyms: bool = False) -> list[Proposal]:
        return self._kept_proposals(question, synonyms, date.today())

    def _clues(self, question: str, synonyms: bool, _today: date) -> Clues:
        with self._lock:  # The encoder's vectors are then worked out once.
            return self._reader.find(question, synonyms)

    def _proposals(self, question: str, synonyms: bool, _today: date) -> list[Proposal]:
        return propose(self.clues(question, synonyms), self._sketcher, self.vocabulary.graph)
