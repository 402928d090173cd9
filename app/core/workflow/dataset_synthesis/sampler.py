"""Subgraph samplers. A sample costs a few seeks, whatever the size of the graph."""

import json
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Hashable, Iterator
from itertools import permutations
from typing import Any

from ...graphdb.base import GraphDb, Node, NodeRef, Relationship

_LOOK_AT = 8
"""Relationships read at each node: enough to choose from, however large its degree."""
_EDGES_PER_READ = 3
_STARTS_TRIED = 3
_MOST_AT_ONCE = 64

_Sample = tuple[list[Node], list[Relationship]]
_Walk = Generator[NodeRef, list[Relationship], _Sample]
"""Yields each node that it wants to read, and is sent that node's relationships."""


class SubGraphSampler(ABC):
    @abstractmethod
    def get_random_subgraph(
        self, graph_db: GraphDb, max_depth: int, max_nodes: int, max_edges: int
    ) -> str:
        """JSON text: `nodes` (id, labels, properties), `relationships` (type, start, end, ...)."""


class RandomWalkSampler(SubGraphSampler):
    """Walks from a node not yet started from, taking the labels in turn.

    Each walk draws its own bias between depth and breadth, and favours the relationship types
    that earlier samples had least of. Without a seed, it takes that of its generator.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self.restart(0)

    def restart(self, default_seed: int) -> None:
        """Forget earlier samples, so that the same ones come again."""
        self._random = random.Random(default_seed if self.seed is None else self.seed)
        self._graph: GraphDb | None = None
        self._starts: Iterator[NodeRef] = iter(())
        self._taken: Counter[str] = Counter()
        self._limits = (0, 0, 0)
        self._ready: list[_Sample] = []
        self._at_once = 1

    def get_random_subgraph(
        self, graph_db: GraphDb, max_depth: int, max_nodes: int, max_edges: int
    ) -> str:
        limits = (max_depth, max_nodes, max_edges)
        if graph_db is not self._graph or limits != self._limits:
            self._limits, self._ready, self._at_once = limits, [], 1
        if graph_db is not self._graph:
            self._graph, self._starts = graph_db, self._start_nodes(graph_db)
        if not self._ready:
            walks = [self._sample(graph_db, *limits) for _ in range(self._at_once)]
            self._ready = _in_step(graph_db, walks)
            # Doubling means that at most half of what is sampled ahead goes unused.
            self._at_once = min(2 * self._at_once, _MOST_AT_ONCE)
        return _as_json(*self._ready.pop(0))

    def _sample(self, graph: GraphDb, max_depth: int, max_nodes: int, max_edges: int) -> _Walk:
        nodes: list[Node] = []
        edges: list[Relationship] = []
        # An isolated node is a fair sample, but a poor one: look a little further first.
        for _ in range(_STARTS_TRIED):
            if len(nodes) >= max_nodes or (start := next(self._starts, None)) is None:
                break
            room = max_nodes - len(nodes)
            found, edges = yield from self._walk(graph, start, max_depth, room, max_edges)
            nodes = list({node.ref: node for node in nodes + found}.values())
            if edges or min(max_depth, max_edges) < 1:
                break
        return nodes, edges

    def _start_nodes(self, graph: GraphDb) -> Iterator[NodeRef]:
        labels = [node.label for node in graph.schema().nodes]
        turns = [self._shuffled(graph, label) for label in labels]
        while turns:
            self._random.shuffle(turns)
            for turn in list(turns):
                if (ref := next(turn, None)) is None:
                    turns.remove(turn)
                else:
                    yield ref

    def _shuffled(self, graph: GraphDb, label: str) -> Iterator[NodeRef]:
        """Each node once, then again. A lazy Fisher-Yates shuffle: a draw costs O(1)."""
        refs = graph.node_refs(label)
        while refs:
            moved: dict[int, int] = {}
            for last in range(len(refs) - 1, -1, -1):
                drawn = self._random.randint(0, last)
                yield refs[moved.get(drawn, drawn)]
                moved[drawn] = moved.pop(last, last)

    def _walk(
        self, graph: GraphDb, start: NodeRef, max_depth: int, max_nodes: int, max_edges: int
    ) -> _Walk:
        dfs_bias = self._random.uniform(0.3, 0.7)
        depth, frontier = {start: 0}, [start]
        taken: dict[Hashable, Relationship] = {}
        spare: list[Relationship] = []

        def take(edges: list[Relationship], most: int) -> list[Relationship]:
            """Add up to `most` of these edges to the sample, and return the others."""
            for _ in range(most):
                full = len(depth) >= max_nodes
                edges = [
                    edge
                    for edge in edges
                    if edge.ref not in taken
                    and not (full and (edge.start.ref not in depth or edge.end.ref not in depth))
                ]
                if not edges or len(taken) >= max_edges:
                    break
                edge = self._choose(edges, Counter(edge.type for edge in taken.values()))
                taken[edge.ref] = edge
                self._taken[edge.type] += 1
                for near, far in permutations((edge.start.ref, edge.end.ref)):
                    if far not in depth:
                        depth[far] = depth[near] + 1
                        frontier.append(far)
            return edges

        # Reading a node is the whole cost, so each gives several edges, and its others are kept
        # to fill the sample when the walk has ended.
        while frontier and len(depth) < max_nodes and len(taken) < max_edges:
            ref = frontier.pop(-1 if self._random.random() < dfs_bias else 0)
            if depth[ref] < max_depth:
                spare += take((yield ref), _EDGES_PER_READ)
        take(spare, max_edges)
        nodes = {node.ref: node for edge in taken.values() for node in (edge.start, edge.end)}
        return [nodes.get(ref) or graph.node(ref) for ref in depth], list(taken.values())

    def _choose(self, edges: list[Relationship], in_sample: Counter[str]) -> Relationship:
        """A type first, so that a common one does not crowd out the rest; then one of it."""
        types = sorted({edge.type for edge in edges})
        weights = [1 / ((1 + self._taken[name]) * (1 + in_sample[name])) for name in types]
        [chosen] = self._random.choices(types, weights)
        return self._random.choice([edge for edge in edges if edge.type == chosen])


def _in_step(graph: GraphDb, walks: list[_Walk]) -> list[_Sample]:
    """Advance the walks together, so that each step of them all is one request to a server."""
    done: dict[_Walk, _Sample] = {}
    sent: dict[_Walk, Any] = dict.fromkeys(walks)
    while sent:
        wanted = {}
        for walk, edges in sent.items():
            try:
                wanted[walk] = walk.send(edges)
            except StopIteration as end:
                done[walk] = end.value
        found = graph.neighbourhoods(list(wanted.values()), _LOOK_AT) if wanted else []
        sent = dict(zip(wanted, found, strict=True))
    return [done[walk] for walk in walks]


def _as_json(nodes: list[Node], edges: list[Relationship]) -> str:
    # The database's own ids do not last, so nodes are numbered within the sample.
    ids = {node.ref: f"n{number}" for number, node in enumerate(nodes)}
    listing = {
        "nodes": [
            {"id": ids[node.ref], "labels": list(node.labels), "properties": node.properties}
            for node in nodes
        ],
        "relationships": [
            {
                "type": edge.type,
                "start": ids[edge.start.ref],
                "end": ids[edge.end.ref],
                "properties": edge.properties,
            }
            for edge in edges
        ],
    }
    return json.dumps(listing, ensure_ascii=False)
