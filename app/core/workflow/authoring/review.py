"""The reviewer: the cheapest stage first, stopping at the first that finds a fault."""

from .evidence import Fault, Review

__all__ = ["Fault", "Review"]
