"""Chat2Graph's YAML to an AgentSystem. Reading imports nothing and starts nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ..common.documents import parse_yaml
from ..common.errors import InputError
from ..common.files import read_text
from ..glossary.file import parse_glossary
from ..glossary.model import Glossary
from ..store.folder import WINNERS
from . import instruction
from .bank import Bank
from .checks import require_sound
from .settings import Settings
from .system import Action, AgentSystem, Confirmed, Expert, Operator, Tool, fresh_id

FORMAT_VERSION = 2
"""Of what Trellis adds to the format, as `plugin.trellis_format`. Version 2 adds the top-level
`trellis` section, and settings beyond `settings.VERSION_1`."""

_PARTS = ("tools", "actions", "operators")
_SECTIONS = (*_PARTS, "reasoner", "toolkit", "experts")
_OWN_KEYS = ("task", "glossary")
_SIGNATURE = re.compile(
    rf"^(?:{'|'.join(_SECTIONS)}) *:|\"(?:toolkit|experts)\" *: *\[", re.MULTILINE
)


def read_system(path: Path) -> AgentSystem:
    """A system that is free of errors, from a file, a run folder or one of its rounds."""
    if path.is_dir():
        if not (inside := workflow_in(path)):
            raise InputError(
                f"{path}: this folder has no workflow.yml: give a workflow file, "
                "or the folder of a finished run or of one round"
            )
        path = inside
    system = parse_system(read_text(path), str(path))
    require_sound(system, str(path))
    return replace(system, bank=system.bank.read(path)) if system.bank else system


def workflow_in(folder: Path) -> Path | None:
    """The winner in a run's folder, or the workflow in a round's."""
    files = (folder / name for name in (*WINNERS, "workflow.yaml"))
    return next((file for file in files if file.is_file()), None)


def looks_like_system(text: str) -> bool:
    """Told from the text alone, so that a broken file is still known for what it is."""
    return _SIGNATURE.search(text) is not None


def parse_system(text: str, source: str) -> AgentSystem:
    data = parse_yaml(text, source)
    if not isinstance(data, dict) or not data.keys() & _SECTIONS:
        raise InputError(f"{source}: not an agent workflow: it has no operators, experts or tools")
    return _Reader(source, data, _anchors(text)).system()


def _anchors(text: str) -> dict[tuple[str, int], str]:
    """The anchor of each entry of a top-level list, by section and position."""
    found, depth, section, position = {}, 0, "", 0
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif depth == 1 and isinstance(event, yaml.ScalarEvent):
            section, position = event.value, 0
        elif depth == 2 and isinstance(event, yaml.NodeEvent):
            if event.anchor:
                found[section, position] = event.anchor
            position += 1
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
    return found


class _Reader:
    def __init__(self, source: str, data: dict[str, Any], anchors: dict[tuple[str, int], str]):
        self.source, self.data, self.anchors = source, data, anchors
        self.entries: dict[str, dict[str, Any]] = {section: {} for section in _PARTS}
        self.parts: dict[str, list[Any]] = {section: [] for section in _PARTS}
        self.builders: dict[str, Callable[[dict[str, Any], str], Any]] = {
            "tools": self.tool,
            "actions": self.action,
            "operators": self.operator,
        }

    def system(self) -> AgentSystem:
        data = self.data
        version = self.mapping(data.get("plugin"), "plugin").get("trellis_format", 1)
        if not str(version).isdecimal():
            raise self.error("plugin.trellis_format", f"expected a whole number, not {version!r}")
        if int(version) > FORMAT_VERSION:
            raise self.error("plugin.trellis_format", f"{version} needs a newer Trellis")
        for section in _PARTS:
            for position, entry in enumerate(self.sequence(data.get(section), section)):
                anchor = self.anchors.get((section, position))
                self.define(section, entry, f"{section}[{position}]", anchor)
        toolkit = self.chains("actions", data.get("toolkit"), "toolkit")
        experts = tuple(
            self.expert(entry, f"experts[{position}]")
            for position, entry in enumerate(self.sequence(data.get("experts"), "experts"))
        )
        leader = self.mapping(data.get("leader"), "leader")
        leader_actions = self.references("actions", leader.get("actions"), "leader.actions")
        extra = self.rest(data, "the top level", *_SECTIONS, "leader")
        task, glossary, bank, confirmed = "", None, None, tuple[Confirmed, ...]()
        # In version 1 this key was free for a user's own data, which is carried through.
        own = extra.get("trellis")
        if int(version) > 1 or (isinstance(own, dict) and own.keys() & _OWN_KEYS):
            task, glossary, bank = self.own_section(extra.pop("trellis", None))
            confirmed = tuple(self.confirmed((own or {}).get("confirmed")))
        reasoner = self.mapping(data.get("reasoner"), "reasoner")
        kind = str(reasoner.get("type", "DUAL")).upper()
        if kind not in ("MONO", "DUAL"):
            raise self.error("reasoner.type", f"expected MONO or DUAL, not {reasoner['type']!r}")
        others = {
            "leader": self.rest(leader, "leader", "actions"),
            "reasoner": self.rest(reasoner, "reasoner", "type"),
        }
        return AgentSystem(
            "MONO" if kind == "MONO" else "DUAL",
            tuple(self.parts["tools"]),
            tuple(self.parts["actions"]),
            toolkit,
            tuple(self.parts["operators"]),
            experts,
            leader_actions,
            extra | {section: rest for section, rest in others.items() if rest},
            task,
            glossary,
            bank,
            confirmed,
        )

    def own_section(self, value: object) -> tuple[str, Glossary | None, Bank | None]:
        section = self.mapping(value, "trellis")
        if unknown := list(self.rest(section, "trellis", *_OWN_KEYS, "bank", "confirmed")):
            raise self.error(
                "trellis",
                f"unknown key {unknown[0]!r}; it takes task, glossary, bank and confirmed",
            )
        task, glossary = self.text(section, "task", "trellis").strip(), section.get("glossary")
        if glossary is not None:
            glossary = parse_glossary(glossary, f"{self.source}: trellis.glossary")
        if (file := self.text(section, "bank", "trellis")) != Path(file).name:
            raise self.error("trellis.bank", "expected the name of a file beside the workflow")
        return task, glossary, Bank(file) if file else None

    def confirmed(self, value: object) -> Iterator[Confirmed]:
        for position, item in enumerate(self.sequence(value, "trellis.confirmed")):
            entry = self.mapping(item, where := f"trellis.confirmed[{position}]")
            yield Confirmed(
                *(self.text(entry, x, where, required=True) for x in ("question", "cypher"))
            )

    def tool(self, entry: dict[str, Any], where: str) -> Tool:
        return Tool(
            "", self.text(entry, "name", where, required=True), self.rest(entry, where, "name")
        )

    def action(self, entry: dict[str, Any], where: str) -> Action:
        return Action(
            "",
            self.text(entry, "name", where, required=True),
            self.text(entry, "desc", where),
            self.references("tools", entry.get("tools"), f"{where}.tools"),
            self.rest(entry, where, "name", "desc", "tools"),
        )

    def operator(self, entry: dict[str, Any], where: str) -> Operator:
        text, lessons, examples = instruction.split(self.text(entry, "instruction", where))
        try:
            settings = Settings.model_validate(
                self.mapping(entry.get("trellis"), f"{where}.trellis")
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise self.error(f"{where}.trellis.{first['loc'][0]}", first["msg"]) from error
        return Operator(
            "",
            text,
            self.text(entry, "output_schema", where),
            self.references("actions", entry.get("actions"), f"{where}.actions"),
            lessons,
            examples,
            settings,
            self.rest(entry, where, "instruction", "output_schema", "actions", "trellis"),
        )

    def expert(self, value: object, where: str) -> Expert:
        entry = self.mapping(value, where)
        profile = self.mapping(entry.get("profile"), f"{where}.profile")
        extra = self.rest(entry, where, "profile", "workflow")
        if rest := self.rest(profile, f"{where}.profile", "name", "desc"):
            extra["profile"] = rest
        return Expert(
            self.text(profile, "name", f"{where}.profile", required=True),
            self.text(profile, "desc", f"{where}.profile"),
            self.chains("operators", entry.get("workflow"), f"{where}.workflow"),
            extra,
        )

    def define(self, section: str, value: object, where: str, anchor: str | None = None) -> str:
        entry = self.mapping(value, where)
        part = self.builders[section](entry, where)
        kind = section.removesuffix("s")
        wanted = anchor or f"{getattr(part, 'name', '')}_{kind}"
        id = fresh_id(wanted, (id for entries in self.entries.values() for id in entries))
        self.entries[section][id] = entry
        self.parts[section].append(replace(part, id=id))
        return id

    def reference(self, section: str, value: object, where: str) -> str:
        """An alias, a copy of an entry (as JSON has them), or a part defined on the spot."""
        if isinstance(value, str):
            raise self.error(where, f"expected an alias such as *{value}, not text")
        entries = self.entries[section].items()
        same = [id for id, entry in entries if entry is value]
        same = same or [id for id, entry in entries if entry == value]
        return same[0] if same else self.define(section, value, where)

    def references(self, section: str, value: object, where: str) -> tuple[str, ...]:
        entries = enumerate(self.sequence(value, where))
        return tuple(self.reference(section, entry, f"{where}[{n}]") for n, entry in entries)

    def chains(self, section: str, value: object, where: str) -> tuple[tuple[str, ...], ...]:
        chains = enumerate(self.sequence(value, where))
        return tuple(self.references(section, chain, f"{where}[{n}]") for n, chain in chains)

    def rest(self, entry: Mapping[str, Any], where: str, *known: str) -> dict[str, Any]:
        """The other keys, which are kept unread. A misspelling of a known key is refused."""
        rest = {key: value for key, value in entry.items() if key not in known}
        absent = [key for key in known if key not in entry]
        for key in rest:
            if meant := get_close_matches(str(key).lower(), absent, n=1, cutoff=0.85):
                raise self.error(where, f"unknown key {key!r}; did you mean {meant[0]!r}?")
        return rest

    def mapping(self, value: object, where: str) -> dict[str, Any]:
        if value is None or isinstance(value, dict):
            return value or {}
        raise self.error(where, f"expected a mapping, not {_kind(value)}")

    def sequence(self, value: object, where: str) -> list[Any]:
        if value is None or isinstance(value, list):
            return value or []
        raise self.error(where, f"expected a list, not {_kind(value)}")

    def text(self, entry: dict[str, Any], key: str, where: str, required: bool = False) -> str:
        value = entry.get(key)
        if isinstance(value, bool):
            raise self.error(f"{where}.{key}", f"YAML reads this as {value}; put it in quotes")
        if isinstance(value, dict | list):
            if key != "output_schema":
                raise self.error(f"{where}.{key}", f"expected text, not {_kind(value)}")
            value = yaml.safe_dump(value, allow_unicode=True, sort_keys=False)
        text = "" if value is None else str(value)
        if required and not text.strip():
            raise self.error(where, f"'{key}' is missing")
        return text

    def error(self, where: str, problem: str) -> InputError:
        return InputError(f"{self.source}: {where}: {problem}")


def _kind(value: object) -> str:
    kinds: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}
    return kinds.get(type(value), repr(value))
