"""Comparing the structure of two flows, and spelling one flow in many kinds of Mermaid."""

from random import Random

import networkx as nx

from app.core.flows.authoring.sketch import draft_of
from app.core.flows.model.nodes import FAIL_PORT, Container, Marker, Tool
from app.core.flows.model.scope import Scope
from app.core.flows.retrieval.retriever import open_retriever
from app.core.flows.views.draw import _port_label, mermaid_text
from support.writers import author, small, writer

RETRY = """flowchart TD
  A([Topic]) --> Draft --> C{Good enough?}
  C -->|no| Draft
  C -->|yes| D([Blurb])"""


async def written(chart):
    """The flow that a stand-in writer makes of a chart. It must have no fault."""
    draft = draft_of(chart, open_retriever(encoder="bm25"), "chart.mmd")
    review = (await author(small(writer()), attempts=1).new(chart, draft)).review
    assert review.faults == (), chart
    return review.flow


def graph_of(flow, briefs=None):
    """Types, titles, bodies, and the words on each edge. A draft's are in its briefs."""
    graph = nx.MultiDiGraph()
    nodes = Scope(flow).nodes
    for node in nodes.values():
        title = "" if isinstance(node, Marker) else shown(node.title.strip() or node.id)
        graph.add_node(
            node.id, said=(node.type, node.tool if isinstance(node, Tool) else "", title)
        )
        if node.parent:
            graph.add_edge(node.parent, node.id, said="holds")
    for source, port, target in {edge.key for edge in flow.edges}:
        words = briefs[source].branches.get(port) if briefs and source in briefs else None
        words = shown(words or _port_label(nodes.get(source), port))
        graph.add_edge(source, target, said=(port == FAIL_PORT, words))
    return graph


def shown(text):
    return " ".join("".join(c if c.isprintable() or c > "\xa0" else " " for c in text).split())


def is_exact(flow, draft):
    def same(one, other):
        return one["said"] == other["said"]

    def same_edges(ones, others):
        return {one["said"] for one in ones.values()} == {one["said"] for one in others.values()}

    return nx.is_isomorphic(graph_of(flow), graph_of(draft.flow, draft.briefs), same, same_edges)


BOXES = ('["%s"]', '("%s")', '[["%s"]]', '{{"%s"}}', '>"%s"]', '[/"%s"\\]', '[("%s")]', '(("%s"))')
BOXES += ('@{ shape: rounded, label: "%s" }', '["%s"]:::warm', '{"%s"}', '(["%s"])')
LINKS = ("-->", "--->", "==>", " --> ", "-->\n    ")
WORDED = ('-->|"%s"|', ' -- "%s" --> ', ' == "%s" ==> ', ' --> |"%s"| ')
EXTRAS = ("%% a note --> [x", "classDef warm fill:#f96,stroke:#333;", "linkStyle default color:red")


def tangled(seed):
    """A small chart with arrows, labels, shapes and one subgraph chosen at random."""
    rng = Random(seed)
    shapes = (
        "[Step %d]",
        "[Step %d]",
        "{Good %d?}",
        "{Pick %d}",
        "[Tally %d (code)]",
        "([Oval %d])",
    )
    labels = ("", "", "", "", "|yes|", "|no|", "|error|", "|max retries|", "|3 times|")
    size = rng.randint(1, 6)
    lines = [f"b{n}{rng.choice(shapes) % n}" for n in range(size)]
    pairs = [(rng.randrange(n), n) for n in range(1, size)]
    pairs += [(rng.randrange(size), rng.randrange(size)) for _ in range(rng.randint(1, 3))]
    lines += [f"b{a} -->{rng.choice(labels)} b{b}" for a, b in dict.fromkeys(pairs)]
    if rng.random() < 0.3:
        title = rng.choice(("Stage", "Repeat until good", "For each page"))
        lines += [f"subgraph G[{title}]", *(f"b{n}" for n in range(size)[1:3]), "end"]
    return "\n".join(["flowchart TD", *lines])


def respelled(flow, seed):
    """The flow in Mermaid, by other choices of syntax than those of `flow draw`."""
    rng, scope = Random(seed), Scope(flow)
    names = {
        name: f"{rng.choice(['A', 'step-', 'x_', 'o', 'end', '步'])}{n}"
        for n, name in enumerate(scope.nodes)
    }

    def declared(parent):
        for node in scope.children[parent]:
            kind = f"tool {node.tool}" if isinstance(node, Tool) else node.type
            label = mermaid_text(f"{node.title.strip() or node.id} ({kind})")
            if isinstance(node, Container):
                yield from (f'subgraph {names[node.id]} ["{label}"]', "direction TB")
                yield from (*declared(node.id), "end")
            else:
                yield names[node.id] + rng.choice(BOXES) % label

    statements = list(declared(""))
    fans = {}
    for edge in flow.edges:
        fans.setdefault((edge.source, edge.port), []).append(names[edge.target])
    reached = None
    for (source, port), targets in fans.items():
        words = mermaid_text(_port_label(scope.nodes[source], port))
        link = rng.choice(WORDED) % words if words else rng.choice(LINKS)
        link = " -. on error .-> " if port == FAIL_PORT else link
        if reached != [names[source]] or rng.random() < 0.3:
            statements.append(names[source])
        statements[-1] += link + " & ".join(reached := targets)
    text = rng.choice(["flowchart TD", "graph LR;", "---\ntitle: Mine\n---\nflowchart RL"]) + "\n"
    for statement in statements:
        text += statement + rng.choice(["\n", ";\n", "\n\n", f"\n{rng.choice(EXTRAS)}\n"])
    return rng.choice(["%s", "# Plan\n\n```mermaid\n%s```\nThat is all.\n"]) % text
