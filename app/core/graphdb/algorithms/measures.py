"""The algorithms. Each takes a view, its arguments and a seed, which only some of them use."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from itertools import islice
from typing import Any, TypeVar

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from ..base import QueryError, Result
from . import arguments as given
from .answers import Answer, grouping, listing, ranking
from .projection import Projection, View

BETWEENNESS_STEPS = 5_000_000
"""Exact betweenness costs nodes times relationships. Past this it is estimated from a sample."""

_DAMPING = 0.85
_KMEANS_STARTS = 8

T = TypeVar("T")


def _kept(compute: Callable[..., T]) -> Callable[..., T]:
    """Work a result out once for a projection, and let it go when the projection goes."""

    @wraps(compute)
    def recall(projection: Projection, *settings: Any) -> T:
        key = (compute.__name__, *settings)
        if key not in projection.memo:
            projection.memo[key] = compute(projection, *settings)
        return projection.memo[key]

    return recall


def page_rank(view: View, arguments: given.PageRank, seed: int) -> Answer:
    return ranking(view, _page_ranks(view.projection, arguments.directed), "score", arguments.top_k)


@_kept
def _page_ranks(projection: Projection, directed: bool) -> dict[int, float]:
    """Power iteration, as networkx does it, without the SciPy that its version needs."""
    size = len(projection.vertices)
    edges = projection.edges if directed else sorted(projection.undirected.to_directed().edges)
    starts, ends = np.array(edges, dtype=int).reshape(-1, 2).T
    degrees = np.bincount(starts, minlength=size)
    ranks = np.ones(size) / size
    for _ in range(200):  # The error shrinks by the damping factor each time: to below 1e-14.
        passed = _DAMPING * np.bincount(ends, ranks[starts] / degrees[starts], minlength=size)
        ranks = passed + (1 - passed.sum()) / size
    return dict(enumerate(ranks.tolist()))


def betweenness(view: View, arguments: given.Betweenness, seed: int) -> Answer:
    scores, exact = _betweenness(view.projection, arguments.directed)
    answer = ranking(view, scores, "score" if exact else "estimate", arguments.top_k)
    return replace(answer, unique=answer.unique and exact)


@_kept
def _betweenness(projection: Projection, directed: bool) -> tuple[dict[int, float], bool]:
    graph = projection.directed if directed else projection.undirected
    sources = BETWEENNESS_STEPS // max(graph.number_of_edges() + len(graph), 1)
    exact = sources >= len(graph)
    scores = nx.betweenness_centrality(graph, None if exact else sources, normalized=False, seed=0)
    return dict.fromkeys(range(len(projection.vertices)), 0.0) | scores, exact


def louvain(view: View, arguments: given.Communities, seed: int) -> Answer:
    groups = _communities(view.projection, nx.community.louvain_communities, seed)
    return grouping(view, groups, arguments.node, arguments.top_k)


def label_propagation(view: View, arguments: given.Communities, seed: int) -> Answer:
    groups = _communities(view.projection, nx.community.fast_label_propagation_communities, seed)
    return grouping(view, groups, arguments.node, arguments.top_k)


@_kept
def _communities(projection: Projection, detect: Callable[..., Any], seed: int) -> list[set[int]]:
    graph = projection.undirected
    alone = [{node} for node in range(len(projection.vertices)) if node not in graph]
    return [*(detect(graph, seed=seed) if graph else ()), *alone]


def shortest_path(view: View, arguments: given.ShortestPath, seed: int) -> Answer:
    graph = view.projection.directed if arguments.directed else view.projection.undirected
    source, target = view.find(arguments.source), view.find(arguments.target)
    paths = []
    if source == target:
        paths = [[source]]
    elif source in graph and target in graph and nx.has_path(graph, source, target):
        paths = list(islice(nx.all_shortest_paths(graph, source, target), 2))
    rows = [[len(path) - 1, [view.name(node) for node in path]] for path in paths[:1]]
    return Answer(Result(["hops", "path"], rows), paths[0] if paths else (), len(paths) < 2)


def node_similarity(view: View, arguments: given.Similarity, seed: int) -> Answer:
    node, graph = view.find(arguments.node), view.projection.undirected
    own = view.projection.neighbours(node)
    shared = Counter(other for between in own for other in graph[between] if other != node)
    scores = {other: n / (len(own) + len(graph[other]) - n) for other, n in shared.items()}
    return ranking(view, scores, "similarity", arguments.top_k)


def common_neighbours(view: View, arguments: given.Pair, seed: int) -> Answer:
    first, second = view.find(arguments.source), view.find(arguments.target)
    shared = view.projection.neighbours(first) & view.projection.neighbours(second)
    # Here the label is that of the two nodes. What they share often has another.
    return listing(replace(view, label=None), shared)


def k_means(view: View, arguments: given.KMeans, seed: int) -> Answer:
    groups = _clusters(view.projection, view.properties, arguments.k, seed)
    return grouping(view, groups, arguments.node, arguments.k)


@_kept
def _clusters(projection: Projection, names: tuple[str, ...], k: int, seed: int) -> list[list[int]]:
    """The tightest of several runs, on standardized values. A node that lacks one is left out."""
    points = {
        node: values
        for node, vertex in enumerate(projection.vertices)
        if (values := _numbers(vertex.properties, names))
    }
    if len({*points.values()}) < k:
        raise QueryError(f"fewer than {k} nodes have different numbers in {', '.join(names)}")
    data = np.array([*points.values()], dtype=float)
    data = (data - data.mean(axis=0)) / np.where(data.std(axis=0) > 0, data.std(axis=0), 1)
    rng = np.random.default_rng(seed)
    _, assigned = min((_lloyd(data, k, rng) for _ in range(_KMEANS_STARTS)), key=lambda run: run[0])
    return [np.array([*points])[assigned == cluster].tolist() for cluster in range(k)]


def _numbers(properties: dict[str, Any], names: tuple[str, ...]) -> tuple[float, ...]:
    values: tuple[Any, ...] = tuple(properties.get(name) for name in names)
    return values if all(type(v) in (int, float) and abs(v) < np.inf for v in values) else ()


def _lloyd(data: NDArray[Any], k: int, rng: np.random.Generator) -> tuple[float, NDArray[Any]]:
    """One run from a k-means++ start: its squared error, and each point's cluster."""

    def distances(centres: list[NDArray[Any]]) -> NDArray[Any]:
        return np.array([((data - centre) ** 2).sum(axis=1) for centre in centres])

    centres = [rng.choice(data)]
    nearest = distances(centres)[0]
    while len(centres) < k and nearest.any():
        centres.append(rng.choice(data, p=nearest / nearest.sum()))
        nearest = np.minimum(nearest, distances(centres[-1:])[0])
    assigned = np.full(len(data), -1)
    for _ in range(100):
        apart = distances(centres)
        previous, assigned = assigned, apart.argmin(axis=0)
        if (previous == assigned).all():
            break
        centres = [data[assigned == cluster].mean(axis=0) for cluster in np.unique(assigned)]
    return round(float(apart.min(axis=0).sum()), 9), assigned
