"""Ways to make an operator do better, one to a file. `base.Technique` says how to add one."""

from .banking import Banking
from .base import Technique
from .cascade import Cascade
from .examples import Examples
from .linking import Linking
from .mending import Mending
from .proposing import Proposing
from .recalling import Recalling
from .retries import Retries
from .schema_choice import SchemaChoice
from .talking import Talking
from .voting import Voting

TECHNIQUES: list[type[Technique]] = [
    Recalling,
    Talking,
    SchemaChoice,
    Examples,
    Banking,
    Linking,
    Proposing,
    Cascade,
    Voting,
    Retries,
    Mending,
]
"""Hooks run in this order. Of two that wrap the same thing, the earlier is the outer."""
