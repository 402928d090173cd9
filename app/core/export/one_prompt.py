"""Targets that ask a model once: neo4j-graphrag, LangChain, and rows for fine-tuning.

All three have the same prompt, so a model that is tuned on the rows fits either script. The
scripts are copied as they are, and read the user's text from files, so none of it becomes code.
"""

import json
from pathlib import Path

from ..agents.runtime import prompting
from ..agents.system import Example
from ..common.errors import InputError
from ..common.prompts import prompt
from . import losses
from .examples import Solved
from .source import Export, Source

_SCRIPTS = Path(__file__).with_name("scripts")
_GUARD = (
    "Trellis's guard: read_only.py refuses writes, LOAD CSV and procedures by the server's plan, "
    "but allows a plugin's functions, and hides nothing that --exclude did."
)


def neo4j_graphrag(source: Source) -> Export:
    requirements = ["neo4j-graphrag[openai]>=1.22,<2"]
    return _with_script(source, "neo4j_graphrag", "Text2CypherRetriever", requirements)


def langchain(source: Source) -> Export:
    requirements = ["langchain-neo4j>=0.11,<1", "langchain-openai>=1,<2"]
    return _with_script(source, "langchain", "GraphCypherQAChain", requirements)


def sft(source: Source) -> Export:
    operator, solved = source.operator, Solved(source)
    splits = {
        "train": solved.training(operator),
        "validation": solved.validation(operator),
        "test": solved.test(operator),
    }
    if not splits["train"]:
        raise InputError("there are no verified rows to train on: give the folder of a run")
    system, lost = _instructions(source), _lost(source)
    if source.system.operators_with_cypher():
        system = f"{source.required_schema()}\n\n{system}"
        lost.append("Trellis's guard: whatever runs the tuned model's queries must check them.")
    files = {
        f"{name}.jsonl": "".join(_conversation(system, example) for example in examples)
        for name, examples in splits.items()
        if examples
    }
    counts = {name: f"{len(examples):,}" for name, examples in splits.items()}
    warnings = ["test.jsonl holds the run's held-out rows: do not train on it"]
    usage = prompt(__file__, "usage_sft", **counts)
    return Export(files, usage, lost, warnings if splits["test"] else [], solved.left_out)


def _with_script(source: Source, script: str, built: str, requirements: list[str]) -> Export:
    if not source.system.operators_with_cypher():
        raise InputError(f"no operator of this workflow runs Cypher, so it cannot be a {built}")
    solved = Solved(source)
    shown = (x for x in solved.for_prompt(source.operator) if x.kind == "Cypher")
    examples = [{"question": example.task, "cypher": example.reply} for example in shown]
    files = {
        "prompt.txt": _instructions(source),
        "schema.txt": source.required_schema(),
        "examples.json": json.dumps(examples, ensure_ascii=False, indent=2),
        "ask.py": (_SCRIPTS / f"ask_{script}.py").read_text(encoding="utf-8"),
        "read_only.py": (_SCRIPTS / "read_only.py").read_text(encoding="utf-8"),
        "requirements.txt": "\n".join(requirements),
    }
    return Export(
        {name: text.rstrip("\n") + "\n" for name, text in files.items()},
        prompt(__file__, "usage_script", built=built, examples=len(examples)),
        [*_lost(source), _GUARD],
        losses.score_warning(source),
        solved.left_out,
    )


def _instructions(source: Source) -> str:
    system, operator = source.system, source.operator
    parts = [
        prompt(prompting.__file__, "purpose", task=system.task) if system.task else "",
        operator.instruction,
        "\n- ".join(["Remember:", *operator.lessons]) if operator.lessons else "",
        prompt(__file__, "reply") if system.operators_with_cypher() else "",
    ]
    return "\n\n".join(filter(None, parts))


def _lost(source: Source) -> list[str]:
    return [*losses.techniques(source.system), *losses.beyond_one_prompt(source)]


def _conversation(system: str, example: Example) -> str:
    turns = {"system": system, "user": example.task, "assistant": example.reply}
    messages = [{"role": role, "content": content} for role, content in turns.items()]
    return json.dumps({"messages": messages}, ensure_ascii=False) + "\n"
