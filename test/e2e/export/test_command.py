"""What `trellis export` writes and says. `test_frameworks.py` runs what it wrote."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import trellisflow
from app.core.agents.reader import read_system
from app.core.agents.system import Confirmed, Example, Tool
from app.core.agents.techniques import TECHNIQUES
from app.core.agents.techniques.base import Technique
from app.core.agents.writer import dump_system
from app.core.glossary.model import Term
from app.core.jobs.export import TARGETS
from app.core.jobs.options import ModelOptions
from support.cli import trellis
from support.learner import learner, sums
from support.server import Server
from support.systems import basic, chained

SAMPLES = Path(__file__).parents[2] / "samples"
HEAVIEST = Example("Heaviest {pet}?", "Cypher", "MATCH (p:Pet) RETURN max(p.weight) AS `{w}`")


def export(source, to, *flags, out="out"):
    done = trellis("export", source, "--to", to, "--out", out, *flags)
    assert done.code == 0, done.err
    return done


def one_round(function, **given):
    with Server(function) as server:
        models = ModelOptions([server.url], "any")
        return trellisflow.optimize(**given, rounds=1, models=models, out="another")


def written(folder="out"):
    return {file.name: file.read_text(encoding="utf-8") for file in Path(folder).iterdir()}


def examples():
    return [(x["question"], x["cypher"]) for x in json.loads(written()["examples.json"])]


def pairs(name):
    lines = (json.loads(line)["messages"] for line in written()[name].splitlines())
    return [(user["content"], reply["content"]) for _, user, reply in lines]


@pytest.mark.parametrize("to", TARGETS)
def test_the_schema_from_the_run_is_the_one_from_the_graph(run, to):
    export(run.folder, to)
    export(run.folder, to, "--graph", run.graph, out="with-graph")
    assert written() == written("with-graph")
    assert "(:Owner)-[:OWNS]->(:Pet)" in "".join(written().values())


@pytest.mark.parametrize("to", TARGETS)
def test_no_held_out_row_is_taught(run, to):
    started = run.history.started
    held_out = [*started.validation, *run.history.test.values()]
    by_wording = Example(started.test[0].task.upper(), "Cypher", "RETURN 'reworded'")
    by_query = Example("Another wording", "Cypher", started.validation[0].cypher)
    run.change_operator(examples=(by_wording, by_query, HEAVIEST))
    done = export(run.folder, to, "--examples", 100)
    assert "for repeating a validation or test row" in done.err
    taught = written()
    taught = "".join(taught[name] for name in taught.keys() - {"test.jsonl", "validation.jsonl"})
    assert HEAVIEST.task in taught and any(row.task in taught for row in started.train)
    assert not any(text in taught for text in ("reworded", by_query.task))
    assert not any(row.task in taught for row in held_out)


def test_fine_tuning_rows_keep_their_splits_and_take_in_the_runs_bank(run):
    banked = trellisflow.Row(task=HEAVIEST.task, cypher=HEAVIEST.reply)
    bank = trellisflow.WorkflowTrainDataset(data=[banked, run.history.started.test[0]])
    trellisflow.write_dataset(bank, run.folder / "bank.json")
    assert "test.jsonl holds the run's held-out rows" in export(run.folder, "sft").err
    train, validation, test = (pairs(f"{x}.jsonl") for x in ("train", "validation", "test"))
    assert set(test) == {(row.task, row.cypher) for row in run.history.test.values()}
    assert (banked.task, banked.cypher) in train and validation
    texts = [{text for pair in part for text in pair} for part in (train, validation, test)]
    assert len(set().union(*texts)) == sum(map(len, texts))
    system = json.loads(written()["train.jsonl"].splitlines()[0])["messages"][0]
    export(run.folder, "langchain", out="script")
    files = written("script")
    assert system["content"] + "\n" == f"{files['schema.txt']}\n{files['prompt.txt']}"


def test_a_row_with_no_query_takes_the_winners_only_if_that_was_right(run):
    query = "MATCH (p:Pet) RETURN count(p)"
    rows = [{"task": f"How many, {n}?", "verifier": str(5 + n % 2)} for n in range(12)]
    result = one_round(lambda _: {"cypher": query}, graph=run.graph, dataset=rows)
    warnings = trellisflow.export(result, "sft", "out").warnings
    assert "rows or examples were left out: 6 for having no query" in warnings
    found = [pair for name in written() if name.endswith(".jsonl") for pair in pairs(name)]
    assert sorted(found) == sorted((row["task"], query) for row in rows[::2])


def test_a_run_with_no_graph_gives_answers_to_tune_on_and_no_script(run):
    result = one_round(learner, dataset=sums())
    assert not any("Mending" in line for line in trellisflow.export(result, "sft", "out").lost)
    assert set(pairs("train.jsonl")) < {(row.task, row.verifier) for row in sums()}
    with pytest.raises(trellisflow.InputError, match="no operator of this workflow runs Cypher"):
        trellisflow.export(result, "langchain", "script")


def test_fixed_examples_are_kept_and_a_bank_is_cut_to_a_few_of_different_shapes(run):
    run.change_operator(examples=(HEAVIEST,))
    export(run.folder, "langchain", "--examples", 0)
    assert examples() == [(HEAVIEST.task, HEAVIEST.reply)]
    shutil.rmtree("out")
    query = "MATCH (p:Pet) WHERE p.weight > {} RETURN p.name"
    alike = tuple(Example(f"Over {n}?", "Cypher", query.format(n + 0.25)) for n in range(200))
    run.change_operator({"shots": 4}, examples=alike)
    export(run.folder, "chat2graph", "--examples", 5)
    shown = read_system(Path("out/chat2graph.yml")).operators[0].examples
    assert len(shown) == 5 and len(set(shown) & set(alike)) <= 1


def test_examples_that_write_call_tools_or_are_outdated_are_counted_out(run):
    faulty = (
        Example("Drop the pets", "Cypher", "MATCH (p:Pet) DETACH DELETE p"),
        Example("Rank them", "Call", '{"tool": "PageRankExecutor"}'),
        Example("Colours?", "Cypher", "MATCH (p:Pet) RETURN p.colour"),
    )
    run.change_operator(examples=(*faulty, HEAVIEST))
    done = export(run.folder, "neo4j-graphrag", "--graph", run.graph, "--examples", 0)
    assert examples() == [(HEAVIEST.task, HEAVIEST.reply)]
    for reason in ("doing more than reading", "calling a tool", "not fitting the graph"):
        assert f"1 for {reason}" in done.err


@pytest.mark.parametrize("to", TARGETS)
def test_each_technique_that_is_on_is_named_and_none_that_is_off(run, to):
    run.change_operator({"votes": 3, "shortcut": 0.5, "retries": 0, "link": False})
    lost = export(run.folder, to, "--json").json()["lost"]
    by_name = {line.partition(":")[0]: line for line in lost}
    assert by_name["Voting"].endswith("take the commonest result (votes: 3).")
    assert by_name["Proposing"].endswith("(shortcut: 0.5).")
    assert {"Mending", "Trellis's guard"} <= by_name.keys()
    assert not {"Linking", "Retries", "Banking"} & by_name.keys()
    assert all(line in written()["README.md"] for line in lost)


def test_a_new_technique_is_named_with_no_change_here(run, monkeypatch):
    class Guessing(Technique):
        guesses: int = 2

    monkeypatch.setattr("app.core.export.losses.TECHNIQUES", [*TECHNIQUES, Guessing])
    assert "(guesses: 2)." in export(run.folder, "langchain").out
    assert "votes" not in written()["README.md"]


def test_other_operators_and_the_score_do_not_pass_for_kept(run):
    system = run.system
    checker = replace(system.operators[0], id="checker", actions=())
    expert = replace(system.experts[0], chains=(("query_operator", "checker"),))
    run.change(operators=(*system.operators, checker), experts=(expert,), reasoner="DUAL")
    done = export(run.folder, "langchain")
    assert "only query_operator is kept, and not checker" in done.out
    assert "DUAL" in done.out and "PageRankExecutor" in done.out
    assert "the export has not been scored" in done.err


def test_a_wide_schema_is_exported_whole(run):
    nodes = (f"(:Kind{n}x {{name: 'thing {n}', a_rather_long_key_{n}: 1}})" for n in range(150))
    Path("wide.cypher").write_text(f"CREATE {', '.join(nodes)}")
    Path("wide.yml").write_text(dump_system(basic(labels=15)))
    export("wide.yml", "langchain", "--graph", "wide.cypher")
    assert written()["schema.txt"].count("a_rather_long_key_") == 150


def test_a_prompt_that_held_a_part_of_the_schema_does_not_supply_it(run):
    Path("narrow.yml").write_text(dump_system(basic(labels=1)))
    rows = [{"task": f"Count the vets, {n}", "verifier": "4"} for n in range(6)]
    given = {"graph": run.graph, "dataset": rows, "template": "narrow.yml"}
    result = one_round(lambda _: {"cypher": "RETURN 1"}, **given)
    with pytest.raises(trellisflow.InputError, match="give --graph"):
        trellisflow.export(result, "langchain", "out")


def test_a_glossary_that_was_edited_after_the_run_needs_the_graph(run):
    terms = {"pounds": Term(of="Pet", cypher="p.weight * 2.2")}
    run.change(glossary=run.system.glossary.model_copy(update={"terms": terms}))
    assert "give --graph" in trellis("export", run.folder, "--to", "sft", "--out", "out").err
    export(run.folder, "chat2graph", "--graph", run.graph)
    assert "p.weight * 2.2" in read_system(Path("out/chat2graph.yml")).operators[0].instruction


def test_names_that_the_run_did_not_see_are_announced_and_can_be_excluded(run):
    more = "CREATE (:Staff {pin: 'x1'}), (:Pet {name: 'Rex', chip: 'c9'});"
    Path("more.cypher").write_text(f"{run.graph.read_text()}\n{more}")
    assert "did not see Pet.chip, Staff," in export(run.folder, "sft", "--graph", "more.cypher").err
    hiding = ("--exclude", "Staff", "--exclude", "chip")
    done = export(run.folder, "sft", "--graph", "more.cypher", *hiding, out="hidden")
    assert "did not see" not in done.err and "Staff" not in written("hidden")["train.jsonl"]


@pytest.mark.parametrize("to", TARGETS)
def test_no_secret_is_written(run, to, monkeypatch):
    monkeypatch.setenv("LLM_APIKEY", "hush-llm")
    config = {
        "command": "server",
        "args": ["--api-key", "hush-flag", "--password=hush-joined", "--port", "8080"],
        "url": "https://me:hush-login@example.com/mcp?token=hush-query",
        "env": {"DB_PASS": "hush-env", "PIN": 654321, "DEBUG": "true", "KEY": "${KEY}"},
        "headers": {"Authorization": "Bearer hush-header"},
    }
    tool = Tool("files", "Files", {"type": "MCP", "mcp_transport_config": config})
    system = run.system
    extra = {**system.extra, "env": {"ANY": "hush-section"}, "memory": {"password": "hush-memory"}}
    run.change(tools=(*system.tools, tool), extra=extra)
    run.change_operator(lessons=("Send hush-flag, or sk-hush1234567890.",))
    done = export(run.folder, to)
    everything = "".join([*written().values(), done.out, done.err])
    assert "hush" not in everything and "654321" not in everything
    assert "Send [secret], or [secret]." in everything and "query_operator.lessons" in done.err
    if to == "chat2graph":
        kept = yaml.safe_load(written()["chat2graph.yml"])["tools"][-1]["mcp_transport_config"]
        assert kept["args"][2:] == ["--password=[secret]", "--port", "8080"]
        assert (kept["env"]["DEBUG"], kept["env"]["KEY"]) == ("true", "${KEY}")


@pytest.mark.parametrize("to", TARGETS)
def test_confirmed_questions_are_named_as_lost_and_are_not_written(run, to):
    run.change(confirmed=(Confirmed("What did Zelda ask?", "MATCH (p:Pet) RETURN count(p)"),))
    assert "confirmed or corrected: 1" in export(run.folder, to, "--graph", run.graph).out
    assert not any("Zelda" in text for text in written().values())


def test_chat2graph_gets_only_what_it_reads_and_a_warning(run):
    system = run.system
    run.change(
        tools=tuple(replace(tool, fields={}) for tool in system.tools),
        actions=tuple(replace(action, name="same") for action in system.actions),
    )
    run.change_operator(lessons=("Pets have no {age}.",))
    assert "commits writes" in export(run.folder, "chat2graph").err
    assert "commits writes" in written()["README.md"]
    data = yaml.safe_load(written()["chat2graph.yml"])
    [[operator]] = data["experts"][0]["workflow"]
    assert "trellis" not in data and set(operator) == {"instruction", "output_schema", "actions"}
    for text in ("Ask about pets", "(:Owner)-[:OWNS]->(:Pet)", "no {age}.", "\nCypher: MATCH"):
        assert text in operator["instruction"]
    assert [action["name"] for action in operator["actions"]] == ["same", "same_2"]
    assert [x["module_path"] for x in data["tools"]] == [
        tool.fields["module_path"] for tool in system.tools
    ]


def test_chains_that_chat2graph_would_not_join_are_named(run):
    Path("joined.yml").write_text(dump_system(chained(Team=[["a", "c"], ["b", "c"]])))
    done = export("joined.yml", "chat2graph")
    assert "those of Team do not merge at c" in done.out and "commits" not in done.err


def test_chat2graphs_own_files_come_back_with_the_same_meaning(shared_data, tmp_path):
    files = sorted((shared_data / "chat2graph").glob("*.yml"))
    assert files
    for file in files:
        trellisflow.export(file, "chat2graph", tmp_path / file.stem)
        before, after = (
            read_system(file).staffed(),
            read_system(tmp_path / file.stem / "chat2graph.yml"),
        )
        assert after.operators_in_use() == before.operators_in_use(), file.name
        assert (after.actions, after.toolkit) == (before.actions, before.toolkit), file.name
        assert [x.chains for x in after.experts] == [x.chains for x in before.experts]
        assert after.tools == before.tools, file.name


def test_no_file_is_replaced_and_the_same_export_may_be_repeated(run):
    export(run.folder, "langchain")
    export(run.folder, "langchain")
    Path("out/ask.py").unlink()
    Path("out/prompt.txt").write_text("my edit")
    before = written()
    done = trellis("export", run.folder, "--to", "langchain", "--out", "out")
    assert done.code == 2 and "prompt.txt exists" in done.err and written() == before


@pytest.mark.parametrize(
    ("source", "to", "out", "said"),
    [
        ("run", "haystack", "out", "choose from neo4j-graphrag, langchain, chat2graph, sft"),
        ("missing", "sft", "out", "missing: no such file"),
        (".", "sft", "out", "this folder has no workflow.yml"),
        (SAMPLES / "flow-v1.yml", "langchain", "out", "trellis flow convert"),
        ("chat2graph.yml", "langchain", "out", "give --graph"),
        ("chat2graph.yml", "sft", "out", "no verified rows"),
        ("chat2graph.yml", "chat2graph", ".", "this is an input"),
        ("run", "sft", "chat2graph.yml", "is not a folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, source, to, out, said):
    Path("chat2graph.yml").write_text(dump_system(basic()))
    before = set(Path().rglob("*"))
    done = trellis("export", source, "--to", to, "--out", out)
    assert done.code == 2 and said in done.err and set(Path().rglob("*")) == before


def test_a_round_a_loaded_workflow_and_a_stored_bank_can_be_exported(run):
    export(run.folder / "round1", "sft")
    assert pairs("test.jsonl")
    with Server() as server:
        given = {"model": "any", "endpoint": server.url}
        with trellisflow.load_workflow(run.folder, run.graph, **given) as loaded:
            trellisflow.export(loaded, "langchain", "loaded", run.graph)
    assert "Ask about pets" in written("loaded")["prompt.txt"]
    export(SAMPLES / "banked-v2", "sft", "--graph", run.graph, out="banked")
    assert written("banked")["train.jsonl"].count("\n") == 1  # Its other row is about books.
