"""What every target is written from, and what it gives back."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ..agents.system import AgentSystem, Operator
from ..common.errors import InputError
from ..graphdb.schema import Schema
from ..search.history import History


@dataclass(frozen=True)
class Source:
    system: AgentSystem
    """With at least one expert, and without its secrets."""
    run: History | None
    """None for a workflow that lies in no run folder."""
    graph_schema: Schema | None
    """None when no graph was given."""
    schema_text: str
    """As a model reads it. Empty if neither a graph nor the run supplies it."""
    examples: int
    """How many examples a prompt is filled up to."""

    @property
    def operator(self) -> Operator:
        """The one to keep, for a target with one prompt: it writes the query, or else answers."""
        writers = self.system.operators_with_cypher()
        return writers[0] if writers else self.system.operator(self.system.experts[0].order()[-1])

    def required_schema(self) -> str:
        if not self.schema_text:
            raise InputError("no prompt of a run holds this workflow's whole schema: give --graph")
        return self.schema_text


@dataclass(frozen=True)
class Export:
    files: dict[str, str]
    """The text of each, by its name."""
    usage: str
    """Markdown that says what the files are, and how to use them."""
    lost: list[str]
    warnings: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many examples or rows were left out, by the reason."""


Target = Callable[[Source], Export]
