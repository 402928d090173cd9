"""An AgentSystem to Chat2Graph's YAML, with an anchor on every tool, action and operator."""

from dataclasses import asdict
from typing import Any

import yaml

from ..common.errors import InputError
from ..glossary.file import glossary_data
from . import instruction
from .reader import FORMAT_VERSION
from .settings import VERSION_1
from .system import AgentSystem, Expert


class _Anchored(dict[str, Any]):
    def __init__(self, anchor: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.anchor = anchor


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return not isinstance(data, _Anchored)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def anchor_node(self, node: yaml.Node) -> None:
        super().anchor_node(node)  # type: ignore[misc]
        self.anchors[node] = getattr(node, "anchor", None)

    def represent_anchored(self, data: _Anchored) -> yaml.Node:
        node = self.represent_dict(data)
        node.anchor = data.anchor  # type: ignore[attr-defined]
        return node

    def represent_text(self, text: str) -> yaml.Node:
        # YAML reads these three as line breaks, unless they are escaped.
        style = '"' if set(text) & set("\x85\u2028\u2029") else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(_Anchored, _Dumper.represent_anchored)
_Dumper.add_representer(str, _Dumper.represent_text)


def dump_system(system: AgentSystem) -> str:
    parts = {t.id: _Anchored(t.id, {"name": t.name, **t.fields}) for t in system.tools}

    def listed(ids: tuple[str, ...]) -> list[_Anchored]:
        return [parts[id] for id in ids]

    for action in system.actions:
        fields: dict[str, Any] = {"name": action.name, "desc": action.desc}
        if action.tools:
            fields["tools"] = listed(action.tools)
        parts[action.id] = _Anchored(action.id, {**fields, **action.extra})
    for operator in system.operators:
        fields = {
            "instruction": instruction.join(operator),
            "output_schema": operator.output_schema,
            "actions": listed(operator.actions),
        }
        if settings := operator.settings.non_default():
            fields["trellis"] = settings
        parts[operator.id] = _Anchored(operator.id, {**fields, **operator.extra})

    own: dict[str, Any] = {"task": system.task} if system.task else {}
    if system.glossary:
        own["glossary"] = glossary_data(system.glossary)
    if system.bank:
        own["bank"] = system.bank.file
    if system.confirmed:
        own["confirmed"] = [asdict(each) for each in system.confirmed]
    # The lowest version that holds it: a run knows its workflows by their text.
    stated = {name for operator in system.operators for name in operator.settings.non_default()}
    version = FORMAT_VERSION if own or stated.difference(VERSION_1) else 1

    extra = dict(system.extra)
    if version > 1 and "trellis" in extra:
        raise InputError("the workflow's top-level key 'trellis' is now Trellis's own: rename it")
    plugin = extra.pop("plugin", None) or {"workflow_platform": "BUILTIN"}
    sections: dict[str, Any] = {
        "app": extra.pop("app", {"name": "Trellis", "desc": "", "version": "0.0.1"}),
        "plugin": {**plugin, "trellis_format": version},
        "reasoner": {"type": system.reasoner, **extra.pop("reasoner", {})},
        "tools": [parts[tool.id] for tool in system.tools],
        "actions": [parts[action.id] for action in system.actions],
        "toolkit": [listed(chain) for chain in system.toolkit],
        "operators": [parts[operator.id] for operator in system.operators],
        "experts": [_expert(e, [listed(chain) for chain in e.chains]) for e in system.experts],
    }
    if system.leader_actions:
        sections["leader"] = {**extra.pop("leader", {}), "actions": listed(system.leader_actions)}
    sections |= extra | ({"trellis": own} if own else {})
    return yaml.dump(sections, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)


def _expert(expert: Expert, workflow: list[list[_Anchored]]) -> dict[str, Any]:
    extra = dict(expert.extra)
    return {
        "profile": {"name": expert.name, "desc": expert.desc, **extra.pop("profile", {})},
        "reasoner": {"actor_name": expert.name, "thinker_name": expert.name},
        **extra,
        "workflow": workflow,
    }
