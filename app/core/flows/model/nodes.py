"""The node types. A class holds all that is particular to its type: its settings, variables,
ports and traits. Other code asks the class, and keeps no list of types."""
# ruff: noqa: RUF012  (pydantic copies a field's default for each instance)

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict

from .parts import (
    Assignment,
    Condition,
    Filter,
    IfCase,
    Input,
    Join,
    ModelChoice,
    Parameter,
    Part,
    Turn,
    Variable,
)
from .values import (
    ANY,
    DATA_TYPES,
    AcceptedTypes,
    DerivedType,
    Interpolated,
    Ref,
    Text,
    array_of,
    item_of,
)

MAIN_PORT, ELSE_PORT, FAIL_PORT = "source", "false", "fail-branch"

Group = Literal["terminal", "model", "branch", "repeat", "data", "other"]
Gives = Mapping[str, str | DerivedType]
TextRef = Annotated[Ref, AcceptedTypes(("string", "number"))]
Arguments = Annotated[dict[str, Any], Interpolated]


class Node(Part):
    """Fields that the catalogue does not know are kept, in `model_extra`."""

    model_config = ConfigDict(extra="allow")

    id: str
    type: str
    title: str = ""
    description: str = ""
    parent: str = ""
    """The iteration or loop that this node is inside."""
    on_error: Literal["fail-branch", "default-value"] | None = None
    retries: int = 0
    """How many more times it is tried if it fails."""
    carried: dict[str, dict[Any, Any]] = {}
    """The rest of the node's record in a Dify or Coze file, kept so as to write it back."""

    needs: ClassVar[tuple[str, ...]] = ()
    """Settings that may not be empty."""
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The values that a setting may take; for a mapping of variables, their types."""
    fixed: ClassVar[Gives] = {}
    open_ended: ClassVar[bool] = False
    """Whether it may give variables that its settings do not show."""
    declares_outputs: ClassVar[bool] = False
    """Whether its settings name its variables, so that none of them is the main one."""
    group: ClassVar[Group] = "other"
    aliases: ClassVar[tuple[str, ...]] = ()
    """What the editors call it, and what people write on its box in a sketch."""
    final: ClassVar[bool] = False
    """Whether it delivers the flow's result."""
    plannable: ClassVar[bool] = False
    """Whether a plan may name it as a step."""
    platform_only: ClassVar[bool] = False
    """Whether it needs a service of Dify's or Coze's, so that a local run needs a fixture."""
    passes_through: ClassVar[bool] = False
    """Whether it only hands on or lays out the values that it reads."""
    tunable: ClassVar[bool] = False
    """Whether a search may change it, if only to make it read another variable."""
    text_setting: ClassVar[str] = ""
    """The setting that holds its text, which a follow-up request revises in place."""

    def gives(self) -> Gives:
        """The variables that later nodes may use, the main one first."""
        return self.fixed

    def results(self) -> list[str]:
        """The variables that are its real output, without usage, status and the like."""
        return list(self.gives())[: None if self.declares_outputs else 1]

    def gives_inside(self) -> Gives:
        """The variables that the nodes inside it may use."""
        return {}

    def branches(self) -> tuple[str, ...]:
        return (MAIN_PORT,)

    def ports(self) -> tuple[str, ...]:
        return self.branches() + ((FAIL_PORT,) if self.on_error == FAIL_PORT else ())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def kind(self) -> "NodeClass":
        """The class for its `type`, even if its settings were unreadable and it is an Unknown."""
        return CATALOGUE.get(self.type, Unknown)

    @classmethod
    def is_control_flow(cls) -> bool:
        return cls.group in ("terminal", "branch", "repeat")

    @classmethod
    def settings(cls) -> list[str]:
        return [name for name in cls.model_fields if name not in Node.model_fields]


NodeClass = type[Node]


class Start(Node):
    """Takes the flow's inputs, and gives each as a variable."""

    type: str = "start"
    inputs: dict[str, Input] = {}

    choices = {"inputs": ("string", "number", "boolean", "object", "file", "array[file]")}
    group = "terminal"
    declares_outputs = True
    aliases = ("begin", "input", "inputs", "user-input", "开始", "输入")

    def gives(self) -> Gives:
        return {name: one.type for name, one in self.inputs.items()}


class End(Node):
    """Ends a workflow and names its outputs."""

    type: str = "end"
    outputs: dict[str, Ref] = {}

    group = "terminal"
    final = passes_through = tunable = True
    aliases = (
        "stop",
        "finish",
        "finished",
        "done",
        "exit",
        "output",
        "outputs",
        "result",
        "结束",
        "完成",
        "输出",
    )

    def branches(self) -> tuple[str, ...]:
        return ()


class Answer(Node):
    """Sends text to the user of a chat flow."""

    type: str = "answer"
    text: Text = ""

    fixed = {"answer": "string", "files": "array[file]"}
    group = "terminal"
    final = passes_through = tunable = True
    text_setting = "text"
    aliases = ("直接回复",)

    def results(self) -> list[str]:
        return []


class Prompted(Node):
    """A node that calls a model. With no `model`, a writer names its platform's default."""

    model: ModelChoice | None = None
    vision: Annotated[Ref, AcceptedTypes(("file", "array[file]"))] = Ref()
    memory: Annotated[dict[str, Any] | None, Interpolated] = None

    group: ClassVar[Group] = "model"
    plannable = tunable = True
    builtin_tokens: ClassVar[int] = 0
    """Roughly how many tokens Dify's own wording adds to its prompt."""


class Llm(Prompted):
    """Asks a model. With an `output_schema`, it gives `structured_output` too."""

    type: str = "llm"
    messages: tuple[Turn, ...] = ()
    context: Ref = Ref()
    variables: dict[str, Ref] = {}
    output_schema: dict[str, Any] | None = None

    aliases = ("大模型",)

    def gives(self) -> Gives:
        structured = {} if self.output_schema is None else {"structured_output": "object"}
        return {"text": "string", "reasoning_content": "string", "usage": "object", **structured}


class Classifier(Prompted):
    """Has a model choose one of `classes`, which maps each port to its meaning."""

    type: str = "question-classifier"
    query: TextRef = Ref()
    classes: Annotated[dict[str, str], Interpolated] = {}
    instruction: Text = ""

    needs = ("query", "classes")
    fixed = {
        **dict.fromkeys(("class_name", "class_id", "class_label"), "string"),
        "usage": "object",
    }
    group = "branch"
    builtin_tokens = 600
    aliases = ("classifier", "问题分类器", "意图识别")

    def branches(self) -> tuple[str, ...]:
        return tuple(self.classes)


class Extractor(Prompted):
    """Has a model pull typed values out of text, and gives each of `parameters`."""

    type: str = "parameter-extractor"
    query: Ref = Ref()
    parameters: dict[str, Parameter] = {}
    instruction: Text = ""

    needs = ("query", "parameters")
    choices = {"parameters": tuple(name for name in DATA_TYPES if name != "object")}
    fixed = {"__is_success": "number", "__reason": "string", "__usage": "object"}
    declares_outputs = True
    builtin_tokens = 700
    aliases = ("参数提取器",)

    def gives(self) -> Gives:
        return {**{name: one.type for name, one in self.parameters.items()}, **self.fixed}

    def results(self) -> list[str]:
        return list(self.parameters)


class Code(Node):
    """Calls `main` with `variables`; it returns a mapping of `outputs`, which the node gives."""

    type: str = "code"
    language: str = "python3"
    variables: dict[str, Ref] = {}
    code: str = ""
    outputs: dict[str, str] = {}

    needs = ("code",)
    choices = {"language": ("python3", "javascript"), "outputs": DATA_TYPES}
    group = "data"
    declares_outputs = plannable = True
    text_setting = "code"
    aliases = ("python", "代码", "代码执行")

    def gives(self) -> Gives:
        return self.outputs


class Template(Node):
    """Renders a Jinja template over `variables`."""

    type: str = "template-transform"
    variables: dict[str, Ref] = {}
    template: str = ""

    fixed = {"output": "string"}
    group = "data"
    plannable = passes_through = tunable = True
    text_setting = "template"
    aliases = ("template", "模板转换")


class DocumentExtractor(Node):
    """Reads the text of one file, or of each of several."""

    type: str = "document-extractor"
    file: Annotated[Ref, AcceptedTypes(("file", "array[file]"))] = Ref()

    needs = ("file",)
    plannable = True
    aliases = ("doc-extractor", "文档提取器")

    def gives(self) -> Gives:
        texts = {"file": "string", "array[file]": "array[string]"}
        return {"text": DerivedType(self.file, lambda found: texts.get(found, ANY))}


class HttpRequest(Node):
    """Makes an HTTP request. `headers` and `query` hold one `name:value` a line."""

    type: str = "http-request"
    method: str = "get"
    url: Text = ""
    headers: Text = ""
    query: Text = ""
    body: Annotated[dict[str, Any] | None, Interpolated] = None
    authorization: Annotated[dict[str, Any] | None, Interpolated] = None

    needs = ("url",)
    choices = {"method": ("get", "post", "put", "patch", "delete", "head", "options")}
    fixed = {"body": "string", "status_code": "number", "headers": "object", "files": "array[file]"}
    plannable = True
    text_setting = "url"
    aliases = ("http", "http-请求", "http请求")


class IfElse(Node):
    """Leaves by the port of the first case that holds, or else by `false`."""

    type: str = "if-else"
    cases: tuple[IfCase, ...] = ()

    needs = ("cases",)
    fixed = {"result": "boolean", "selected_case_id": "string"}
    group = "branch"
    plannable = tunable = True
    aliases = ("条件分支", "选择器")

    def branches(self) -> tuple[str, ...]:
        return (*(case.port for case in self.cases), ELSE_PORT)

    def results(self) -> list[str]:
        return []


class ListOperator(Node):
    """Filters an array, picks its n-th item, orders it and cuts it short, in that order."""

    type: str = "list-operator"
    items: Annotated[Ref, AcceptedTypes(("array",))] = Ref()
    filters: tuple[Filter, ...] = ()
    pick: Text = ""
    order: str = ""
    order_key: str = ""
    limit: int | None = None

    needs = ("items",)
    choices = {"order": ("", "asc", "desc")}
    group = "data"
    plannable = True
    aliases = ("列表操作",)

    def gives(self) -> Gives:
        item = DerivedType(self.items, item_of)
        return {"result": DerivedType(self.items), "first_record": item, "last_record": item}

    def results(self) -> list[str]:
        return ["result", "first_record"]


class Aggregator(Node):
    """Gives the first of `variables` that has a value, to join branches; or one for each group."""

    type: str = "variable-aggregator"
    variables: tuple[Ref, ...] = ()
    groups: dict[str, tuple[Ref, ...]] = {}

    group = "data"
    passes_through = tunable = True
    aliases = ("aggregator", "变量聚合器", "变量聚合")

    def gives(self) -> Gives:
        if self.groups:
            return dict.fromkeys(self.groups, "object")
        return {"output": DerivedType(self.variables[0]) if self.variables else ANY}

    def results(self) -> list[str]:
        return [] if self.groups else ["output"]


class Assigner(Node):
    """Sets conversation or loop variables."""

    type: str = "assigner"
    assignments: tuple[Assignment, ...] = ()

    group = "data"
    tunable = True
    aliases = ("variable-assigner", "变量赋值")


class Container(Node):
    """Runs the nodes whose `parent` it is. `start` is needed only if none is a start marker."""

    start: str = ""

    group = "repeat"


class Iteration(Container):
    """Runs the nodes inside it once for each of `items`, and gathers `collect`."""

    type: str = "iteration"
    items: Annotated[Ref, AcceptedTypes(("array",))] = Ref()
    collect: Ref = Ref()
    parallel: bool = False

    needs = ("items", "collect")
    plannable = passes_through = tunable = True
    aliases = ("迭代",)

    def gives(self) -> Gives:
        return {"output": DerivedType(self.collect, array_of)}

    def gives_inside(self) -> Gives:
        return {"item": DerivedType(self.items, item_of), "index": "number"}


class Loop(Container):
    """Repeats the nodes inside it `count` times, or `until` its conditions hold. It and its
    body have its `variables`."""

    type: str = "loop"
    count: int = 10
    variables: dict[str, Variable] = {}
    until: tuple[Condition, ...] = ()
    join: Join = "and"

    needs = ("count",)
    choices = {"variables": DATA_TYPES}
    declares_outputs = True
    aliases = ("循环",)

    def gives(self) -> Gives:
        return {name: one.type for name, one in self.variables.items()}

    def gives_inside(self) -> Gives:
        return {**self.gives(), "index": "number"}


class Marker(Node):
    """Where a container's body begins."""

    group = "repeat"


class IterationStart(Marker):
    """Marks where an iteration's body begins."""

    type: str = "iteration-start"


class LoopStart(Marker):
    """Marks where a loop's body begins."""

    type: str = "loop-start"


class LoopEnd(Node):
    """Leaves the loop."""

    type: str = "loop-end"

    group = "repeat"
    aliases = ("exit-loop", "退出循环")

    def branches(self) -> tuple[str, ...]:
        return ()


class KnowledgeRetrieval(Node):
    """Searches the platform's knowledge bases, for `top_k` passages."""

    type: str = "knowledge-retrieval"
    query: TextRef = Ref()
    datasets: tuple[str, ...] = ()
    top_k: int | None = None

    fixed = {"result": "array[object]"}
    plannable = platform_only = tunable = True
    aliases = ("知识检索",)


class Plugin(Node):
    """A node whose work is done by one of the platform's plugins."""

    fixed = {"text": "string", "files": "array[file]", "json": "array[object]"}
    plannable = platform_only = True


class Tool(Plugin):
    """Calls any tool, with text or constants in `arguments` and whole values in `variables`."""

    type: str = "tool"
    provider: str = ""
    tool: str = ""
    arguments: Arguments = {}
    variables: dict[str, Ref] = {}
    options: Arguments = {}
    outputs: dict[str, str] = {}

    needs = ("provider", "tool")
    open_ended = True

    def gives(self) -> Gives:
        return {**self.fixed, **self.outputs}

    def results(self) -> list[str]:
        return [*self.outputs, "text"]


class Agent(Plugin):
    """Lets a model use tools under a strategy."""

    type: str = "agent"
    provider: str = ""
    strategy: str = ""
    arguments: Arguments = {}
    variables: dict[str, Ref] = {}

    needs = ("provider", "strategy")
    open_ended = tunable = True
    group = "model"
    plannable = False


class FileMaker(Plugin):
    """A tool whose result is in `files`."""

    fixed = {"files": "array[file]", **Plugin.fixed}
    makes: ClassVar[str] = ""
    """The kind of file, unless a setting chooses it."""

    def file_kind(self) -> str:
        return self.makes


class Speech(FileMaker):
    """Turns text into an audio file."""

    type: str = "tts"
    text: Text = ""

    needs = ("text",)
    makes = "audio"


class Image(FileMaker):
    """Draws an image from a description."""

    type: str = "text2image"
    prompt: Text = ""

    needs = ("prompt",)
    makes = "image"


class Mermaid(FileMaker):
    """Renders a Mermaid diagram as an image."""

    type: str = "mermaid-converter"
    diagram: Text = ""

    needs = ("diagram",)
    makes = "image"


class MarkdownExporter(FileMaker):
    """Saves Markdown as a document."""

    type: str = "markdown-exporter"
    markdown: Text = ""
    format: str = ""

    needs = ("markdown", "format")
    choices = {"format": ("docx", "pptx", "pdf", "png", "html", "md")}

    def file_kind(self) -> str:
        return self.format


class Search(Plugin):
    """Searches the web with Google."""

    type: str = "google-search"
    query: Text = ""

    needs = ("query",)
    fixed = {"json": "array[object]", **Plugin.fixed}


class Chart(Plugin):
    """Writes an ECharts chart. `data` and `labels` are separated by `;`."""

    type: str = "echarts"
    chart: str = ""
    heading: Text = ""
    data: Text = ""
    labels: Text = ""

    needs = ("chart", "data", "labels")
    choices = {"chart": ("line", "bar", "pie")}


class Unknown(Node):
    """A node that the catalogue cannot describe. Its `data` is carried through untouched."""

    data: Arguments = {}
    problem: str = ""
    """Why it could not be read, if its type is a known one."""

    open_ended = True
    platform_only = True


# Models are offered the plannable types in this order.
CATALOGUE: Mapping[str, type[Node]] = {
    kind.model_fields["type"].default: kind
    for kind in (
        *(Start, End, Answer, Llm, Extractor, Template, Code, HttpRequest, Search, Image, Speech),
        *(Mermaid, Chart, ListOperator, MarkdownExporter, DocumentExtractor, KnowledgeRetrieval),
        *(Tool, Agent, Classifier, IfElse, Aggregator, Assigner, Iteration, IterationStart),
        *(Loop, LoopStart, LoopEnd),
    )
}


def types_where(test: Callable[[type[Node]], object]) -> tuple[str, ...]:
    """The names of the types whose class passes `test`."""
    return tuple(name for name, kind in CATALOGUE.items() if test(kind))
