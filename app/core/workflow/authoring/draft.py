"""A flow whose structure stands, and some of whose nodes still need their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...flow.model import Flow


@dataclass(frozen=True)
class Brief:
    """What a node must do, in words."""

    does: str = ""
    branches: Mapping[str, str] = field(default_factory=dict)
    """For a branching node, when each port is taken."""
    fault: str = ""
    """What was wrong with the settings that it has now."""


@dataclass(frozen=True)
class Draft:
    flow: Flow
    briefs: Mapping[str, Brief] = field(default_factory=dict)
    """By id, the nodes to fill. The others stay as they are."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """The kind of each result that a briefed end must give, by name."""
    notes: tuple[str, ...] = ()
    """Choices made for the user, who should be told of them."""
