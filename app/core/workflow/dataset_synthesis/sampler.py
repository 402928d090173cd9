"""Subgraph samplers. A sample costs a few seeks, whatever the size of the graph."""

import json
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator

from ...graphdb.base import GraphDb, Node, NodeRef, Relationship

_LOOK_AT = 32
"""Relationships read at each node: enough to choose from, however large its degree."""
_TRIES_PER_START = 3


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

    def get_random_subgraph(
        self, graph_db: GraphDb, max_depth: int, max_nodes: int, max_edges: int
    ) -> str:
        if graph_db is not self._graph:
            self._graph, self._starts = graph_db, self._start_nodes(graph_db)
        nodes: list[Node] = []
        edges: list[Relationship] = []
        # An isolated node is a fair sample, but a poor one: look a little further first.
        for _ in range(_TRIES_PER_START):
            if len(nodes) >= max_nodes or (start := next(self._starts, None)) is None:
                break
            found, edges = self._walk(
                graph_db, graph_db.node(start), max_depth, max_nodes - len(nodes), max_edges
            )
            nodes = list({node.ref: node for node in nodes + found}.values())
            if edges or min(max_depth, max_edges) < 1:
                break
        return _as_json(nodes, edges)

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
        self, graph: GraphDb, start: Node, max_depth: int, max_nodes: int, max_edges: int
    ) -> tuple[list[Node], list[Relationship]]:
        dfs_bias = self._random.uniform(0.3, 0.7)
        nodes, depth = {start.ref: start}, {start.ref: 0}
        edges: dict[Hashable, Relationship] = {}
        unused: dict[NodeRef, list[Relationship]] = {}
        frontier = [start.ref] if max_depth > 0 else []
        while frontier and len(edges) < max_edges:
            ref = frontier[-1] if self._random.random() < dfs_bias else frontier[0]
            full = len(nodes) >= max_nodes
            if ref not in unused:
                unused[ref] = [] if full and edges else list(graph.relationships(ref, _LOOK_AT))
            unused[ref] = [
                edge
                for edge in unused[ref]
                if edge.ref not in edges
                and not (full and (edge.start.ref not in nodes or edge.end.ref not in nodes))
            ]
            if not unused[ref]:
                frontier.remove(ref)
                continue
            edge = self._choose(unused[ref], Counter(e.type for e in edges.values()))
            edges[edge.ref] = edge
            self._taken[edge.type] += 1
            other = edge.end if edge.start.ref == ref else edge.start
            if other.ref not in nodes:
                nodes[other.ref], depth[other.ref] = other, depth[ref] + 1
                if depth[other.ref] < max_depth:
                    frontier.append(other.ref)
        return list(nodes.values()), list(edges.values())

    def _choose(self, edges: list[Relationship], in_sample: Counter[str]) -> Relationship:
        """A type first, so that a common one does not crowd out the rest; then one of it."""
        types = sorted({edge.type for edge in edges})
        weights = [1 / ((1 + self._taken[name]) * (1 + in_sample[name])) for name in types]
        [chosen] = self._random.choices(types, weights)
        return self._random.choice([edge for edge in edges if edge.type == chosen])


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
