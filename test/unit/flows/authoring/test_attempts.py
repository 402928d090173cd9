import pytest

from app.core.common.errors import BudgetExhausted
from app.core.flows.authoring.plan import Plan
from app.core.flows.authoring.review import Fault
from support.fakes import text_of
from support.writers import Checks, author, question, step, variables, writer

SIGNATURE = variables({"topic": "text"}, {"poem": "text"}, "Poem")
STEPS = {"steps": [step("llm", "draft"), step("llm", "poem")]}
DULL = Fault("draft", "it does not rhyme", "judge")


def asked(model):
    return [question(request) for request in model.requests]


async def test_a_fault_goes_back_to_its_step_alone():
    model = writer(title=SIGNATURE, steps=STEPS)
    done = await author(model, Checks([DULL])).new("Write a poem")
    assert (done.attempts, done.review.faults) == (2, ())
    assert asked(model) == ["requirements", "title", "steps", "reads", "reads", "reads"]
    assert "Step: draft." in text_of(model.requests[-1])
    assert "it does not rhyme" in text_of(model.requests[-1])


@pytest.mark.parametrize(
    "verdicts", [[[Fault("", "it does not rhyme", "judge")]], [[DULL], [DULL]]]
)
async def test_a_fault_of_the_whole_or_a_second_of_one_step_goes_to_the_planner(verdicts):
    model = writer(title=SIGNATURE, steps=STEPS)
    await author(model, Checks(*verdicts)).new("Write a poem")
    first, second = (one for one in model.requests if question(one) == "steps")
    assert "it does not rhyme" in text_of(second)
    assert "it does not rhyme" not in text_of(first)


async def test_five_attempts_at_most_and_the_best_is_kept():
    crash = [Fault("poem", "it crashes", "run")]
    reviewer = Checks(crash, [DULL], *[crash] * 9)
    done = await author(writer(title=SIGNATURE, steps=STEPS), reviewer).new("Write a poem")
    assert (done.attempts, len(reviewer.calls), done.review.faults) == (5, 5, (DULL,))


async def test_a_users_plan_is_never_replaced():
    model = writer()
    plan = Plan(inputs={"topic": "text"}, steps=STEPS["steps"], outputs={"poem": "text"})
    done = await author(model, Checks([DULL], [DULL], [Fault("", "no", "judge")])).new("x", plan)
    assert done.attempts == 3
    assert set(asked(model)) == {"requirements", "reads"}


async def test_a_model_stands_in_for_code_that_fails_twice():
    model = writer(title=SIGNATURE, steps={"steps": [step("code", "poem")]}, code="not Python")
    done = await author(model).new("Write a poem")
    assert (done.review.flow.node("poem").type, done.review.faults) == ("llm", ())
    assert done.notes == ("poem asks a model, since no code for it worked",)


async def test_a_step_that_cannot_be_filled_is_a_fault():
    model = writer(title=SIGNATURE, steps={"steps": [step("http-request", "poem")]})
    done = await author(model, attempts=2).new("Write a poem")
    assert done.review.broken
    assert "the url must begin" in done.review.faults[0].problem


@pytest.mark.parametrize("calls", [4, 5])
async def test_the_budget_ends_the_attempts_and_loses_no_flow(calls):
    model = writer(title=SIGNATURE, steps=STEPS)
    reply = model.function

    def limited(request):
        if len(model.requests) > calls:
            raise BudgetExhausted("the budget is spent")
        return reply(request)

    model.function = limited
    work = author(model, Checks([DULL])).new("Write a poem")
    if calls == 4:
        with pytest.raises(BudgetExhausted):
            await work
    else:
        done = await work
        assert (done.stopped, done.review.faults) == ("the budget is spent", (DULL,))
