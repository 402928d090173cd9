"""What every workflow generator offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class WorkflowGenerationResult:
    best_score: float
    """The winner's score during the search. The held-out scores are `metadata["test"]`."""
    best_round: int
    artifacts_path: Path
    """The run folder. The winner is its `workflow.yml`."""
    metadata: dict[str, Any]
    """What `trellis optimize --json` prints."""


class WorkflowGenerator(ABC):
    @abstractmethod
    async def generate(self) -> WorkflowGenerationResult:
        """Search, and return the best workflow found."""
