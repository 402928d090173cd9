"""A capable model writes and patches the whole form."""

import pytest
import yaml

from app.core.common.errors import InputError
from app.core.flows.authoring.patches import patched, shown
from app.core.flows.authoring.plan import Plan
from app.core.flows.authoring.requirements import Checklist
from app.core.flows.authoring.review import Fault
from app.core.flows.checks import check
from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import files_in, parse_flow, read_flow
from app.core.jobs.author import author_flow
from support import support_app
from support.fakes import in_every_role, text_of
from support.writers import Checks, author, needs, question, small, step, variables, writer

KEY = "abc12345xyz"
FLOW = parse_flow(
    """
trellis_flow: 1
environment: {TOKEN: {type: secret, value: hunter22}}
nodes:
- {id: start, type: start, inputs: {city: string}}
- {id: get, type: http-request, url: "https://a.example/v1", headers: "X-Api-Key:KEYHERE"}
- id: say
  type: llm
  model: {provider: acme, name: big, parameters: {top_p: 0.9}}
  messages: [user: "Explain {{#get.body#}}"]
- {id: end, type: end, outputs: {report: say.text}}
edges: [start -> get, get -> say, say -> end]
""".replace("KEYHERE", KEY),
    "flow",
).flow
COLD = "nodes: [{id: say, model: {parameters: {temperature: 0}}}]"


def asked(model, kind="form"):
    return [text_of(one) for one in model.requests if question(one) == kind]


def holding(done):
    return {one.requirement.says: one.holds for one in done.review.requirements}


async def edited(change, *replies, reviewer=None, checklist=None, **more):
    model = writer(form=list(replies), **more)
    options = {"checklist": checklist(model)} if checklist else {}
    return await author(model, reviewer, by_steps=False, **options).edit(FLOW, change), model


def test_the_support_request_gives_an_app_with_every_stated_requirement(tmp_path, monkeypatch):
    monkeypatch.setattr("app.core.flows.runtime.run.version_info", (3, 11))
    model = support_app.support_writer()
    made = author_flow(support_app.REQUEST, out=tmp_path / "acme.yml", models=in_every_role(model))
    assert (made.status, made.attempts) == ("finished", 2)
    assert [one.holds for one in made.review.requirements] == ["yes"] * 16
    assert "not met: Top 5" in asked(model)[-1] and "missing at find" in asked(model)[-1]
    assert "the secret ACME_API_KEY has no value yet" in made.summary

    file = yaml.safe_load(made.files.flow.read_text())
    workflow = file["workflow"]
    data = {one["id"]: one["data"] for one in workflow["graph"]["nodes"]}
    edges = {
        (one["source"], one["sourceHandle"]): one["target"] for one in workflow["graph"]["edges"]
    }
    assert file["app"]["mode"] == "advanced-chat"
    (secret,) = workflow["environment_variables"]
    assert (secret["name"], secret["value_type"], secret["value"]) == ("ACME_API_KEY", "secret", "")
    for name in ("route", "find", "explain", "advise"):
        assert data[name]["memory"]["window"] == {"enabled": True, "size": 10}
        assert data[name]["model"]["name"] == "claude-sonnet-4-5"
        assert data[name]["model"]["completion_params"] == {"temperature": 0.2}
    assert data["order"]["headers"] == "Authorization:Bearer {{#env.ACME_API_KEY#}}"
    assert (data["order"]["error_strategy"], edges["order", "fail-branch"]) == (
        "fail-branch",
        "sorry",
    )
    assert (edges["route", "order"], edges["given", "none"]) == ("find", "ask")
    assert data["search"]["dataset_ids"] == [support_app.DATASET]
    assert data["search"]["multiple_retrieval_config"]["top_k"] == 5
    assert workflow["features"]["retriever_resource"] == {"enabled": True}
    assert check(read_flow(made.files.flow)) == []


def test_the_request_in_the_tests_is_the_shared_one(shared_data):
    text = (shared_data.parent / "cases/flows/support-request.txt").read_text()
    assert text.strip() == support_app.REQUEST


async def test_a_patch_sets_what_it_names_and_nothing_else():
    body = {"type": "json", "data": [{"type": "text", "key": "", "value": "{}"}]}
    patch = {"nodes": [{"id": "get", "retries": 2, "body": body}, yaml.safe_load(COLD)["nodes"][0]]}
    flow = patched(FLOW, patch, "")
    assert flow.node("say").model.parameters == {"top_p": 0.9, "temperature": 0}
    assert flow.node("get") == FLOW.node("get").but(retries=2, body=body)
    assert (flow.edges, flow.environment) == (FLOW.edges, FLOW.environment)
    assert parse_flow(yaml.safe_dump(write_dify(flow)), "file").flow.node("get").retries == 2
    patch = {"nodes": [{"id": "end", "outputs": {"report": None, "raw": "get.body"}}]}
    flow = patched(FLOW, patch | {"remove": ["say", "get -> say"], "edges": ["get -> end"]}, "")
    assert (list(flow.node("end").outputs), len(flow.nodes), len(flow.edges)) == (["raw"], 3, 2)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("just words", "one YAML mapping"),
        ("steps: []", "'steps' is not a key"),
        ("nodes: {say: {}}", "nodes must be a list"),
        ("nodes: [{type: llm}]", "an id of its own"),
        ("nodes: [{id: say, temperature: 0}]", "temperature is not a setting"),
        ("nodes: [{id: x, type: email}]", "its type must be one of"),
        ("nodes: [{id: say, memory: {turns: 10}}]", "memory.window"),
        ("nodes: [{id: get, body: {type: json, data: '{}'}}]", "body.data"),
        ("nodes: [{id: say, carried: {dify: {}}}]", "not settings"),
        ("nodes: [{id: say, messages: [user: 'Key: [secret]']}]", "cannot be moved"),
        ("remove: [ghost]", "no node or edge 'ghost'"),
        ("edges: [7]", "a -> b"),
        ("mode: agent", "mode"),
    ],
)
def test_a_patch_that_does_not_fit_says_why(patch, cause):
    with pytest.raises(ValueError, match=cause):
        patched(FLOW, yaml.safe_load(patch), "")


async def test_secrets_reach_no_model_and_survive_a_rewrite_around_them():
    patch = "environment: {TOKEN: secret}\n"
    patch += 'nodes: [{id: get, headers: "Accept:json\\nX-Api-Key:[secret]"}]'
    done, model = await edited("Ask for JSON", patch, checklist=lambda m: Checklist(m, m))
    assert done.review.flow.node("get").headers == f"Accept:json\nX-Api-Key:{KEY}"
    assert done.review.flow.environment == FLOW.environment
    assert asked(model, "verdicts")
    assert not any(s in text_of(one) for one in model.requests for s in (KEY, "hunter22"))


def test_a_real_export_sent_back_as_it_was_shown_is_unchanged(shared_data):
    for path in files_in([shared_data / "dify"]):
        flow = read_flow(path)
        assert patched(flow, yaml.safe_load(shown(flow)), "") == flow, path.name


async def test_a_refused_reply_and_a_reviews_fault_go_back_to_the_writer():
    replies = ["nodes: [{id: say, temperature: 0}]", COLD, "nodes: [{id: say, retries: 1}]"]
    reviewer = Checks([Fault("say", "it timed out", "run")])
    done, model = await edited("Be exact", *replies, reviewer=reviewer)
    assert (
        done.attempts,
        done.review.flow.node("say").retries,
        done.first.node("say").retries,
    ) == (2, 1, 0)
    assert "was not applied: node say: temperature" in asked(model)[1]
    assert "- say: it timed out" in asked(model)[2]
    assert reviewer.calls[0]["frozen"] == {"start", "get", "end"}


async def test_a_node_that_a_patch_breaks_from_afar_is_the_patchs_fault():
    done, _ = await edited("Skip the call", "remove: [get]\nedges: [start -> say]", "cannot: no")
    assert [fault.node for fault in done.review.faults] == ["say"]


async def test_a_requirement_that_stays_unmet_is_said():
    listed = needs((1, "Temperature 0", "temperature", "0"), (1, "Two retries", "retries", "2"))
    change = "Use temperature 0 and 2 retries. Be brief."
    done, _ = await edited(change, COLD, "cannot: I know no retries", requirements=listed)
    assert holding(done) == {
        "Temperature 0": "yes",
        "Two retries": "no",
        "Be brief.": "not verified",
    }
    assert done.review.draft


async def test_what_the_list_leaves_out_goes_to_the_judge_who_cannot_overrule_code():
    listed = needs((1, "Temperature 1", "temperature", "1"))
    verdicts = {"verdicts": [{"number": n, "reason": "No retry.", "met": n > 1} for n in (1, 2)]}
    change = "Use temperature 1, and add a retry."
    done, _ = await edited(
        change, COLD, requirements=listed, verdicts=verdicts, checklist=lambda m: Checklist(m, m)
    )
    assert holding(done) == {"Temperature 1": "no", change: "no"}


@pytest.mark.parametrize(
    ("listed", "holds"),
    [
        (("model", "BIG"), "yes"),
        (("model", "bi"), "no"),
        (("url", "https://a.example/{version}"), "yes"),
        (("url", "https://a.ex"), "no"),
        (("header", "x-api-key"), "yes"),
        (("header", "X-Api-Key", "nowhere"), "no"),
        (("secret", "TOKEN"), "no"),  # It is declared, and nothing reads it.
        (("memory", "", "nowhere"), "yes"),
        (("json body", ""), "no"),
        (("output", "report"), "yes"),
        (("step", "singer"), "not verified"),
    ],
)
async def test_code_checks_a_setting(listed, holds):
    checklist = Checklist(writer(requirements=needs((1, "It", *listed))))
    assert [one.holds for one in checklist.by_code(await checklist.of("Do it"), FLOW)] == [holds]


async def test_a_setting_that_the_target_loses_is_unmet_and_not_tried_again():
    done, _ = await edited(
        "Try twice more",
        "nodes: [{id: say, retries: 2}]",
        requirements=needs((1, "Retries", "retries", "2")),
        checklist=lambda model: Checklist(model, target="coze"),
    )
    assert ([one.detail for one in done.review.unmet], done.attempts) == (
        ["the coze file lacks it"],
        1,
    )


async def test_a_small_model_is_told_what_it_left_out_of_the_support_request():
    signature = variables({"message": "text"}, {"reply": "text"}, "Support")
    model = small(writer(title=signature, steps={"steps": [step("llm", "reply")]}))
    done = await author(model, by_steps=False).new(support_app.REQUEST)
    assert {one.requirement.setting for one in done.review.unmet} == {
        *("chatflow", "memory", "url", "header", "secret", "fail branch"),
        *("dataset", "top_k", "model", "temperature"),
    }
    assert (done.attempts, asked(model), asked(model, "requirements")) == (1, [], [])


async def test_a_model_that_cannot_write_the_form_fills_in_steps():
    signature = variables({"topic": "text"}, {"poem": "text"}, "Poem")
    model = writer(title=signature, steps={"steps": [step("llm", "poem")]})
    done = await author(model, by_steps=False, attempts=1).new("Write a poem")
    assert (done.review.faults, len(asked(model))) == ((), 3)
    assert "filled in one by one" in done.notes[0]


async def test_a_request_that_the_writer_refuses_is_an_error():
    with pytest.raises(InputError, match="nothing was written: it names no job"):
        await author(writer(form="cannot: it names no job"), by_steps=False).new("Purple monkey")


async def test_a_users_plan_is_patched_for_its_settings_and_keeps_its_steps():
    plan = Plan(inputs={"topic": "text"}, steps=[step("llm", "say")], outputs={"poem": "text"})
    listed = needs((1, "Retries", "retries", "2"), (1, "An input", "input", "since_renamed"))
    replies = ["nodes: [{id: say, type: code}]", "nodes: [{id: say, retries: 2}]"]
    model = writer(requirements=listed, form=replies)
    done = await author(model, by_steps=False).new("Write a poem, with 2 retries", plan)
    assert holding(done) == {"Retries": "yes"}
    assert "the user chose the step say" in asked(model)[-1]
