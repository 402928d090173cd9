"""The state of one reading: what Coze's names have become, and what had to be added or changed."""

import json
import re
from typing import Any

from ...model.nodes import Code, Node
from ...model.parts import Variable
from ...model.references import fresh_name
from ...model.values import ANY, Ref, is_array
from .values import (
    CONTAINERS,
    Composite,
    Data,
    Link,
    all_records,
    data_type,
    links,
    named,
    type_of,
    value_of,
)

_TEMPLATE = re.compile(r"\{\{\s*(\w+)((?:\.\w+|\[\d+\])*)\s*\}\}")
_INDEX = re.compile(r"\[(\d{1,9})\]")
_BLOCK = "block_output_"
_KINDS = {bool: "boolean", int: "number", float: "number", dict: "object", list: "array[object]"}


class ReadState:
    """References keep Coze's names until every node is read; `resolve` then gives ours."""

    def __init__(self, document: Data) -> None:
        self.records = {str(one["id"]): one for one in all_records(document["nodes"])}
        self.used = {(link.node, link.path.split(".")[0]) for link in links(document)}
        self.aliases: dict[Ref, Ref] = {}
        self.environment: dict[str, Variable] = {}
        self.sources: dict[str, str] = {}
        """The environment variables that stand for Coze's own, with where Coze keeps each."""
        self.before: dict[str, list[Node]] = {}
        """Steps that were added, by the node that they must precede."""
        self.approximations: list[str] = []
        self.owners: dict[str, str] = {}
        """For each step that was added, Coze's node that it serves."""
        self.misshapen: dict[str, str] = {}
        """The nodes whose settings could not be read, with the reason."""
        self._ids = set(self.records)

    def new_id(self, node: str, purpose: str) -> str:
        owner = self.owners.get(node, node)
        name = fresh_name(f"{owner}_{purpose}", self._ids)
        self.owners[name] = owner
        return name

    def alias(self, node: str, theirs: str, ours: str, *, owner: str = "") -> None:
        self.aliases[Ref.of(f"{node}.{theirs}")] = Ref.of(f"{owner or node}.{ours}")

    def forget(self, node: str) -> None:
        """Undo a reading that was given up half way."""
        self.aliases = {name: ours for name, ours in self.aliases.items() if name.node != node}
        self.before.pop(node, None)

    def approximate(self, node: str, how: str) -> None:
        self.approximations.append(f"node {node}: {how}")

    def resolve(self, ref: Ref) -> Ref:
        for length in (2, 1):
            if found := self.aliases.get(Ref(ref.node, ref.path[:length])):
                return Ref(found.node, found.path + ref.path[length:])
        return ref

    def type_of(self, slot: Data) -> str:
        """The YAML often leaves out a reference's type, which its source declares."""
        link = value_of(slot)
        if ANY not in type_of(slot) or not isinstance(link, Link):
            return type_of(slot)
        return type_of(self.follow(Ref(link.node, tuple(link.path.split("."))))[1])

    def follow(self, ref: Ref) -> tuple[list[str | int], Data]:
        """A reference's path, with an index wherever it enters a list, and the declaration that
        it ends at. Coze takes a field of a list to be that of its first item."""
        path: list[str | int] = []
        found: Data = {"properties": self._declared(ref.node)}
        for part in ref.path:
            index = _INDEX.fullmatch(part) if path else None
            if index or found.get("type") == "list":
                path.append(int(index[1]) if index else 0)
                found = _inside(found, "items")
            if not index:
                path.append(part)
                found = _inside(_inside(found, "properties"), part)
        return path, found

    def _declared(self, node: str) -> Data:
        record = self.records.get(node, {})
        given = record.get("parameters") or {}
        outputs = _inside(given, "node_outputs")
        if record.get("type") not in CONTAINERS or node in self.misshapen:
            return outputs
        gathered = {name: _inside(slot, "value") for name, slot in outputs.items()}
        items = {k: _inside(slot, "items") for k, slot in named(given.get("node_inputs")).items()}
        return gathered | items | named(given.get("variableParameters"))

    def ref(self, node: str, name: str, slot: Data) -> Ref:
        """A Flow takes only references here, so a constant moves into the environment."""
        value = value_of(slot)
        if isinstance(value, Link):
            if not (value.node or value.source):
                self.approximate(node, f"its input {name} refers to nothing")
            return self.linked(node, value, type_of(slot))
        if isinstance(value, Composite):
            return self._assembled(node, name, value)
        variable = re.sub(r"^\d|\W", "_", f"{name[:16]}_{node[:8]}", flags=re.A)
        variable = fresh_name(variable, set(self.environment))
        self.environment[variable] = Variable(type=_constant_type(slot, value), value=value)
        return Ref("env", (variable,))

    def linked(self, node: str, link: Link, kind: str = ANY) -> Ref:
        """A variable of the app or the user becomes one of the environment."""
        if not link.source:
            return Ref(link.node, tuple(link.path.split("."))) if link.node else Ref()
        variable, *fields = link.path.split(".")
        if variable not in self.sources:
            self.sources[variable] = link.source
            self.environment[variable] = Variable(type="object" if fields else data_type(kind))
            self.approximate(node, f"Coze's variable {variable} is env.{variable}, with no value")
        return Ref("env", (variable, *fields))

    def refs(self, node: str, slots: dict[str, Data]) -> dict[str, Ref]:
        return {name: self.ref(node, name, slot) for name, slot in slots.items()}

    def text(self, node: str, slot: Data) -> str:
        value = value_of(slot)
        if isinstance(value, Link | Composite):
            ref = self.ref(node, "value", slot)
            return ref.placeholder if ref else ""
        if value is None:
            return ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def template(self, node: str, text: str | None, inputs: dict[str, Data]) -> str:
        """Coze leaves a name that is not among the node's inputs as text, and so do we."""

        def replace(found: re.Match[str]) -> str:
            name, fields = found[1], found[2].replace("[", ".[")
            if name not in inputs and not name.startswith(_BLOCK):
                return found[0]
            if name not in inputs:
                return Ref.of(name.removeprefix(_BLOCK) + fields).placeholder
            if not fields:
                return self.text(node, inputs[name])
            ref = self.ref(node, name, inputs[name])
            return Ref.of(f"{ref}{fields}").placeholder if ref else ""

        return _TEMPLATE.sub(replace, text or "")

    def _assembled(self, node: str, name: str, value: Composite) -> Ref:
        refs = self.refs(node, value.fields)
        variables = {f"field{place}": ref for place, ref in enumerate(refs.values(), 1)}
        fields = ", ".join(f"{key!r}: {given}" for key, given in zip(refs, variables, strict=True))
        step = Code(
            id=self.new_id(node, "object"),
            title=f"Assemble {name}",
            variables=variables,
            code=f"def main({', '.join(variables)}):\n    return {{'value': {{{fields}}}}}\n",
            outputs={"value": "object"},
        )
        self.before.setdefault(node, []).append(step)
        return Ref(step.id, ("value",))


def _inside(holder: Any, key: str) -> Data:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def _constant_type(slot: Data, value: Any) -> str:
    """Dify refuses a variable whose value is not of its type, so the value decides."""
    declared = data_type(type_of(slot))
    if value is None or (isinstance(value, list) and is_array(declared)):
        return declared
    return _KINDS.get(type(value), "string")
