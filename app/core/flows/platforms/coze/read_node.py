"""From one of Coze's node records to a catalogue node, or to an Unknown that keeps it whole."""

import json
import re
from collections.abc import Callable
from typing import Any

from ...model import nodes
from ...model.parts import Assignment, Condition, IfCase, Input, Turn
from ...model.references import fresh_name, uses
from ...model.values import ANY, FILE_KINDS, Ref, is_array
from .code import from_coze
from .http import read_http
from .read_container import Frame, read_container
from .read_state import ReadState
from .values import (
    BRANCH_ON_ERROR,
    CONTAINERS,
    DEFAULT_ON_ERROR,
    DEFAULT_PORT,
    ERROR_BODY,
    LANGUAGES,
    MISSHAPEN,
    OPERATORS,
    OR,
    SUCCESS,
    Composite,
    Data,
    Link,
    Unmapped,
    all_records,
    case_port,
    data_type,
    explain,
    links,
    named,
    on_error,
    type_of,
    value_of,
)

OTHERWISE = "None of the other classes"
_SPLIT = "import re\n\n\ndef main(text):\n    return {{'output': re.split({}, text)}}\n"
_IS_TRUE, _IS_FALSE = 11, 12
_JINJA_SYNTAX = re.compile(r"\{\{\s*(\w+)((?:\.\w+|\[\d+\])*)\s*\}\}|\{[{%#]")


class NodeReader:
    def __init__(self, record: Data, reading: ReadState, *, chat: bool) -> None:
        self.record, self.reading, self.chat = record, reading, chat
        self.id = str(record["id"])
        self.given: Data = record.get("parameters") or {}
        declared = self.given.get("node_outputs") or {}
        self.outputs = {k: v or {} for k, v in declared.items() if k not in (SUCCESS, ERROR_BODY)}
        self.inputs: dict[str, Data] = {}

    def read(self) -> nodes.Node | Frame:
        """One node that cannot be converted does not stop the rest: it is kept whole."""
        try:
            self.inputs = named(self.given.get("node_inputs"))
            if self.record["type"] in CONTAINERS:
                return read_container(self.record, self.reading)
            return self._converted()
        except MISSHAPEN as error:
            if not isinstance(error, Unmapped):
                self.reading.misshapen[self.id] = explain(error)
            self.reading.approximate(self.id, f"only Coze can run it, since {explain(error)}")
            self.reading.forget(self.id)
            return self._foreign()

    def _converted(self) -> nodes.Node:
        kind = self.record["type"]
        reader: Callable[[], nodes.Node] | None = getattr(self, f"_read_{kind}", None)
        if reader is None:
            raise Unmapped(f"it is of the type {kind}")
        if (self.given.get("batch") or {}).get("batchEnable"):
            raise Unmapped("it is in batch mode")
        if (self.id, SUCCESS) in self.reading.used and kind != "code":
            raise Unmapped(f"a later node reads its {SUCCESS}")
        node = reader()
        self.reading.alias(self.id, f"{ERROR_BODY}.errorMessage", "error_message")
        self.reading.alias(self.id, f"{ERROR_BODY}.errorCode", "error_type")
        self._name_unused(node)
        return node.but(**self._error_handling(node))

    def _name_unused(self, node: nodes.Node) -> None:
        """A Flow's node holds only the references that it uses, and Coze's may list more."""
        steps = [node, *self.reading.before.get(self.id, ())]
        used = [f"{use.ref}." for step in steps for use in uses(step)]
        for link in dict.fromkeys(links(self.given.get("node_inputs"))):
            name = f"{link.node}.{link.path}"
            if link.node and not any(one.startswith(f"{name}.") for one in used):
                self.reading.approximate(self.id, f"its input {name} is unused, and is left out")

    def _foreign(self) -> nodes.Node:
        """An Unknown with the node's inputs, for the checks. The rest stays in the document."""
        values = {name: value_of(slot) for name, slot in self.inputs.items()}
        names = {link: name for name, slot in self.inputs.items() for link in links(slot)}
        arguments = {k: v for k, v in values.items() if not isinstance(v, Link | Composite)}
        own = {str(one["id"]) for one in all_records([self.record])}
        for link in dict.fromkeys(links([self.given, self.record.get("nodes")])):
            if (link.node or link.source) and link.node not in own:
                name = fresh_name(names.get(link, link.path), set(arguments))
                arguments[name] = self.reading.linked(self.id, link).placeholder
        outputs = {name: type_of(slot) for name, slot in self.outputs.items()}
        data = {"arguments": arguments, "gives": outputs}
        node = nodes.Unknown(id=self.id, type=f"coze-{self.record['type']}", data=data)
        return (
            node.but(on_error=nodes.FAIL_PORT) if on_error(self.given) == BRANCH_ON_ERROR else node
        )

    def _error_handling(self, node: nodes.Node) -> Data:
        process = on_error(self.given)
        if process == BRANCH_ON_ERROR:
            return {"on_error": "fail-branch"}
        if process != DEFAULT_ON_ERROR:
            return {}
        values = json.loads(self.given["settingOnError"].get("dataOnErr") or "{}")
        kinds, defaults = node.gives(), []
        for name, value in values.items():
            ours = self.reading.resolve(Ref(self.id, (name,))).variable
            if kinds.get(ours) in ("string", "number", "object", "array[string]", "array[object]"):
                defaults.append({"key": ours, "type": kinds[ours], "value": value})
        return {"on_error": "default-value", "default_value": defaults}

    def _template(self, text: str | None) -> str:
        return self.reading.template(self.id, text, self.inputs)

    def _read_start(self) -> nodes.Node:
        def one(slot: Data) -> Input:
            kind = (slot.get("items") or slot).get("type")
            return Input(
                type=type_of(slot).replace(ANY, "string"),
                required=bool(slot.get("required")),
                default=slot.get("defaultValue", slot.get("default_value")),
                accepts=(kind,) if kind in FILE_KINDS else ("document",) if kind == "doc" else (),
            )

        return nodes.Start(id=self.id, inputs={k: one(slot) for k, slot in self.outputs.items()})

    def _read_end(self) -> nodes.Node:
        if self.chat:
            return self._read_output()
        return nodes.End(id=self.id, outputs=self.reading.refs(self.id, self.inputs))

    def _read_output(self) -> nodes.Node:
        if not self.chat:
            raise Unmapped("it sends a message from the middle of a workflow")
        return nodes.Answer(id=self.id, text=self._template(value_of(self.given.get("content"))))

    def _read_llm(self) -> nodes.Node:
        settings = {name: value_of(slot) for name, slot in named(self.given["llmParam"]).items()}
        if _lists_skills(self.given.get("fcParam")):
            raise Unmapped("its model may call Coze's plugins, workflows or knowledge")
        prompts = (("system", settings.get("systemPrompt")), ("user", settings.get("prompt")))
        messages = [Turn(role=role, text=self._template(text)) for role, text in prompts if text]
        if settings.get("enableChatHistory"):
            self.reading.approximate(self.id, "its model does not see the chat's history")
        fields = {k: slot for k, slot in self.outputs.items() if k != "reasoning_content"}
        plain = [type_of(slot) for slot in fields.values()] in ([], ["string"])
        for name in fields or ["output"]:
            self.reading.alias(self.id, name, "text" if plain else f"structured_output.{name}")
        schema = None if plain else _json_schema({"type": "object", "properties": fields})
        return nodes.Llm(id=self.id, messages=tuple(messages), output_schema=schema)

    def _read_code(self) -> nodes.Node:
        language = LANGUAGES.get(int(self.given.get("language", 3)))
        if language is None:
            raise Unmapped("its language is neither Python nor JavaScript")
        outputs = {name: _data_type(slot) for name, slot in self.outputs.items()}
        if (self.id, SUCCESS) in self.reading.used:
            outputs[SUCCESS] = "boolean"
            self.reading.approximate(self.id, f"after a failure {SUCCESS} is empty, not false")
        code = from_coze(self.given["code"], language, self.inputs, outputs)
        variables = self.reading.refs(self.id, self.inputs)
        return nodes.Code(
            id=self.id, language=language, variables=variables, code=code, outputs=outputs
        )

    def _read_plugin(self) -> nodes.Node:
        api = {name: value_of(slot) for name, slot in named(self.given["apiParam"]).items()}
        values = {name: value_of(slot) for name, slot in self.inputs.items()}
        wired = {k: self.inputs[k] for k, v in values.items() if isinstance(v, Link | Composite)}
        return nodes.Tool(
            id=self.id,
            provider=api.get("pluginName") or api.get("pluginID") or "",
            tool=api.get("apiName") or api.get("apiID") or "",
            arguments={name: value for name, value in values.items() if name not in wired},
            variables=self.reading.refs(self.id, wired),
            outputs={name: type_of(slot) for name, slot in self.outputs.items()},
        )

    def _read_condition(self) -> nodes.Node:
        cases = (
            IfCase(
                port=case_port(index),
                join="or" if branch["condition"].get("logic") == OR else "and",
                conditions=tuple(map(self._condition, branch["condition"]["conditions"])),
            )
            for index, branch in enumerate(self.given["branches"])
        )
        return nodes.IfElse(id=self.id, cases=tuple(cases))

    def _condition(self, test: Data) -> Condition:
        left, right = _side(test["left"]), _side(test.get("right"))
        number, value = test["operator"], value_of(right)
        if number in (_IS_TRUE, _IS_FALSE):
            number, value = OPERATORS["is"], number == _IS_TRUE
        spellings = [name for name in OPERATORS if OPERATORS[name] == number]
        if not spellings:
            raise Unmapped("it compares lengths")
        kind = self.reading.type_of(left)
        numeric = kind == "number" or (kind == ANY and type(value) in (int, float))
        if value is not None and not isinstance(value, bool):
            value = self.reading.text(self.id, right)
        return Condition(
            variable=self.reading.ref(self.id, "left", left),
            operator=spellings[1 if numeric and spellings[1:] else 0],
            value=value,
        )

    def _read_intent(self) -> nodes.Node:
        intents = enumerate(self.given["intents"])
        classes = {f"branch_{index}": self._template(one["name"]) for index, one in intents}
        for theirs, ours in (("classificationId", "class_id"), ("reason", "class_name")):
            self.reading.alias(self.id, theirs, ours)
            if (self.id, theirs) in self.reading.used:
                self.reading.approximate(self.id, f"its {theirs} is replaced by {ours}")
        prompt = named(self.given.get("llmParam")).get("systemPrompt")
        return nodes.Classifier(
            id=self.id,
            query=self.reading.ref(self.id, "query", self.inputs["query"]),
            classes=classes | {DEFAULT_PORT: OTHERWISE},
            instruction=self._template(value_of(prompt)),
        )

    def _read_text(self) -> nodes.Node:
        variables = self.reading.refs(self.id, self.inputs)
        if self.given.get("method") == "split":
            marks = value_of(named(self.given["splitParams"])["delimiters"])
            pattern = "|".join(map(re.escape, marks))
            code = _SPLIT.format(repr(pattern))
            text = {"text": next(iter(variables.values()), Ref())}
            return nodes.Code(
                id=self.id, variables=text, code=code, outputs={"output": "array[string]"}
            )
        settings = {k: value_of(slot) for k, slot in named(self.given["concatParams"]).items()}

        def jinja(found: re.Match[str]) -> str:
            if found[1] not in variables:
                return f"{{{{ {found[0]!r} }}}}"
            joined = not found[2] and is_array(self.reading.type_of(self.inputs[found[1]]))
            glue = settings.get("arrayItemConcatChar")
            tail = f" | join({glue!r})" if joined and glue is not None else found[2]
            return f"{{{{ {found[1]}{tail} }}}}"

        template = _JINJA_SYNTAX.sub(jinja, settings["concatResult"] or "")
        return nodes.Template(id=self.id, variables=variables, template=template)

    def _read_variable_merge(self) -> nodes.Node:
        groups = {
            group["name"]: tuple(self.reading.ref(self.id, "value", v) for v in group["variables"])
            for group in self.given["mergeGroups"]
        }
        for name in groups:
            self.reading.alias(self.id, name, f"{name}.output" if len(groups) > 1 else "output")
        if len(groups) == 1:
            return nodes.Aggregator(id=self.id, variables=next(iter(groups.values())))
        return nodes.Aggregator(id=self.id, groups=groups)

    def _read_http(self) -> nodes.Node:
        return read_http(self.id, self.given, self.reading)

    def _read_set_variable(self) -> nodes.Node:
        def assignment(entry: Data) -> Assignment:
            left, right = _side(entry["left"]), _side(entry["right"])
            target = self.reading.ref(self.id, "target", left)
            return Assignment(target=target, source=self.reading.ref(self.id, "value", right))

        entries = self.given.get("node_inputs") or ()
        return nodes.Assigner(id=self.id, assignments=tuple(map(assignment, entries)))

    def _read_break(self) -> nodes.Node:
        return nodes.LoopEnd(id=self.id)


def _side(side: Any) -> Data:
    """One side of a test or an assignment: a slot, which may be under `input`, or a constant."""
    return side.get("input") or side if isinstance(side, dict) else {"value": side}


def _data_type(slot: Data) -> str:
    return data_type(type_of(slot))


def _lists_skills(skills: Any) -> bool:
    """Whether a `pluginList` or the like, at any depth, has an entry. It may be JSON text."""
    text = skills if isinstance(skills, str) else json.dumps(skills, default=str)
    return re.search(r'List\\*"\s*:\s*\[\s*[^\]\s]', text) is not None


def _json_schema(slot: Data) -> Data:
    kind = "integer" if slot.get("type") == "integer" else _data_type(slot)
    schema: Data = {"type": "array" if is_array(kind) else kind}
    if slot.get("description"):
        schema["description"] = slot["description"]
    if is_array(kind):
        schema["items"] = _json_schema(slot.get("items") or {})
    elif fields := slot.get("properties"):
        schema["properties"] = {name: _json_schema(field) for name, field in fields.items()}
        schema["required"] = list(fields)
    return schema
