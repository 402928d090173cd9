"""From a catalogue node to the type and the parameters of one of Coze's."""

import json
from typing import Any

import jinja2

from ...model import nodes
from ...model.parts import Condition
from ...model.references import uses
from ...model.values import Ref
from .code import to_coze
from .http import write_http
from .read_node import OTHERWISE
from .values import (
    AND,
    DEFAULT_PORT,
    LANGUAGES,
    OPERATORS,
    OR,
    SUCCESS,
    Data,
    Unmapped,
    named,
    typed,
)
from .write_state import ITEM, Inputs, WriteState, constants, literal

_PLAIN_TEXT, _JSON = 0, 2
_NO_RIGHT_SIDE = (OPERATORS["empty"], OPERATORS["not empty"])
_MODEL_SETTINGS = {"temperature": "temperature", "max_tokens": "maxTokens", "top_p": "topP"}

GAP = "Replace this step: it stands for a "
"""The start of the error that is raised by the stub for a node which Coze lacks."""


class NodeWriter:
    def __init__(self, node: nodes.Node, writing: WriteState) -> None:
        self.node, self.writing = node, writing
        self.inputs = Inputs(writing)
        self.kept = writing.kept(node)

    def write(self) -> tuple[str, Data]:
        try:
            kind, parameters = self._parameters()
        except Unmapped as reason:
            self._lose(f"{reason}; a code node that raises an error holds its place")
            kind, parameters = "code", self._gap()
        if self.node.retries and kind != "http":
            self._lose("its retries are left out")
        if self.inputs.refs:
            parameters["node_inputs"] = self.inputs.written() + parameters.get("node_inputs", [])
        return kind, parameters

    def _lose(self, what: str) -> None:
        self.writing.lose(self.node, what)

    def _outputs(self, *names: str) -> Data:
        refs = [Ref(self.node.id, (name,)) for name in names]
        return {self.writing.path(ref): typed(self.writing.scope.type_of(ref)) for ref in refs}

    def _parameters(self) -> tuple[str, Data]:
        match node := self.node:
            case nodes.Start():
                return "start", {"node_outputs": {k: _input(v) for k, v in node.inputs.items()}}
            case nodes.Answer():
                content = literal(self.inputs.template(node.text))
                return "output", {"content": content, "streamingOutput": True}
            case nodes.Llm():
                return "llm", self._llm(node)
            case nodes.Extractor():
                return "llm", self._extractor(node)
            case nodes.Classifier():
                return "intent", self._intent(node)
            case nodes.Code() if node.language in LANGUAGES.values():
                self.inputs.refs |= node.variables
                outputs = self._outputs(*(name for name in node.outputs if name != SUCCESS))
                return "code", _code(to_coze(node.code, node.language), node.language, outputs)
            case nodes.Template():
                return "text", self._text(node)
            case nodes.HttpRequest():
                return "http", write_http(node, self.writing)
            case nodes.IfElse():
                tests = [
                    {
                        "logic": OR if case.join == "or" else AND,
                        "conditions": [self._condition(one) for one in case.conditions],
                    }
                    for case in node.cases
                ]
                return "condition", {"branches": [{"condition": test} for test in tests]}
            case nodes.Aggregator():
                return "variable_merge", self._merge(node)
            case nodes.Iteration():
                return self._iteration(node)
            case nodes.Loop():
                return "loop", self._loop(node)
            case nodes.LoopEnd():
                return "break", {}
            case nodes.Assigner():
                return "set_variable", self._assignments(node)
            case nodes.Tool() if "apiParam" in self.kept:
                self.inputs.refs |= node.variables
                outputs = self._outputs(*node.outputs) | self.kept.get("node_outputs", {})
                return "plugin", {"node_inputs": constants(node.arguments), "node_outputs": outputs}
        if isinstance(node, nodes.Plugin | nodes.KnowledgeRetrieval | nodes.DocumentExtractor):
            what = node.tool if isinstance(node, nodes.Tool) else node.type
            raise Unmapped(f"choose a plugin or a knowledge base in Coze for {what}")
        raise Unmapped(f"Coze has no node like this {node.type}")

    def _gap(self) -> Data:
        for use in uses(self.node):
            self.inputs.name(use.ref)
        names = {*self.node.gives(), *self.writing.wanted[self.node.id]}
        message = f"{GAP}{self.node.type} node."
        code = f"async def main(args: Args) -> Output:\n    raise RuntimeError({message!r})\n"
        return _code(
            code, "python3", self._outputs(*sorted(names - {"error_message", "error_type"}))
        )

    def _model(self, node: nodes.Prompted) -> Data:
        if "llmParam" not in self.kept:
            was = f" in place of {node.model.name}" if node.model and node.model.name else ""
            self._lose(f"choose a model in Coze{was}")
        if node.vision:
            self._lose(f"the files in {node.vision} are not shown to the model")
        if node.memory:
            self._lose("its memory of the chat is left out")
        given = node.model.parameters if node.model else {}
        if others := sorted(given.keys() - _MODEL_SETTINGS.keys()):
            self._lose(f"the model's settings {', '.join(others)} are left out")
        return {theirs: given[ours] for ours, theirs in _MODEL_SETTINGS.items() if ours in given}

    def _prompted(self, node: nodes.Prompted, system: str, user: str, fields: Data | None) -> Data:
        prompts = {
            "systemPrompt": self.inputs.template(system),
            "prompt": self.inputs.template(user),
        }
        usual = {"responseFormat": _PLAIN_TEXT, "enableChatHistory": False, "chatHistoryRound": 3}
        settings = self._model(node) | prompts | ({"responseFormat": _JSON} if fields else {})
        slots = (
            named(constants(usual)) | named(self.kept.get("llmParam")) | named(constants(settings))
        )
        return {
            "llmParam": [{"name": name, "input": slot} for name, slot in slots.items()],
            "node_outputs": fields or self._outputs("text"),
        }

    def _llm(self, node: nodes.Llm) -> Data:
        system: list[str] = []
        user: list[str] = []
        for message in node.messages:
            text = message.text.replace(
                "{{#context#}}", node.context.placeholder if node.context else ""
            )
            if message.jinja is not None:
                text = self._without_jinja(message.jinja, node.variables)
            (system if message.role == "system" else user).append(text)
        if len(user) > 1:
            self._lose("Coze has one user prompt, so its turns are joined")
        if node.memory:
            user.append(node.memory.get("query_prompt_template") or "{{#sys.query#}}")
        fields = (node.output_schema or {}).get("properties") or {}
        outputs = {name: _from_schema(schema) for name, schema in fields.items()}
        if outputs and "text" in self.writing.wanted[node.id]:
            self._lose("with JSON outputs, Coze's node does not also give its text")
        return self._prompted(node, "\n\n".join(system), "\n\n".join(user), outputs)

    def _extractor(self, node: nodes.Extractor) -> Data:
        self._lose("Coze has no parameter extractor; it is a model node with JSON outputs")
        fields = {
            k: typed(v.type) | {"description": v.description} for k, v in node.parameters.items()
        }
        task = f"Extract {', '.join(fields)} from the user's text.\n{node.instruction}".strip()
        return self._prompted(node, task, node.query.placeholder, fields)

    def _intent(self, node: nodes.Classifier) -> Data:
        self.inputs.refs["query"] = node.query
        if node.classes.get(DEFAULT_PORT, OTHERWISE) != OTHERWISE:
            self._lose("its default class has no description on Coze")
        names = [name for port, name in node.classes.items() if port != DEFAULT_PORT]
        prompts = {
            "prompt": literal("{{query}}"),
            "systemPrompt": literal(self.inputs.template(node.instruction)),
        }
        kept = self.kept.get("llmParam")
        return {
            "intents": [{"name": self.inputs.template(name)} for name in names],
            "llmParam": (kept if isinstance(kept, dict) else {}) | self._model(node) | prompts,
            "mode": self.kept.get("mode", "all"),
            "node_outputs": {"classificationId": typed("integer"), "reason": typed("string")},
        }

    def _text(self, node: nodes.Template) -> Data:
        self.inputs.refs |= node.variables
        text = self._without_jinja(node.template, node.variables)
        kept = [one for one in self.kept.get("concatParams", ()) if one["name"] != "concatResult"]
        return {
            "method": "concat",
            "concatParams": constants({"concatResult": text}) + kept,
            "node_outputs": self._outputs("output"),
        }

    def _without_jinja(self, template: str, variables: dict[str, Ref]) -> str:
        """Coze's templates only put values into text."""

        def spell(part: Any) -> str:
            match part:
                case jinja2.nodes.TemplateData(data=text) | jinja2.nodes.Const(value=str(text)):
                    return text
                case jinja2.nodes.Output(nodes=parts):
                    return "".join(map(spell, parts))
            return f"{{{{{path(part)}}}}}"

        def path(part: Any) -> str:
            match part:
                case jinja2.nodes.Name(name=name):
                    return name
                case jinja2.nodes.Getattr(node=inner, attr=name):
                    return f"{path(inner)}.{name}"
                case jinja2.nodes.Getitem(node=inner, arg=jinja2.nodes.Const(value=int(index))):
                    return f"{path(inner)}[{index}]"
            raise Unmapped("logic")

        self.inputs.refs |= variables
        try:
            parsed = jinja2.Environment(keep_trailing_newline=True).parse(template)
            return "".join(map(spell, parsed.body))
        except (Unmapped, jinja2.TemplateSyntaxError, RecursionError):
            self._lose("Coze's text has no Jinja statements or filters; rewrite its template")
            return template

    def _condition(self, test: Condition) -> Data:
        number = OPERATORS.get(test.operator)
        if number is None or test.files:
            number = OPERATORS["not contains" if test.operator.startswith("not") else "contains"]
            self._lose(
                f"Coze cannot test {test.variable} by {test.operator!r}; 'contains' is written"
            )
        left = self.writing.slot(test.variable)
        written = {"operator": number, "left": {"input": left}}
        if number in _NO_RIGHT_SIDE:
            return written
        value = test.value
        if left["type"] == "boolean" and value in ("true", "false"):
            value = value == "true"
        kind = (left.get("items") or left)["type"]
        return written | {"right": {"input": self.writing.whole(self.node, value, kind)}}

    def _merge(self, node: nodes.Aggregator) -> Data:
        paths: list[tuple[tuple[str, ...], tuple[Ref, ...]]]
        paths = [((name, "output"), refs) for name, refs in node.groups.items()]
        groups = {
            self.writing.path(Ref(node.id, path)): refs
            for path, refs in paths or [(("output",), node.variables)]
        }
        return merge(groups, self.writing)

    def _iteration(self, node: nodes.Iteration) -> tuple[str, Data]:
        self.inputs.refs[self.writing.path(Ref(node.id, ("item",))) or ITEM] = node.items
        collected = self.writing.slot(node.collect)
        if collected["type"] == "list":
            self._lose("Dify joins the lists that it gathers into one, and Coze does not")
        output = {"type": "list", "items": collected | {"value": None}, "value": collected["value"]}
        outputs = {
            "node_outputs": {self.writing.path(Ref(node.id, ("output",))): {"value": output}}
        }
        if not node.parallel:
            usual = {"loopType": "array", "loopCount": literal(10, "integer")}
            return "loop", usual | {"variableParameters": []} | outputs
        sizes = {"batchSize": 100, "concurrentSize": 10}
        return "batch", {
            k: self.kept.get(k, literal(v, "integer")) for k, v in sizes.items()
        } | outputs

    def _loop(self, node: nodes.Loop) -> Data:
        if node.until:
            self._lose(
                "Coze's loop has no exit conditions; add a condition and a break to its body"
            )
        first = {
            name: self.writing.slot(one.source)
            if one.source
            else typed(one.type) | {"value": _spelled(one.value)}
            for name, one in node.variables.items()
        }
        return {
            "loopType": "count",
            "loopCount": literal(node.count, "integer"),
            "node_inputs": [],
            "variableParameters": [{"name": name, "input": slot} for name, slot in first.items()],
            "node_outputs": {k: {"value": self.writing.slot(Ref(node.id, (k,)))} for k in first},
        }

    def _assignments(self, node: nodes.Assigner) -> Data:
        entries = []
        for one in node.assignments:
            if one.target.node != node.parent or one.operation not in ("over-write", "set"):
                raise Unmapped(
                    f"Coze's loops only overwrite their own variables: {one.operation} {one.target}"
                )
            left = self.writing.long_slot(one.target)
            right = (
                self.writing.long_slot(one.source)
                if one.source
                else literal(_spelled(one.value), left["type"])
            )
            entries.append({"left": left, "right": right})
        return {"node_inputs": entries}


def merge(groups: dict[str, tuple[Ref, ...]], writing: WriteState) -> Data:
    kinds = {
        name: writing.scope.type_of(refs[0] if refs else Ref()) for name, refs in groups.items()
    }
    return {
        "mergeGroups": [
            {"name": name, "variables": [writing.long_slot(ref) for ref in refs]}
            for name, refs in groups.items()
        ],
        "node_outputs": {name: typed(kind) for name, kind in kinds.items()},
    }


def _spelled(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _code(code: str, language: str, outputs: Data) -> Data:
    number = next(number for number, name in LANGUAGES.items() if name == language)
    return {"code": code, "language": number, "node_outputs": outputs}


def _input(one: nodes.Input) -> Data:
    kind = one.type
    if len(one.accepts) == 1 and one.accepts != ("custom",):
        kind = kind.replace("file", "doc" if one.accepts == ("document",) else one.accepts[0])
    default = {} if one.default in (None, "") else {"defaultValue": one.default}
    return typed(kind) | {"required": one.required} | default


def _from_schema(schema: Any) -> Data:
    schema = schema if isinstance(schema, dict) else {}
    kind = schema.get("type") if isinstance(schema.get("type"), str) else "string"
    slot = typed(str(kind)) | {k: schema[k] for k in ("description",) if k in schema}
    if kind == "array":
        slot |= {"type": "list", "items": _from_schema(schema.get("items"))}
    if fields := schema.get("properties"):
        slot["properties"] = {name: _from_schema(field) for name, field in fields.items()}
    return slot
