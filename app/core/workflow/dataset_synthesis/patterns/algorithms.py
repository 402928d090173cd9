"""L3 and L4 tasks that a graph algorithm answers, where Cypher cannot."""

from typing import Any

from ....dataset.model import AlgorithmCall
from ..model import Draft
from ..task_subtypes import ALGORITHMS, PATH, RANKING, RECOMMENDATION, TOPOLOGY, Subtype
from ..wording.english import joined, plural
from ..wording.hops import Hop
from ..wording.phrasing import literal_phrasing
from ..wording.vocabulary import Entity
from .asking import named_by
from .scene import Found, Mention, Pattern, Scene, Step, key_of, need
from .structure import two_apart

_MOST_RELATIONSHIPS = 2000
"""Communities and betweenness are asked only where several seeds can be compared in a moment."""
_MOST_POINTS = 300


def _call(task: str, tool: str, entity: Entity, **arguments: Any) -> Draft:
    named = {"label": entity.label, "key": key_of(entity).name, **arguments}
    return Draft(task, algorithm=AlgorithmCall(tool=tool, arguments=named))


def _by_key(s: Scene, found: Found) -> Mention:
    named = s.mention(found)
    need(named.key is key_of(found.entity))
    return named


def _network(hop: Hop) -> str:
    return f"the network of {plural(literal_phrasing(hop.link.type).event)}"


def _small(s: Scene, most: int = _MOST_RELATIONSHIPS) -> Step:
    sizes = [(link.type, link.count) for link in s.vocabulary.links.values()]
    return s.step(
        lambda t: (
            (t.hop.loops or (t.hop.branches and t.hop.back.branches))
            and sum(count for name, count in sizes if name == t.hop.link.type) <= most
        )
    )


def _leaders(s: Scene, entity: Entity, lead: str) -> tuple[str, int]:
    size = s.pick((1, 1, 3))
    one = size == 1
    wanted = f"{entity.noun} has" if one else f"{size} {entity.nouns} have"
    return f"Which {wanted} the highest {lead}?{named_by(entity, one)}", size


def page_rank(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.forward and t.hop.back.branches).hop
    task, size = _leaders(s, hop.target, f"PageRank in {_network(hop)}")
    return _call(task, "PageRankExecutor", hop.target, relationship=hop.link.type, top_k=size)


def betweenness(s: Scene) -> Draft:
    hop = _small(s, _MOST_RELATIONSHIPS // 4).hop  # Its cost grows with the square of the size.
    need(hop.branches and hop.back.branches)
    lead = f"betweenness centrality in {_network(hop)}, ignoring direction"
    task, size = _leaders(s, hop.source, lead)
    tool = "BetweennessCentralityExecutor"
    return _call(task, tool, hop.source, relationship=hop.link.type, top_k=size)


def shortest_path(s: Scene) -> Draft:
    start, end, hop = two_apart(s)
    key = key_of(hop.source)
    need(start.key is end.key is key)
    return _call(
        f"What is the shortest path from {start} to {end}, {hop.along}? "
        f"Give its number of hops, and the {key.nouns} along it, both ends included.",
        "ShortestPathExecutor",
        hop.source,
        relationship=hop.link.type,
        source=str(start.value),
        target=str(end.value),
        directed=not hop.mutual,
    )


def common_neighbours(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.loops and t.hop.only_target and t.hop.back.only_target)
    second = s.step(lambda t: t.hop.link is first.hop.link, after=first)
    one, another, hop = _by_key(s, first.source), _by_key(s, second.target), first.hop
    return _call(
        f"Which common neighbors do {one} and {another} have in {_network(hop)}, "
        f"ignoring direction?{named_by(hop.source)}",
        "CommonNeighborsExecutor",
        hop.source,
        relationship=hop.link.type,
        source=str(one.value),
        target=str(another.value),
    )


def similarity(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.back.branches)
    hop, named = step.hop, _by_key(s, step.source)
    lead = f"Jaccard similarity of neighbors to {named} in {_network(hop)}"
    task, size = _leaders(s, hop.source, lead + ", ignoring direction" * hop.loops)
    arguments = {"relationship": hop.link.type, "node": str(named.value), "top_k": size}
    return _call(task, "NodeSimilarityExecutor", hop.source, **arguments)


def community(s: Scene) -> Draft:
    step = _small(s)
    hop, named = step.hop, _by_key(s, step.source)
    tool, method = s.pick(
        (("LouvainExecutor", "Louvain"), ("LabelPropagationExecutor", "label propagation"))
    )
    return _call(
        f"Run {method} community detection on {_network(hop)}. Which other {hop.source.nouns} "
        f"are in the same community as {named}?{named_by(hop.source)}",
        tool,
        hop.source,
        relationship=hop.link.type,
        node=str(named.value),
    )


def cluster(s: Scene) -> Draft:
    found = s.node(lambda n: 6 <= n.entity.count <= _MOST_POINTS)
    entity, named, k = found.entity, _by_key(s, found), s.pick((2, 3, 4, 5))
    numbers = [x for x in entity.details if x.is_number and x.name in found.properties][:2]
    need(numbers)
    return _call(
        f"Cluster the {entity.nouns} by {'standardized ' * (len(numbers) > 1)}"
        f"{joined([x.noun for x in numbers])} with k-means, k = {k}. "
        f"Which other {entity.nouns} are in the same cluster as {named}?{named_by(entity)}",
        "KMeansExecutor",
        entity,
        properties=[x.name for x in numbers],
        k=k,
        node=str(named.value),
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    PATH: {shortest_path: 0.7},
    TOPOLOGY: {common_neighbours: 0.5},
    RANKING: {page_rank: 0.7, betweenness: 0.5},
    RECOMMENDATION: {similarity: 0.7},
    ALGORITHMS: {community: 1.5, cluster: 1},
}
