import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from app.core.llm.model import BadReply, Message, Model, Reply, Request, Usage
from app.core.llm.structured import ask_for, extract_json, unfence, visible
from app.core.llm.tokens import ceiling, estimate
from support.fakes import scripted
from support.server import DRESSINGS

ASK = [Message("user", "How many?")]


class Count(BaseModel):
    count: int


class Replies(Model):
    name = "replies"

    def __init__(self, *replies):
        self.replies, self.requests = iter(replies), []

    async def complete(self, request):
        self.requests.append(request)
        return next(self.replies)


awkward = st.lists(
    st.sampled_from(["```", "</think>", "<think>", "<|im_end|>", "{", "}", '"', "'", "\\", "\n"])
    | st.text(max_size=3),
    max_size=6,
).map("".join)


@pytest.mark.parametrize("dressing", ["%s", *DRESSINGS.values()])
@given(value=st.dictionaries(awkward, awkward | st.lists(awkward, max_size=2), min_size=1))
def test_an_object_survives_any_dressing_whatever_its_strings_hold(dressing, value):
    assert extract_json(dressing % json.dumps(value)) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('See [1]. {"a": [2]} Hope that helps {really}.', {"a": [2]}),
        ('For (n {name: "x"}) I get {"a": 1}', {"a": 1}),
        ('```cypher\nRETURN 1\n```\n{"a": 1}', {"a": 1}),
        ('```json\n{"a": 1}', {"a": 1}),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}),
        ("The list: [1, 2]", [1, 2]),
    ],
)
def test_json_is_found(text, value):
    assert extract_json(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "no idea",
        '<think>maybe {"a": 1}',
        '{"rows": [{"a": 1}, {"a"',
        '{"rows": oops, "more": {"a": 1}}',
        "[" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_a_piece_of_broken_json_or_of_a_thought_is_no_answer(text):
    with pytest.raises(ValueError, match="JSON"):
        extract_json(text)


@pytest.mark.parametrize(
    "text",
    [
        "RETURN 1",
        "```\nRETURN 1\n```",
        "Here's the query, it's short:\r\n```cypher\r\nRETURN 1\r\n```\r\nDone.",
        "```cypher RETURN 1```",
        "```RETURN 1```",
        "I'd say</think> it's: ```RETURN 1``` isn't it",
        "<think>```RETURN 2```</think>RETURN 1<|end_of_text|></s>",
    ],
)
def test_a_query_is_unwrapped(text):
    assert unfence(text) == "RETURN 1"


@pytest.mark.parametrize("query", ["RETURN '```' AS a", "RETURN '</think>'", "MATCH (`a b`)"])
def test_marks_inside_a_query_are_data(query):
    assert unfence(query) == visible(query) == query


@pytest.mark.parametrize(
    ("lead_in", "rest"),
    [
        ("Here's the query: ", "MATCH p = (a)-->(b) RETURN p"),
        ("Sure.\nTry this:\n\n", "OPTIONAL MATCH (a) RETURN a"),
        ("", "RETURN 'Try this: MATCH (a)'"),
        ("", "The films are:\nMatch Point (2005)"),
    ],
)
def test_only_a_preamble_to_a_query_is_dropped(lead_in, rest):
    assert unfence(lead_in + rest) == rest


async def test_the_value_of_the_right_shape_is_taken_from_several():
    model = scripted('Given {"a much longer object": true}, it is {"count": 3}')
    assert await ask_for(model, Count, ASK) == Count(count=3)


async def test_a_short_error_and_the_schema_go_back_to_the_model():
    model = scripted({"count": "many"}, {"count": 3})
    assert await ask_for(model, Count, ASK) == Count(count=3)
    correction = model.requests[1].messages[-1].content
    assert "count: Input should be a valid integer" in correction
    assert '"required":["count"]' in correction
    assert "pydantic" not in correction


async def test_the_callers_own_check_is_sent_back_and_finally_raised():
    def positive(value):
        if value.count < 0:
            raise ValueError("a count is\nnever negative")

    model = scripted({"count": -1}, {"count": -2})
    with pytest.raises(BadReply, match="a count is never negative"):
        await ask_for(model, Count, ASK, validate=positive)
    assert "never negative" in model.requests[1].messages[-1].content


async def test_a_cut_reply_is_refused_though_it_parses():
    model = Replies(Reply('{"count": 1}', Usage(), True), Reply('{"count": 12}', Usage()))
    assert await ask_for(model, Count, ASK) == Count(count=12)


async def test_a_model_that_only_thought_gets_more_room():
    model = Replies(Reply("<think>so", Usage(), True), Reply('{"count": 1}', Usage()))
    await ask_for(model, Count, ASK, max_tokens=100)
    assert [(len(r.messages), r.max_tokens) for r in model.requests] == [(1, 100), (1, 800)]


@given(st.text())
def test_the_ceiling_holds_even_at_a_token_a_byte(text):
    assert estimate(text) <= len(text.encode()) < ceiling(Request((Message("user", text),)))


def test_chinese_is_estimated_at_a_token_a_character():
    assert (estimate("图数据库"), estimate("abcdefgh"), estimate("")) == (4, 2, 0)
