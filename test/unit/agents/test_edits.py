import pytest

from app.core.agents import edits as e
from app.core.agents.merge import merge
from app.core.agents.system import Example
from support.systems import basic, chained


def test_an_added_operator_is_wired_into_every_chain_of_its_neighbour():
    add = e.AddOperator(
        name="a plan!", instruction="Plan.", actions=(), place="before", operator="c"
    )
    system = e.apply_edits(chained(A=["ac", "bc"]), [add])
    assert system.experts[0].predecessors() == {
        "a": [],
        "b": [],
        "a_plan": ["a", "b"],
        "c": ["a_plan"],
    }


def test_deleting_an_operator_joins_its_neighbours():
    system = e.apply_edits(chained(A=["abc"]), [e.DeleteOperator(operator="b")])
    assert system.experts[0].chains == (("a", "c"),)
    assert [operator.id for operator in system.operators] == ["a", "c"]


def test_experts_are_added_reordered_and_deleted():
    system = e.apply_edits(
        chained(A=["ab"]),
        [
            e.AddExpert(name="Counter", desc="Counts.", instruction="Count.", operator="a"),
            e.ChangeExpert(expert="A", desc="Rest.", chains=(("b", "a"),)),
            e.PromoteExpert(expert="Counter"),
        ],
    )
    assert [(x.name, x.order()) for x in system.experts] == [
        ("Counter", ["counter_operator"]),
        ("A", ["b", "a"]),
    ]
    assert e.apply_edits(system, [e.DeleteExpert(expert="A")]).experts == system.experts[:1]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (e.ChangeOperator(operator="x", instruction="y"), "no operator 'x'; choose from"),
        (e.DeleteOperator(operator="query_operator"), "has no operators"),
        (e.DeleteExpert(expert="Query Expert"), "last expert"),
        (e.SetTools(action="query_action", tools=("shell",)), "no tool 'shell'"),
        (e.Configure(operator="query_operator", changes={"module_path": "os"}), "not permitted"),
        (
            e.ChangeExpert(expert="Query Expert", desc="", chains=(("query_operator",) * 2,)),
            "cycle",
        ),
    ],
)
def test_an_unsound_edit_is_refused_with_a_reason(edit, message):
    with pytest.raises(ValueError, match=message):
        e.apply_edits(basic(), [edit])


def test_a_merge_takes_what_each_branch_alone_changed():
    base, id = basic(), "query_operator"
    shown = e.SetExamples(operator=id, examples=(Example("q", "Cypher", "RETURN 1"),), shots=1)
    ours = e.apply_edits(base, [shown, e.ChangeOperator(operator=id, instruction="Ours.")])
    theirs = e.apply_edits(
        base,
        [
            e.Configure(operator=id, changes={"votes": 3}),
            e.ChangeOperator(operator=id, instruction="Theirs."),
            e.AddOperator(
                name="plan", instruction="Plan.", actions=(), place="before", operator=id
            ),
        ],
    )
    merged = merge(base, ours, theirs)
    operator = merged.operator(id)
    assert (operator.instruction, operator.settings.votes, operator.settings.shots) == (
        "Ours.",
        3,
        1,
    )
    assert operator.examples == shown.examples
    assert merged.experts[0].order() == ["plan", id]
