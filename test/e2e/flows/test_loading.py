"""What we write and repair, against what Dify's own engine accepts."""

import pytest
from hypothesis import given, settings

from app.core.common.documents import parse_yaml
from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import LoadedFlow, read_file, read_flow
from support.faults import FAULTS, line, plus
from support.flows import SAMPLE, SEEDS, faulty_flow, sound_flow

pytestmark = pytest.mark.graphon
WHOLE = write_dify(read_flow(SAMPLE))
# Faults that no repair mends. The engine refuses the first set, and loads the second.
REFUSED = {"an unknown type", "no type", "a null option", "two nodes, one id", "no start"}
UNSEEN = {
    *("an empty prompt", "a missing step", "an input that is not there", "a field of text"),
    *("a later node", "the other branch", "text for a file", "a name too long"),
    *("a word for a number", "an attribute that files lack", "commas for a chart"),
    *("an unknown filter", "broken Python", "text used as a mapping"),
    *("an aggregator that drops a step's work", "two ends, one output", "a file in a tool's text"),
    *("a case that an earlier one takes", "a picture for a document", "a field of text in Jinja"),
    *("text added to a number", "a placeholder in code"),
}


def refusal(data):
    from app.core.flows.runtime.engine import refusal

    return refusal(data)


def errors(loaded):
    return [one.code for one in loaded.findings() if one.severity == "error"]


def repaired(flow):
    return LoadedFlow(flow, "flow").repaired()[0]


def test_every_type_loads():
    assert refusal(WHOLE) is None


@pytest.mark.parametrize("name", ["a cycle", "an edge into a body", "no start"])
def test_the_engine_does_refuse(name):
    assert refusal(write_dify(FAULTS[name][1]))


@pytest.mark.parametrize("name", sorted(FAULTS.keys() - REFUSED - UNSEEN))
def test_a_repaired_flow_has_no_errors_and_loads(name):
    loaded = repaired(FAULTS[name][1])
    assert errors(loaded) == []
    assert refusal(write_dify(loaded.flow)) is None


@pytest.mark.parametrize("name", sorted(REFUSED | UNSEEN))
def test_a_fault_that_no_repair_mends_is_still_reported(name):
    expected, flow = FAULTS[name]
    loaded = repaired(flow)
    assert expected in [f"{one.severity} {one.code} {one.where}" for one in loaded.findings()]
    assert bool(refusal(write_dify(loaded.flow))) == (name in REFUSED)


@settings(max_examples=60)
@given(SEEDS)
def test_random_flows_load_if_they_have_no_errors(seed):
    assert refusal(write_dify(sound_flow(seed))) is None
    loaded = repaired(faulty_flow(seed))
    assert errors(loaded) or refusal(write_dify(loaded.flow)) is None


def test_an_edge_that_stands_twice_is_written_once():
    assert refusal(write_dify(plus(line(), "start -> end"))) is None


def test_a_real_export_loads_unless_we_warn_of_it(shared_data):
    for path in (shared_data / "dify").rglob("*.yml"):
        refused = refusal(parse_yaml(path.read_text(encoding="utf-8"), "export"))
        warned = any(one.code == "invalid-value" for one in read_file(path).findings())
        assert bool(refused) == warned, path.name
