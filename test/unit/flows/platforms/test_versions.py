"""The versions of our own form, and what release 0.1.0 only carried."""

import pytest

from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import parse_flow, read_flow, render
from app.core.flows.platforms.form import dump_yaml, write_form
from support.flows import SAMPLE

NEW = read_flow(SAMPLE.with_name("flow-v2.yml"))


def through(flow, target):
    return parse_flow(render(flow, target)[0], target).flow


def without(flow, node, **settings):
    return flow.with_node(flow.node(node).but(**settings))


def test_only_a_flow_with_retries_or_top_k_says_version_2():
    assert (NEW.node("find").top_k, NEW.node("get").retries) == (8, 2)
    no_top_k, no_retries = without(NEW, "find", top_k=None), without(NEW, "get", retries=0)
    flows = NEW, no_top_k, no_retries, without(no_top_k, "get", retries=0)
    assert [write_form(flow)["trellis_flow"] for flow in flows] == [2, 2, 2, 1]


def test_what_the_first_release_carried_of_a_dify_export_is_lifted():
    flow = read_flow(SAMPLE.with_name("flow-v1-from-dify.yml"))
    assert (flow.node("find").top_k, flow.node("get").retries) == (8, 2)
    assert through(flow, "dify").nodes == flow.nodes
    written = write_dify(without(without(flow, "find", top_k=3), "get", retries=5))
    data = {node["id"]: node["data"] for node in written["workflow"]["graph"]["nodes"]}
    assert written["version"] == "0.4.0"
    assert data["find"]["multiple_retrieval_config"] == {
        "top_k": 3,
        "reranking_enable": True,
        "score_threshold": 0.5,
    }
    retry = {"retry_enabled": True, "max_retries": 5, "retry_interval": 900}
    assert data["get"]["retry_config"] == retry


@pytest.mark.parametrize("target", ["coze", "coze-studio"])
def test_retries_go_to_coze_and_back_and_stay_out_once_taken_out(target):
    def retries(flow):
        return [node.retries for node in flow.nodes if node.type == "http-request"]

    assert "retries" not in str(render(NEW, target)[1])
    flow = through(NEW, target)
    assert retries(flow) == [2]
    bare = flow.but(nodes=tuple(node.but(retries=0) for node in flow.nodes))
    assert retries(through(bare, target)) == retries(through(bare, "flow")) == [0]
    assert retries(parse_flow(dump_yaml(write_form(bare)), "as 0.1.0 wrote it").flow) == [2]
