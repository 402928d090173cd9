"""A credential never follows a changed host unasked. No request is sent in these tests."""

import pytest

from app.core.flows.authoring.credentials import withheld
from app.core.flows.authoring.outline import step_names
from app.core.flows.authoring.patches import patched
from app.core.flows.model.scope import Scope
from app.core.flows.platforms.files import parse_flow, render
from app.core.flows.platforms.form import read_form
from app.core.llm.model import BadReply
from support.running import code, flow_of, template
from support.writers import Checks, author, small, writer

KEY, OLD, NEW = "abc12345xyz", "https://a.example/v1", "https://b.example/v1"
SECRET = "{{#env.ACME_KEY#}}"
BEARER = {"type": "api-key", "config": {"type": "bearer", "api_key": KEY}}


def calling(**settings):
    signed = {"variables": {"key": "env.ACME_KEY"}, "template": "Bearer {{ key }}"}
    nodes = [
        {"id": "start", "type": "start", "inputs": {"pin": "string"}},
        {"id": "sign", "type": "template-transform", **signed},
        {"id": "get", "type": "http-request", "url": OLD, **settings},
        {"id": "end", "type": "end", "outputs": {"page": "get.body"}},
    ]
    environment = {
        "ACME_KEY": {"type": "secret", "value": KEY},
        "BASE": {"type": "string", "value": OLD},
    }
    edges = ["start -> sign", "sign -> get", "get -> end"]
    return read_form(
        {"trellis_flow": 1, "environment": environment, "nodes": nodes, "edges": edges}, ""
    )


def moved(flow, url=NEW):
    return flow.with_node(flow.node("get").but(url=flow.node("get").url.replace(OLD, url)))


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"headers": f"Accept:json\nAuthorization:Bearer {KEY}"}, {"headers": "Accept:json"}),
        ({"headers": f"X-Custom:{SECRET}"}, {}),
        ({"headers": "X-Signed:{{#sign.output#}}"}, {}),
        ({"headers": "Authorization: Bearer {{#start.pin#}}"}, {}),
        ({"query": f"api_key:{KEY}\nq:1"}, {"query": "q:1"}),
        ({"url": f"{OLD}?token={KEY}&q=1"}, {"url": f"{NEW}?q=1"}),
        ({"authorization": BEARER}, {}),
    ],
)
def test_a_credential_stays_behind_wherever_it_is_written(settings, left):
    before = calling(**settings)
    after, (note,) = withheld(before, moved(before), "Call b.example")
    assert after == calling(**{"url": NEW, **left})
    assert "b.example" in note and KEY not in note


@pytest.mark.parametrize(
    ("url", "change", "is_kept"),
    [
        ("https://a.example/v2", "Use v2", True),
        (NEW, "Call b.example, and keep the same key", True),
        (NEW, "Call b.example with ACME_KEY", True),
        (NEW, "Call b.example, and do not keep the key", False),
        (NEW, "Call b.example with a new key instead of ACME_KEY", False),
        (NEW, "Call b.example, and keep the key secret", False),
        ("http://a.example/v1", "Use plain HTTP", False),
        ("https://a.example:8443/v1", "Use the other port", False),
        ("https://a.example.b.example/v1", "Use the mirror", False),
        ("https://a.example@b.example/v1", "Use the mirror", False),
        ("{{#start.pin#}}", "Let the user give the address", False),
    ],
)
def test_it_follows_only_to_the_same_host_or_when_asked(url, change, is_kept):
    before = calling(headers=f"Authorization:Bearer {SECRET}")
    assert bool(withheld(before, moved(before, url), change)[0].node("get").headers) == is_kept


def test_a_host_in_a_variable_and_a_new_node_are_held_to_the_same_rule():
    before = calling(url="{{#env.BASE#}}/x", headers=f"X-Api-Key:{SECRET}")
    after = patched(before, {"environment": {"BASE": {"value": NEW}}}, "")
    assert not withheld(before, after, "Move it")[0].node("get").headers
    copy = {"id": "copy", "type": "http-request", "url": NEW, "headers": f"X-Api-Key:{SECRET}"}
    after = withheld(before, patched(before, {"nodes": [copy]}, ""), "Copy it")[0]
    assert (after.node("get"), after.node("copy").headers) == (before.node("get"), "")


def test_an_edit_is_refused_if_the_credential_cannot_be_taken_out():
    body = {"type": "json", "data": [{"type": "text", "key": "", "value": f'{{"token": "{KEY}"}}'}]}
    before = calling(method="post", body=body)
    with pytest.raises(BadReply, match=r"get would send a credential to b\.example"):
        withheld(before, moved(before), "Call b.example")


@pytest.mark.parametrize("target", ["dify", "coze"])
@pytest.mark.parametrize("is_small", [True, False])
async def test_neither_path_lets_it_reach_the_review_or_the_file(is_small, target):
    flow = calling(headers=f"X-Api-Key:{KEY}", authorization=BEARER).but(environment={})
    flow = patched(flow, {"remove": ["sign"], "edges": ["start -> get"]}, "")
    flow = parse_flow(render(flow, target)[0], "file").flow
    (call,) = (node.id for node in flow.nodes if node.type == "http-request")
    change = {"edit": "change", "step": step_names(Scope(flow))[call], "how": "Move it"}
    model = writer(
        form=f"nodes: [{{id: '{call}', url: '{NEW}'}}]",
        old={"old": OLD, "new": NEW},
        edits={"edits": [change]},
    )
    reviewer = Checks()
    done = await author(small(model) if is_small else model, reviewer, by_steps=False).edit(
        flow, f"Call {NEW}"
    )
    written = parse_flow(render(done.review.flow, target)[0], "file").flow
    assert written.node(call).url == NEW
    assert KEY not in repr(written) + repr(reviewer.calls[0]["flow"].node(call).headers)
    assert "its old credential was left out" in done.notes[-1]


def test_code_that_only_builds_a_query_hands_the_key_on():
    body = "from urllib.parse import urlencode\nreturn {'out': urlencode({'k': key})}"
    query = code("query", body, variables={"key": "env.ACME_KEY"})
    get = {"id": "get", "type": "http-request", "url": OLD + "?{{#query.out#}}"}
    before = flow_of(query, get, environment={"ACME_KEY": {"type": "secret", "value": KEY}})
    assert withheld(before, moved(before), "Call b.example")[0].node("get").url == NEW


@pytest.mark.parametrize("address", [OLD, "https://{{ host }}/v1"])
def test_code_may_not_send_it_to_a_new_address_from_a_template(address):
    def flow(host):
        url = template("url", address.replace("a.example", host), {"host": "env.HOST"})
        body = "import requests\nreturn {'out': requests.get(url, headers={'k': key}).text}"
        call = code("call", body, variables={"url": "url.output", "key": "env.ACME_KEY"})
        environment = {"ACME_KEY": {"type": "secret"}, "HOST": {"type": "string", "value": host}}
        return flow_of(url, call, environment=environment)

    assert withheld(flow("a.example"), flow("a.example"), "Nothing")[1] == []
    with pytest.raises(BadReply, match=r"call would send a credential to b\.example"):
        withheld(flow("a.example"), flow("b.example"), "Move it")


def test_a_host_in_a_secret_variable_is_compared_and_not_shown():
    def flow(url):
        plain = calling(url="{{#env.BASE#}}/x", headers=f"X-Api-Key:{SECRET}")
        base = plain.environment["BASE"].model_copy(update={"type": "secret", "value": url})
        return plain.but(environment=plain.environment | {"BASE": base})

    after, (note,) = withheld(flow(OLD), flow(NEW), "Move it")
    assert not after.node("get").headers and "BASE" in note and "b.example" not in note
    assert withheld(flow(OLD), flow("https://a.example/v2"), "Use v2")[1] == []
