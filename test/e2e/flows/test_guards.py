"""What a flow cannot do. Every file and server here is the test's own."""

import json
from dataclasses import asdict

import pytest

from app.core.common.errors import InputError
from app.core.flows.runtime.access import Access
from app.core.flows.runtime.run import run_flow
from support.fakes import scripted
from support.hosts import echo_host
from support.running import code, flow_of, template

pytestmark = pytest.mark.graphon


@pytest.fixture
def servers():
    with echo_host() as first, echo_host() as second:
        yield first, second


def fetching(url, environment=None, **settings):
    step = {"id": "get", "type": "http-request", "url": url, **settings}
    return flow_of(step, outputs={"body": "get.body"}, environment=environment or {})


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("while True: pass", "time limit"),
        ("import time\ntime.sleep(60)", "sleep limit"),
        ("return {'out': 'x' * 10**10}", "memory limit"),
        ("return main()", "RecursionError"),
        ("return {'out': open(PATH).read()}", "PermissionError"),
        ("open(PATH, 'w').write('changed')", "PermissionError"),
        ("import os\nreturn {'out': str(os.environ)}", "not supported"),
        ("import socket", "--fixtures"),
        ("import subprocess", "--fixtures"),
        ("return ['not', 'a dict']", "must return a dict"),
    ],
)
async def test_code_is_confined(body, said, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("mine")
    flow = flow_of(code("c", body.replace("PATH", repr(str(private)))), outputs={"out": "c.out"})
    run = await run_flow(flow, {}, None, Access(sandbox_seconds=1))
    assert said in run.error and run.error.startswith("node c:")
    assert private.read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{{ ''.__class__ }}", "does not allow"),
        ("{{ cycler.__init__.__globals__ }}", "does not allow"),
        ("{% include 'other' %}", "no loader"),
        ("{{ 'x' * 10**10 }}", "memory limit"),
        ("{{ 'x' * 500000 }}", "longer than"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "time limit",
        ),
    ],
)
async def test_templates_are_confined(text, said):
    run = await run_flow(
        flow_of(template("t", text), outputs={}), {}, None, Access(sandbox_seconds=2)
    )
    assert said in run.error


async def test_a_prompts_jinja_is_confined_too():
    step = {
        "id": "ask",
        "type": "llm",
        "messages": [{"role": "user", "jinja": "{{ ''.__class__ }}"}],
    }
    model = scripted("unused")
    assert "does not allow" in (await run_flow(flow_of(step, outputs={}), {}, model)).error
    assert not model.requests


async def test_no_host_is_allowed_by_default_and_no_error_handling_hides_that(servers):
    server = servers[0]
    flow = fetching(f"http://{server.host}/", on_error="default-value")
    for access in (Access(), Access(hosts=[servers[1].host, "*.0.0.1:1"])):
        assert f"--allow-host {server.host}" in (await run_flow(flow, {}, None, access)).error
    assert not server.seen
    with pytest.raises(InputError, match="not a host"):
        await run_flow(flow, {}, None, Access(hosts=["*"]))


async def test_an_allowed_host_gets_the_request(servers):
    body = {"type": "json", "data": [{"type": "text", "value": '{"a": 1}'}]}
    flow = fetching(f"http://{servers[0].host}/p?x=1", method="post", query="y:2", body=body)
    run = await run_flow(flow, {}, None, Access(hosts=["127.0.0.1"]))
    echoed = json.loads(run.outputs["body"])
    assert (echoed["path"], json.loads(echoed["sent"])) == ("/p?x=1&y=2", {"a": 1})


async def test_a_redirect_needs_leave_too_and_loses_the_credentials(servers):
    first, second = servers
    flow = fetching(
        f"http://{first.host}/?to=http://{second.host}/", headers="X-Api-Key:opensesame"
    )
    assert second.host in (await run_flow(flow, {}, None, Access(hosts=[first.host]))).error
    assert not second.seen
    assert not (await run_flow(flow, {}, None, Access(hosts=[first.host, second.host]))).error
    assert "opensesame" in str(first.seen) and "opensesame" not in str(second.seen[0])


async def test_secrets_reach_the_server_and_nothing_else(servers, capfd, caplog):
    server = servers[0]
    flow = fetching(
        f"http://{server.host}/?q={{{{#env.word#}}}}",
        environment={"word": {"type": "secret", "value": "hunter 2/é"}},
        headers="Cookie:id=crumb123",
        authorization={
            "type": "api-key",
            "config": {"type": "custom", "header": "X-Plain", "api_key": "sesame99"},
        },
    )
    run = await run_flow(flow, {}, None, Access(hosts=[server.host]))
    leaky = code("c", "raise ValueError(word)", variables={"word": "env.word"})
    failed = await run_flow(
        flow_of(leaky, outputs={}, environment={"word": "secret"}), {"env.word": "hunter3"}, None
    )
    assert server.seen[0]["X-Plain"] == "sesame99" and "ValueError: [secret]" in failed.error
    shown = json.dumps([asdict(run), asdict(failed), *capfd.readouterr(), caplog.text])
    assert not [word for word in ("hunter", "crumb123", "sesame99") if word in shown]
