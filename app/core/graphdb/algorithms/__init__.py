"""Graph algorithms under Chat2Graph's tool names, computed here so that all back ends agree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from ..base import GraphDb, QueryError, Result
from . import arguments as given
from . import measures
from .answers import Answer
from .projection import View, view_of

__all__ = ["ALGORITHMS", "Algorithm", "has_one_answer", "run_algorithm"]

_SEEDS_COMPARED = 5


@dataclass(frozen=True)
class Algorithm:
    description: str
    arguments: type[given.Arguments]
    answer: Callable[[View, Any, int], Answer]
    seeded: bool = False


ALGORITHMS = {
    "PageRankExecutor": Algorithm(
        "The most influential nodes, by PageRank.", given.PageRank, measures.page_rank
    ),
    "BetweennessCentralityExecutor": Algorithm(
        "The nodes on the most shortest paths, by betweenness.",
        given.Betweenness,
        measures.betweenness,
    ),
    "LouvainExecutor": Algorithm(
        "The largest Louvain communities, or one node's.",
        given.Communities,
        measures.louvain,
        seeded=True,
    ),
    "LabelPropagationExecutor": Algorithm(
        "The largest label propagation communities, or one node's.",
        given.Communities,
        measures.label_propagation,
        seeded=True,
    ),
    "ShortestPathExecutor": Algorithm(
        "The shortest path between two named nodes.", given.ShortestPath, measures.shortest_path
    ),
    "NodeSimilarityExecutor": Algorithm(
        "The nodes whose neighbours are most like a named node's (Jaccard).",
        given.Similarity,
        measures.node_similarity,
    ),
    "CommonNeighborsExecutor": Algorithm(
        "The neighbours that two named nodes share.", given.Pair, measures.common_neighbours
    ),
    "KMeansExecutor": Algorithm(
        "K-means clusters of nodes by numeric properties, or one node's cluster.",
        given.KMeans,
        measures.k_means,
        seeded=True,
    ),
}


def run_algorithm(graph: GraphDb, tool: str, arguments: Mapping[str, Any]) -> Result:
    """One call's table, within the graph's row cap. A wrong call raises QueryError."""
    algorithm, checked = _checked(tool, arguments)
    result = algorithm.answer(view_of(graph, checked), checked, 0).result
    cap = graph.limits.rows
    return replace(result, rows=result.rows[:cap], truncated=True) if result.rows[cap:] else result


def has_one_answer(graph: GraphDb, tool: str, arguments: Mapping[str, Any]) -> bool:
    """Whether the table is whole, and owes nothing to a tie, a seed, a sample or a shared name."""
    algorithm, checked = _checked(tool, arguments)
    view = view_of(graph, checked)
    first = algorithm.answer(view, checked, 0)
    seeds = range(1, _SEEDS_COMPARED) if algorithm.seeded else ()
    return (
        first.unique
        and not first.result.truncated
        and len(first.result.rows) <= graph.limits.rows
        and view.tells_apart(first.named)
        and all(algorithm.answer(view, checked, seed) == first for seed in seeds)
    )


def _checked(tool: str, arguments: Mapping[str, Any]) -> tuple[Algorithm, given.Arguments]:
    if (algorithm := ALGORITHMS.get(tool)) is None:
        raise QueryError(f"no algorithm is called {tool!r}; use {', '.join(ALGORITHMS)}")
    try:
        return algorithm, algorithm.arguments.model_validate(arguments)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "arguments"
        takes = ", ".join(algorithm.arguments.model_fields)
        raise QueryError(f"{tool}: {place}: {fault['msg']}; it takes {takes}") from error
