"""The main job: from a graph and one sentence, or from the user's rows, to a tested workflow."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from ..agents.system import CYPHER_TOOL, AgentSystem
from ..agents.techniques.recalling import forgetting
from ..common.errors import InfrastructureError, InputError
from ..dataset.files import read_dataset, write_dataset
from ..dataset.model import Row, WorkflowTrainDataset
from ..graphdb.base import GraphDb
from ..llm.model import Models
from ..scoring.custom import ScoringFunction
from ..search.engine import Progress
from ..search.forecast import Forecast
from ..search.history import History
from ..search.options import Budget, Options
from ..search.terms import is_from_first_release
from ..store.folder import DATASET, GLOSSARY, RunFiles, holds_run, run_files
from ..store.records import SearchResult
from ..workflow.dataset_synthesis.generator import SamplingDatasetGenerator
from ..workflow.dataset_synthesis.model import GENERATOR_STRATEGY
from ..workflow.dataset_synthesis.sampler import RandomWalkSampler
from ..workflow.workflow_generator.mcts_workflow_generator import templates
from ..workflow.workflow_generator.mcts_workflow_generator.evaluator import LLMEvaluator
from ..workflow.workflow_generator.mcts_workflow_generator.subject import (
    AgentSubject,
    Executor,
    parse_grain,
)
from ..workflow.workflow_generator.optimization import Optimization, new_run_folder
from .feedback import Feedback, read_feedback
from .forms import blocking
from .graphs import given_glossary, graph_options
from .inputs import (
    AnyDataset,
    AnyGlossary,
    AnyGraph,
    AnyModels,
    AnyPath,
    AnyQuestions,
    AnyWorkflow,
    Inputs,
    refuse_options,
    scorer_of,
)
from .options import FlowOptions
from .run_glossary import require_room, save_glossary, with_run_glossary
from .synthesize import warn_of_gaps

WORKSPACE = Path("workflow_space")
_ROUNDS = 12
_ROWS_A_QUESTION = 3
_ANY_TASK = "Answer questions about this graph"
_log = logging.getLogger(__name__)


class OptimizationResult(SearchResult):
    """A finished search. It can stand for its run folder wherever a workflow is taken."""

    workflow: Path
    """The winner."""
    report: Path
    broken: tuple[str, ...] = ()
    """The held-out questions on which the winner did worse than the template."""

    def __fspath__(self) -> str:
        return str(self.workflow.parent)


async def aoptimize(
    graph: AnyGraph | None = None,
    task: str | None = None,
    *,
    glossary: AnyGlossary | None = None,
    size: int = 120,
    levels: str | Mapping[str, float] | None = None,
    questions: AnyQuestions | None = None,
    feedback: AnyPath | None = None,
    rounds: int | None = None,
    out: AnyPath | None = None,
    dataset: AnyDataset | None = None,
    template: "AnyWorkflow | None" = None,
    strategy: GENERATOR_STRATEGY = "query",
    grain: Collection[str] | None = None,
    budget: Budget | None = None,
    resume: bool = False,
    seed: int = 0,
    scorer: str | ScoringFunction | None = None,
    models: AnyModels | None = None,
    concurrency: int = 8,
    allow_tools: Collection[str] = (),
    flow: FlowOptions | None = None,
    executor: Literal["local", "ray"] = "local",
    progress: Callable[[Progress | str], None] | None = None,
) -> OptimizationResult:
    """Make rows from a graph, search for a better workflow, and test it on held-out rows.

    Args:
        graph: A `bolt://` address, a graph file or folder, or an open graph.
        task: The job in a sentence. Rows are made for it, unless `dataset` is given.
        glossary: A glossary or its file. By default, the template's, or a draft from the data.
        size: How many rows to make.
        levels: The mix of levels, as `"L1,L2"` or `{"L1": 3, "L2": 1}`.
        questions: What people have really asked, or a file of it. The rows follow it.
        feedback: The log of `trellis serve`, or a dataset of corrections, to learn from.
        rounds: The most rounds, 12 by default. The first is the template.
        out: The run folder. By default, a new one in `workflow_space`.
        dataset: Your own rows: a file, a dataset, or a list of rows.
        template: The workflow to start from: agent YAML, or a Dify or Coze flow.
        strategy: The rows to make: "query", "non-query" or "mixed".
        grain: Change only these: "operators", "experts", "actions", "tools".
        budget: Hard caps on tokens, dollars or minutes.
        resume: Continue the run in `out`.
        seed: The seed for every random choice.
        scorer: Your own `function(row, answer)` that gives 0 to 1, or `FILE.py:FUNCTION`.
        models: What `open_models` returned. By default, the models in the settings.
        concurrency: Rows in flight at once.
        allow_tools: The template's Python and MCP tools that may run.
        flow: What a Dify or Coze flow is run with.
        executor: Where rows run: "local" or "ray".
        progress: Is called as the work goes on; `print` will do.

    Example:
        >>> result = optimize("library.cypher", "Answer about books", size=12, rounds=2, out="run")
        >>> result.workflow.name, result.rounds, result.test.rows > 0
        ('workflow.yml', 2, True)
    """
    return await Search(**locals()).run()


optimize = blocking(aoptimize)


@dataclass(frozen=True, kw_only=True)
class Search:
    """The arguments of `optimize`, to be run or only estimated."""

    graph: AnyGraph | None
    task: str | None
    glossary: AnyGlossary | None = None
    size: int
    levels: str | Mapping[str, float] | None = None
    questions: AnyQuestions | None = None
    feedback: AnyPath | Feedback | None = None
    rounds: int | None
    out: AnyPath | None
    dataset: AnyDataset | None
    template: "AnyWorkflow | None"
    strategy: GENERATOR_STRATEGY
    grain: Collection[str] | None
    budget: Budget | None
    resume: bool
    seed: int
    scorer: str | ScoringFunction | None
    models: AnyModels | None
    concurrency: int
    allow_tools: Collection[str]
    flow: FlowOptions | None
    executor: Literal["local", "ray"]
    progress: Callable[[Progress | str], None] | None

    async def estimate(self) -> tuple[Forecast, int]:
        """What the search would cost, and how many rows it would have. No model is called."""
        async with Inputs() as inputs:
            search, plan, db, rows = await self._open(inputs)
            rows = rows or await search._rows(db, None)
            return await _forecast(plan, rows), len(rows.data)

    async def run(self) -> OptimizationResult:
        async with Inputs() as inputs:
            search, plan, db, given = await self._open(inputs)
            models = inputs.models(self.models, self.concurrency)
            folder = self._folder or new_run_folder(WORKSPACE, given.name if given else self._name)
            kept = {DATASET} if given else set()
            kept |= {GLOSSARY} if (folder / GLOSSARY).exists() else set()
            inputs.check_outputs(*(file for file in run_files(folder) if file.name not in kept))
            if db and not self.resume:
                require_room(db, folder)
            if not given and not self.resume:
                if (folder / DATASET).exists() and not holds_run(folder):
                    raise InputError(f"{folder / DATASET} exists: pass it as --dataset, or move it")
                # Rows from patterns cost nothing, and show what would stop the search.
                await _forecast(plan, await search._rows(db, None))
            elif db and given and not self.resume:
                await _forecast(plan, given)
            rows: Any = partial(search._begin, db, given, folder) if db else given
            hint = f"the run is saved: continue it with --resume --out {folder}"
            try:
                done = await plan.run(rows, models, folder, resume=self.resume)
            except InfrastructureError as error:
                if holds_run(folder):
                    raise InfrastructureError(f"{error}; {hint}") from error
                raise
            except (asyncio.CancelledError, KeyboardInterrupt):
                _log.info("%s", f"interrupted; {hint}" if holds_run(folder) else "interrupted")
                raise
        if plan.subject.has_secrets:
            _log.warning("the winner's file holds the template's secrets, so keep it private")
        return OptimizationResult.model_validate(done.metadata)

    async def _open(
        self, inputs: Inputs
    ) -> tuple[Self, Optimization, GraphDb | None, WorkflowTrainDataset | None]:
        """These arguments with the feedback read, the search, its graph, and any given rows."""
        has_graph = isinstance(self.graph, GraphDb) or graph_options(self.graph).graph is not None
        template = self.template or (
            templates.GRAPH_TEMPLATE if has_graph else templates.PLAIN_TEMPLATE
        )
        if isinstance(template, str | Path):
            template = templates.find_template(template)
        template = inputs.workflow(template, self.allow_tools)
        if self.resume and self.out is None:
            raise InputError("--resume needs --out, the folder of the run to continue")
        if self.dataset is not None:
            refuse_options({"levels": self.levels, "questions": self.questions}, "your own rows")
        inputs.questions(self.questions)
        options = Options(rounds=self._rounds(), seed=self.seed, concurrency=self.concurrency)
        budget, flow = self.budget or Budget(), self.flow or FlowOptions()
        plan_for = partial(Optimization, options=options, budget=budget, progress=self.progress)
        scorer = scorer_of(self.scorer)
        if not isinstance(template, AgentSystem):
            from ..flows.tuning.subject import FlowSubject
            from .flow_inputs import flow_evaluator

            if self.dataset is None:
                raise InputError("a flow is optimized on rows of your own: give --dataset")
            given: dict[str, object] = {
                "graph": has_graph,
                "grain": self.grain,
                "feedback": self.feedback,
                "allow_tool": self.allow_tools,
            }
            given["glossary"] = given_glossary(self.graph, self.glossary)
            refuse_options(given | {"executor ray": self.executor == "ray"}, "a flow")
            evaluator, rows = await flow_evaluator(
                inputs, template.flow, self.dataset, flow, scorer
            )
            plan = plan_for(FlowSubject(evaluator, template.format))
            return self, plan, None, self._with_task(rows)

        task = template.task if self.task is None and self.dataset is None else self.task
        if self.dataset is None and not (task or "").strip():
            raise InputError(
                "the task is empty: give --task with a sentence on the job, or --dataset"
            )
        if self.dataset is None and not has_graph:
            raise InputError("--task makes rows from a graph: give --graph, or bring a --dataset")
        refuse_options(vars(flow), "an agent workflow")
        if has_graph and not any(tool.name == CYPHER_TOOL for tool in template.tools):
            _log.warning("the template has no %s tool, so it cannot run Cypher", CYPHER_TOOL)
        subject = AgentSubject(
            template,
            None,
            parse_grain(self.grain),
            evaluator=LLMEvaluator(scorer),
            allow_tools=self.allow_tools,
            executor=self._executor(template),
        )
        db, own = await inputs.graph(self.graph, self.glossary), None
        resumed = self._folder if self.resume else None
        if self.dataset is not None:
            old = bool(resumed and is_from_first_release(resumed))
            own = self._with_task((await inputs.answered(self.dataset, db, keep_outdated=old))[0])
        if db:
            asked = own.data if own else []
            db = await asyncio.to_thread(with_run_glossary, db, resumed, template.glossary, asked)
        said = self.feedback
        if isinstance(said, str | PathLike):
            said = await read_feedback(inputs.path(said), db)
        if said:
            own = own and said.added_to(own)
            subject = replace(subject, template=forgetting(template, said.with_no_query))
        search = replace(self, task=task, feedback=said)
        draw = partial(search._draw, db) if db else None
        return search, plan_for(replace(subject, graph=db, draw=draw, made_rows=not own)), db, own

    @property
    def _folder(self) -> Path | None:
        return Path(self.out).expanduser() if self.out else None

    @property
    def _name(self) -> str:
        """Of the graph. It is never taken from an address, which may hold a password."""
        if isinstance(self.graph, GraphDb):
            return self.graph.files[0].stem if self.graph.files else "neo4j"
        source = graph_options(self.graph).graph or ""
        return "neo4j" if "://" in source else Path(source).resolve().stem

    def _rounds(self) -> int:
        """A run that has had all its rounds goes on only if more are asked for."""
        if self.rounds is not None:
            return self.rounds
        run = self.resume and self._folder and self._folder.is_dir()
        history = History.read(RunFiles(self._folder)) if run else None
        ended = history and history.stopped and history.stopped.reason == "max_rounds"
        return len(history.rounds) if history and ended else _ROUNDS

    def _with_task(self, rows: WorkflowTrainDataset) -> WorkflowTrainDataset:
        return rows.model_copy(update={"task_desc": self.task}) if self.task else rows

    def _executor(self, template: AgentSystem) -> Executor | None:
        if self.executor == "local":
            return None
        if self.executor != "ray":
            raise InputError(f"the executor must be local or ray, not {self.executor!r}")
        if isinstance(self.graph, GraphDb):
            raise InputError("Ray workers open the graph themselves: give its address or path")
        from ..workflow.workflow_generator.mcts_workflow_generator.on_ray import executor as ray

        source = graph_options(self.graph)
        setup = ray.Setup(
            template,
            source.graph,
            source.query_timeout,
            source.exclude or (),
            source.allow_writes,
            self.scorer if isinstance(self.scorer, str) else None,
            source.allow_indexes,
        )
        return ray.RayExecutor(setup, self.concurrency, _log.info)

    async def _begin(
        self, graph: GraphDb, given: WorkflowTrainDataset | None, folder: Path, models: Models
    ) -> WorkflowTrainDataset:
        """Save the glossary, and give the rows. They are made once, and read back on resuming."""
        save_glossary(graph, folder)
        if given:
            return given
        path = folder / DATASET
        if not path.exists():
            write_dataset(await self._rows(graph, models), path)
        dataset = read_dataset(path)
        if dataset.task_desc.strip() != (self.task or "").strip():
            raise InputError(f"{folder}: cannot resume with a changed task")
        _log.info("%d rows, confirmed by the database: %s", len(dataset.data), path)
        return dataset

    async def _draw(
        self, graph: GraphDb, task: str, size: int, turn: int, like: Sequence[str]
    ) -> list[Row]:
        """More rows, by code. Each turn has other samples."""
        _log.info("drawing %d more rows", size)
        other = replace(self, task=task.strip() or _ANY_TASK, size=size, seed=self.seed + turn)
        other = replace(other, questions=list(like) or self.questions)
        try:
            return (await other._synthesize(graph, None)).data
        except InputError as error:  # The user's own rows may be about a graph that gives us none.
            _log.warning("%s", error)
            return []

    async def _rows(self, graph: GraphDb | None, models: Models | None) -> WorkflowTrainDataset:
        """New rows; and with feedback, more like the unanswered questions, and its own."""
        if not isinstance(self.feedback, Feedback):
            return await self._synthesize(graph, models)
        assert graph is not None
        made, asked = await self._synthesize(graph, models), self.feedback.unanswered
        if size := min(_ROWS_A_QUESTION * len(asked), self.size // 2):
            steered = await self._draw(graph, self.task or "", size, 3, asked)
            rows = {row.task: row for row in (*steered, *made.data)}
            made = made.model_copy(update={"data": list(rows.values())})
        return self.feedback.added_to(made)

    async def _synthesize(
        self, graph: GraphDb | None, models: Models | None
    ) -> WorkflowTrainDataset:
        """With no models, the rows come from patterns and cost nothing."""
        assert graph is not None  # `_open` has refused a task with no graph.
        generator = SamplingDatasetGenerator(
            graph,
            RandomWalkSampler(),
            self.strategy,
            writer=None if models else "patterns",
            model=models.optimizer if models else None,
            seed=self.seed,
            progress=self.progress if models else None,
            levels=self.levels,
            questions=Inputs().questions(self.questions),
        )
        dataset = await generator.generate(self.task or "", self._name, self.size)
        if models:
            warn_of_gaps(generator)
        return dataset


async def _forecast(plan: Optimization, rows: WorkflowTrainDataset) -> Forecast:
    expected = await plan.forecast(rows)
    expected.require_enough(plan.budget)
    return expected
