from random import Random

import pytest
from hypothesis import given, settings

from app.core.common.errors import InputError
from app.core.flows.authoring.sketch import draft_of
from app.core.flows.checks.topology import check_topology
from app.core.flows.model.scope import Scope
from app.core.flows.model.values import SAFE_ID
from app.core.flows.platforms.files import files_in, read_flow
from app.core.flows.retrieval.retriever import open_retriever
from app.core.flows.views.draw import to_mermaid
from support.charts import is_exact, respelled
from support.flows import SAMPLE, SEEDS, sound_flow

RETRIEVER = open_retriever(encoder="bm25")


def drafted(body):
    draft = draft_of(f"flowchart TD\n{body}", RETRIEVER, "plan.mmd")
    assert not [one for one in check_topology(Scope(draft.flow)) if one.severity == "error"]
    return draft


def types(draft):
    return [node.type for node in draft.flow.nodes]


def edges(draft):
    return set(map(str, draft.flow.edges))


def worded(flow):
    """A class of blanks alone leaves nothing on its arrow to read back."""
    nodes = (
        n.but(classes={port: f"a{words}" for port, words in n.classes.items()})
        if n.type == "question-classifier"
        else n
        for n in flow.nodes
    )
    return flow.but(nodes=tuple(nodes))


@settings(max_examples=25)
@given(SEEDS)
def test_a_drawn_flow_comes_back(seed):
    flow = worded(sound_flow(seed))
    for text in (to_mermaid(flow), respelled(flow, seed)):
        draft = draft_of(text, RETRIEVER, "drawn")
        assert is_exact(flow, draft), text
        assert all(SAFE_ID.fullmatch(node.id) for node in draft.flow.nodes)


def test_every_type_comes_back_and_the_comparison_can_fail():
    flow = read_flow(SAMPLE)
    draft = draft_of(to_mermaid(flow), RETRIEVER, "drawn")
    assert is_exact(flow, draft) and draft.flow.mode == flow.mode
    assert not is_exact(flow.but(edges=flow.edges[1:]), draft)
    assert not is_exact(flow.but(nodes=(flow.nodes[0].but(type="llm"), *flow.nodes[1:])), draft)


def test_real_exports_come_back(shared_data):
    files = files_in([shared_data / "dify"])
    flows = {file.name: read_flow(file) for file in files}
    drafts = {name: draft_of(to_mermaid(flow), RETRIEVER, name) for name, flow in flows.items()}
    assert files and [name for name in flows if not is_exact(flows[name], drafts[name])] == []


def test_labelled_arrows_are_the_ports_of_a_classifier():
    draft = drafted(
        "S([Ticket]) --> K[Sort it] -->|billing| A[Apologize] & B[Thank] --> E([Reply])\n"
        "K -- bug --> E\nK --> E"
    )
    assert types(draft) == ["start", "question-classifier", "llm", "llm", "end"]
    words = {"1": "billing", "2": "bug", "3": "otherwise"}
    assert draft.flow.node("sort_it").classes == draft.briefs["sort_it"].branches == words
    assert edges(draft) >= {"sort_it:1 -> apologize", "sort_it:1 -> thank", "sort_it:3 -> reply"}
    assert set(draft.briefs) == {node.id for node in draft.flow.nodes} and not draft.notes


@pytest.mark.parametrize(
    ("fork", "branches"),
    [
        ("C{score >= 5} -->|No| A\nC -->|Yes| B", {"true": "Yes", "false": "No"}),
        ("C{列表为空} -->|是| A\nC -->|否| B", {"true": "是", "false": "否"}),
        ("C{more than 3 words} -->|long| A\nC -->|short| B", {"true": "long", "false": "short"}),
        ("C[Size] -->|> 9| A\nC -->|< 2| B", {"true": "> 9", "case_2": "< 2"}),
    ],
)
def test_a_comparison_is_an_if_else(fork, branches):
    draft = drafted(fork)
    node = draft.flow.nodes[1]
    assert node.type == "if-else" and draft.briefs[node.id].branches == branches
    assert [(case.port, case.conditions) for case in node.cases] == [
        (port, ()) for port in branches if port != "false"
    ]


def test_bare_arrows_fork_only_from_a_diamond():
    assert types(drafted("P[Ponder] --> A & B"))[1] == "llm"
    assert drafted("P{Ponder} --> A & B").briefs["ponder"].branches == {"1": "A", "2": "B"}


def test_an_arrow_on_error_is_a_fail_branch():
    draft = drafted("H[HTTP request] --> A\nH -->|on error| B")
    assert draft.flow.node("http_request").on_error == "fail-branch"
    assert edges(draft) >= {"http_request -> a", "http_request:fail-branch -> b"}
    assert types(drafted("T[Test] -->|pass| A\nT -->|fail| B"))[1] == "question-classifier"
    assert types(drafted("T[Test] -->|ok| A\nT -->|failed| B"))[1] == "question-classifier"


@pytest.mark.parametrize(
    ("box", "kind"),
    [
        ("[Tidy up (code)]", "code"),
        ("[Template: a letter]", "template-transform"),
        ("[Doc Extractor 2]", "document-extractor"),
        ("[知识检索]", "knowledge-retrieval"),
        ("[(Manuals)]", "knowledge-retrieval"),
        ("[[Tally]]", "code"),
        ("[Google Search]", "google-search"),
        ("[Generate Outline]", "llm"),
        ("[Extract and export the fields]", "llm"),
        ("[Agent 2]", "llm"),
        ("[Aggregator]", "llm"),
        ("[Classifier]", "llm"),
        ("[Frobnicate<br>(briefly)]", "llm"),
        ("[Answer]", "llm"),
        ("[Ponder (result)]", "llm"),
    ],
)
def test_a_type_comes_from_a_name_or_a_shape(box, kind):
    assert types(drafted(f"Start --> X{box} --> End")) == ["start", kind, "end"]


def test_a_start_and_an_end_are_added_only_where_there_is_none():
    draft = drafted("A[Ponder] --> B[Muse] & C[Dream]")
    assert edges(draft) == {
        *("start -> ponder", "ponder -> muse", "ponder -> dream", "muse -> end", "dream -> end")
    }
    assert [note.split(",")[0] for note in draft.notes] == [
        "the drawing has no start",
        "the drawing has no end",
    ]
    draft = drafted("Start --> A[Ponder] --> End\nB[Muse]")
    assert len(draft.flow.edges) == 2
    assert draft.notes == ("no arrow leads to 'Muse'", "no arrow leaves 'Muse'")
    assert drafted("Start --> LLM --> Answer").flow.mode == "chat"
    assert types(drafted("Q{Known?} -->|yes| Answer\nQ -->|no| Ask"))[2] == "llm"


def test_every_path_begins_at_the_one_start_and_has_an_end():
    draft = drafted("S([Text]) & T([Tone]) & Gather --> Q{Fair?} -->|yes| End\nQ -->|no| Apologize")
    assert edges(draft) == {
        *("text -> fair", "text -> gather", "gather -> fair"),
        *("fair:1 -> end", "fair:2 -> apologize", "apologize -> end_2"),
    }
    assert edges(drafted("Start --> Write --> Log & End")) >= {"write -> end", "log -> end"}
    assert len(drafted('S["Go (start)"] --> L["Log (llm)"] & E["Stop (end)"]').flow.nodes) == 3


def test_langgraphs_dotted_arrows_are_a_choice():
    draft = drafted("__start__([<p>__start__</p>]):::first --> route\nroute -.-> a & b --> __end__")
    assert types(draft) == ["start", "question-classifier", "llm", "llm", "end"]


@pytest.mark.parametrize("joined", ["Start --> F --> End", "Start --> A\nB --> End"])
def test_a_subgraph_for_each_is_an_iteration(joined):
    draft = drafted(f"subgraph F[For each page]\nA[Ponder] --> B[Muse]\nend\n{joined}")
    body = [node.type for node in draft.flow.nodes if node.parent == "for_each_page"]
    assert draft.flow.node("for_each_page").type == "iteration"
    assert body == ["llm", "llm", "iteration-start"]
    assert edges(draft) == {
        *("start -> for_each_page", "for_each_page -> end"),
        *("iteration_start -> ponder", "ponder -> muse"),
    }


def test_another_subgraph_only_groups():
    draft = drafted("Start --> G --> End\nsubgraph G[Stage one]\nA[Ponder] --> B[Muse]\nend")
    assert edges(draft) == {"start -> ponder", "ponder -> muse", "muse -> end"}


def test_a_branch_that_leaves_a_frame_ends_the_loop_or_the_item():
    body = "subgraph R[%s]\nA[Ponder] --> Q{Good?} -->|no| B[Muse]\nend\nQ -->|yes| End"
    draft = drafted(body % "Again (loop)")
    assert edges(draft) >= {"good:2 -> leave", "again -> end"}
    assert draft.flow.node("leave").type == "loop-end"
    draft = drafted(body % "For each")
    assert edges(draft) >= {"good:2 -> this_item_s_result", "for_each -> end"}
    assert "ends one item's work" in draft.notes[0]


@given(SEEDS)
def test_damaged_text_is_drafted_or_refused(seed):
    rng = Random(seed)
    lines = respelled(sound_flow(seed), seed).split("\n")
    for _ in range(3):
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randrange(len(lines)), rng.choice([line, line, line[: len(line) // 2]]))
    try:
        flow = draft_of("\n".join(lines), RETRIEVER, "damaged").flow
    except InputError as error:
        assert str(error).startswith("damaged")
    else:
        ids = {node.id for node in flow.nodes}
        assert all({edge.source, edge.target} <= ids for edge in flow.edges)
        assert not Scope(flow).back_edges
