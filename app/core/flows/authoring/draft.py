"""A flow whose nodes and edges are decided, but some of whose nodes need their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..model.flow import Flow

NEXT = "next_box"
"""In a loop made of a sketch's cycle, the variable that says where to go. No model is shown it."""


@dataclass(frozen=True)
class Brief:
    """What a node must do, in words."""

    does: str = ""
    branches: Mapping[str, str] = field(default_factory=dict)
    """For a branching node, when each port is taken."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """For an end, the kind of each output by name. With none, it gives what reaches it."""
    fault: str = ""
    """What was wrong with the settings that it has now."""
    change: str = ""
    """What its user wants changed in the settings that it has now. The rest must stay."""


@dataclass(frozen=True)
class Draft:
    flow: Flow
    briefs: Mapping[str, Brief] = field(default_factory=dict)
    """By id, the nodes to fill. The others stay as they are."""
    notes: tuple[str, ...] = ()
    """Choices made for the user, who should be told of them."""
    exact: bool = False
    """Whether the user drew the structure, so that no step is added unless it must be."""
