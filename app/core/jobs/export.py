"""Writing a workflow in the form that another framework takes. No model is called."""

import asyncio
import logging
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..agents.reader import read_system, workflow_in
from ..agents.system import AgentSystem
from ..common.errors import InputError
from ..common.files import read_bytes, write_atomic
from ..common.outputs import destination
from ..export import one_prompt, schema
from ..export.chat2graph import chat2graph
from ..export.redaction import redacted
from ..export.source import Export, Source, Target
from ..flows.model.secrets import HIDDEN
from ..graphdb.base import GraphDb
from ..search.history import History, read_run
from ..store.folder import JOURNAL
from .forms import blocking
from .inputs import AnyGlossary, AnyGraph, AnyPath, AnyWorkflow, Inputs, in_memory

TARGETS: dict[str, Target] = {
    "neo4j-graphrag": one_prompt.neo4j_graphrag,
    "langchain": one_prompt.langchain,
    "chat2graph": chat2graph,
    "sft": one_prompt.sft,
}
_MOST_NAMED = 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportResult:
    """What was written. The folder's README.md repeats `lost` and `warnings`."""

    files: list[Path]
    lost: list[str]
    """What the workflow does, and the target cannot."""
    warnings: list[str]


async def aexport(
    run: "AnyWorkflow",
    to: str,
    out: AnyPath,
    graph: AnyGraph | None = None,
    *,
    glossary: AnyGlossary | None = None,
    examples: int = 8,
) -> ExportResult:
    """Write an agent workflow for another framework, or its verified rows for fine-tuning.

    Args:
        run: A run folder, what `optimize` returned, or a workflow.
        to: "neo4j-graphrag", "langchain", "chat2graph" or "sft".
        out: The folder to write in. No file in it is replaced.
        graph: Read the schema from this graph, and leave out the examples that do not fit it.
            By default, the schema is the one that the run's prompts held.
        glossary: A glossary or its file, in place of the workflow's own.
        examples: Fill each prompt up to this many examples. Fixed ones are always kept.

    Example:
        >>> result = export("workflow.yml", "langchain", "exported", graph="library.cypher")
        >>> result.files[0].name, any(line.startswith("Linking") for line in result.lost)
        ('README.md', True)
    """
    if to not in TARGETS:
        raise InputError(f"cannot export to {to!r}: choose from {', '.join(TARGETS)}")
    if examples < 0:
        raise InputError(f"the number of examples cannot be {examples}")
    async with Inputs() as inputs:
        system, history = _open(inputs, run)
        db = await inputs.graph(graph, glossary)
        made, warnings = await asyncio.to_thread(_make, TARGETS[to], system, history, db, examples)
        texts = {"README.md": _readme(to, made, warnings), **made.files}
        files = {Path(out).expanduser() / name: text for name, text in texts.items()}
        inputs.check_outputs(*files)
    _write_new(files)
    for warning in warnings:
        _log.warning("%s", warning)
    return ExportResult(list(files), made.lost, warnings)


export = blocking(aexport)


def _open(inputs: Inputs, given: "AnyWorkflow") -> tuple[AgentSystem, History | None]:
    """The workflow, and the run whose folder it lies in."""
    if isinstance(given, str | PathLike):
        path = inputs.path(given)
        try:
            return read_system(path), _run_around(workflow_in(path) or path)
        except InputError:
            if isinstance(inputs.workflow(path, ()), AgentSystem):
                raise
    elif isinstance(system := in_memory(given), AgentSystem):
        return system, None
    raise InputError("this is a Dify or Coze flow: `trellis flow convert` writes its other forms")


def _run_around(workflow: Path) -> History | None:
    folder = workflow.resolve().parent
    if re.fullmatch(r"round\d+", folder.name):
        folder = folder.parent
    return read_run(folder) if (folder / JOURNAL).exists() else None


def _make(
    target: Target, system: AgentSystem, run: History | None, graph: GraphDb | None, examples: int
) -> tuple[Export, list[str]]:
    system, hidden = redacted(system.staffed())
    if graph:
        source = Source(system, run, graph.schema(), schema.from_graph(system, graph), examples)
    else:
        source = Source(system, run, None, schema.from_run(system, run) if run else "", examples)
    made = target(source)
    warnings = list(made.warnings)
    if graph and run and (names := schema.unseen(system, graph, run)):
        more = " and more" * (len(names) > _MOST_NAMED)
        warnings.append(
            f"the run did not see {', '.join(names[:_MOST_NAMED])}{more}, and the export's schema "
            "may show them: if the run had --exclude, give it here too"
        )
    if made.left_out:
        counts = ", ".join(f"{count:,} for {why}" for why, count in made.left_out.most_common())
        warnings.append(f"rows or examples were left out: {counts}")
    if hidden and any(HIDDEN in text for text in made.files.values()):
        warnings.append(f"{HIDDEN} stands for what may be a secret in {', '.join(hidden)}")
    return made, warnings


def _readme(to: str, made: Export, warnings: list[str]) -> str:
    sentences = [f"{text[0].upper()}{text[1:]}." for text in warnings]
    sections = {"Warnings": sentences, "Not kept from the workflow": made.lost}
    lists = (f"## {title}\n\n- " + "\n- ".join(x) for title, x in sections.items() if x)
    return "\n\n".join([f"# Exported from Trellis: {to}", made.usage, *lists]) + "\n"


def _write_new(files: dict[Path, str]) -> None:
    """Writes none if one would be replaced. The same export may be made twice."""
    contents = {path: text.encode(errors="backslashreplace") for path, text in files.items()}
    for path, content in contents.items():
        real = destination(path)
        if real.exists() and not (real.is_file() and read_bytes(real) == content):
            raise InputError(f"{path} exists, and would be replaced: move it, or change --out")
    for path, content in contents.items():
        write_atomic(path, content)
