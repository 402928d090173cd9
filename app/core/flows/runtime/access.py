"""What a run may reach, and what stands in for the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ...agents.runtime.mcp import Server, Tool
from .recording import Recording

TOP_K = 4
"""How many passages a knowledge node gives unless it says, as on Dify."""


class Passage(Protocol):
    @property
    def document(self) -> str: ...

    @property
    def text(self) -> str: ...


class Knowledge(Protocol):
    """The user's documents. `retrieval.knowledge` has the one that the commands use."""

    name: str
    checksum: str

    def search(self, query: str, k: int, within: Sequence[str]) -> Sequence[tuple[Passage, float]]:
        """The best `k` passages with their scores, from the subfolders named `within`, if any."""


@dataclass(frozen=True)
class Access:
    """What a run may reach, and for how long. By default that is the model alone."""

    hosts: Sequence[str] = ()
    fixtures: Mapping[str, Any] = field(default_factory=dict)
    """A node's outputs, or just its text, under its id, its title or its tool's name."""
    tools: Sequence[tuple[Server, Tool]] = ()
    seconds: float = 1200
    sandbox_seconds: float = 10
    knowledge: Knowledge | None = None
    recording: Recording | None = None
    placeholders: bool = False
    """Whether a step that cannot run here gives placeholders, rather than stopping the run."""

    def tool_called(self, names: Sequence[str]) -> tuple[Server, Tool] | None:
        return next((pair for name in names for pair in self.tools if pair[1].name == name), None)
