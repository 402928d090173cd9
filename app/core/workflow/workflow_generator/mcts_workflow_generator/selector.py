"""Selectors choose the node to expand. They are generic, so they live with the search."""

from ....search.selectors import MixedProbabilitySelector, RoundLog, Selector, TreeSelector

__all__ = ["MixedProbabilitySelector", "RoundLog", "Selector", "TreeSelector"]
