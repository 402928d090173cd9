"""An arrow back becomes a loop with a bound and an exit."""

import asyncio

import pytest
from hypothesis import given, settings

from app.core.flows.authoring.sketch import draft_of
from app.core.flows.model.nodes import Loop
from app.core.flows.model.references import uses
from app.core.flows.model.scope import Scope
from app.core.flows.retrieval.retriever import open_retriever
from support.charts import RETRY, tangled, written
from support.flows import SEEDS

RETRIEVER = open_retriever(encoder="bm25")


def drafted(body):
    draft = draft_of(f"flowchart TD\n{body}", RETRIEVER, "plan.mmd")
    (loop,) = (node for node in draft.flow.nodes if isinstance(node, Loop))
    return draft.flow, loop, set(map(str, draft.flow.edges))


def inside(flow, loop):
    return {node.id: node.type for node in flow.nodes if node.parent == loop.id}


async def test_a_retry_is_shown_its_last_draft_and_the_end_gives_that_draft():
    flow = await written(RETRY)
    assert set(map(str, flow.edges)) == {
        *("topic -> repeat", "repeat -> blurb", "loop_start -> draft", "draft -> good_enough"),
        *("good_enough:1 -> keep", "good_enough:2 -> keep_2", "keep_2 -> leave"),
    }
    assert flow.node("repeat").count == 5 and flow.node("leave").type == "loop-end"
    assert "repeat.last_draft" in {str(use.ref) for use in uses(flow.node("draft"))}
    assert list(map(str, flow.node("blurb").outputs.values())) == ["repeat.last_draft"]


@pytest.mark.parametrize(
    ("back", "rounds"),
    [
        ("Q -->|no, at most 3 times| Write", 3),
        ("Q -->|否，最多 4 次| Write", 4),
        ("Q -->|it scored 7| Write", 5),
        ("Q -->|no| T{Attempts < 8?} -->|yes| Write\nT -->|no| Apologize", 8),
        ("Q -->|no| Write\nQ -->|max retries (2)| Apologize", 2),
    ],
)
def test_the_drawing_may_state_the_bound_and_what_follows_it(back, rounds):
    flow, loop, edges = drafted(f"Start --> Write --> Q{{Good?}} -->|yes| Publish\n{back}")
    assert loop.count == rounds and len(flow.node("good").ports()) == 2
    onward = {"where_next:case_1 -> publish", "where_next:false -> apologize"}
    assert edges >= (onward if "Apologize" in back else {"repeat -> publish"})


@pytest.mark.parametrize(
    "body",
    [
        "Write -->|poor| Write\nWrite -->|good| End",
        "Write --> Write & End",
        "Write -->|again| Write",
        "Start --> Write --> Start",
        "subgraph R[Repeat until good]\nWrite\nend\nStart --> R --> End",
        "subgraph R[Main loop]\nWrite --> Write\nend",
    ],
)
def test_a_step_does_its_work_and_then_a_model_chooses_whether_to_leave(body):
    flow, loop, _ = drafted(body)
    kinds = ["assigner", "assigner", "llm", "loop-end", "loop-start", "question-classifier"]
    assert sorted(inside(flow, loop).values()) == kinds
    assert sorted(node.type for node in flow.nodes if not node.parent) == ["end", "loop", "start"]


def test_a_fixed_number_of_rounds_needs_no_decision():
    flow, loop, edges = drafted("subgraph R[Repeat 3 times]\nWrite --> Polish\nend\nR --> End")
    assert loop.count == 3 and edges >= {"polish -> keep", "repeat -> end"}
    assert "question-classifier" not in inside(flow, loop).values()


def test_an_error_that_goes_back_is_a_retry():
    _, _, edges = drafted("H[HTTP request] -->|error| H\nH --> End")
    assert edges >= {"http_request:fail-branch -> keep", "keep_2 -> leave", "repeat -> end"}


async def test_a_step_that_failed_has_no_result_to_read_or_keep():
    flow = await written("flowchart TD\nCall -->|error| Mend --> Call\nCall --> End")
    readers = {n.id for n in flow.nodes if any(use.ref.node == "call" for use in uses(n))}
    assert readers == {"keep_2"}


@settings(max_examples=25)
@given(SEEDS)
def test_any_chart_gives_a_sound_flow_in_which_every_step_is_reached(seed):
    scope = Scope(asyncio.run(written(tangled(seed))))
    assert scope.reachable == set(scope.nodes)


async def test_real_charts_are_accepted_with_no_type_guessed_from_words(shared_data):
    files = sorted((shared_data / "mermaid").glob("*.mmd"))
    flows = [await written(file.read_text(encoding="utf-8")) for file in files]
    types = {node.type for flow in flows for node in flow.nodes}
    assert {"loop", "llm"} <= types
    assert types.isdisjoint({"text2image", "tts", "markdown-exporter", "code", "answer"})
