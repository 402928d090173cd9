"""An agent system without its secrets. A secret is hidden wherever else it is quoted, too."""

import re
from dataclasses import replace
from typing import Any

from ..agents.system import AgentSystem
from ..flows.model.secrets import HIDDEN, SHORTEST, hide_secrets, secrets_in

_PRIVATE = ("env", "headers")
"""Any value under these may be a key, whatever it is called."""
_HARMLESS = re.compile(r"(?i)(?:bearer |basic |token )?\$\{\w+\}|true|false|\d{0,3}")


def redacted(system: AgentSystem) -> tuple[AgentSystem, list[str]]:
    """The system, and the places where something was hidden. Examples are the graph's data."""
    hider = _Hider()
    hider.system(system)  # Learn the secrets, since one may be quoted before it is declared.
    return hider.system(system), list(hider.places)


class _Hider:
    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self.places: dict[str, None] = {}

    def system(self, system: AgentSystem) -> AgentSystem:
        operators = (
            self.part(x, x.id, "instruction", "output_schema", "lessons", "extra")
            for x in system.operators
        )
        hidden: AgentSystem = self.part(system, "", "task", "extra")
        return replace(
            hidden,
            tools=tuple(self.part(x, x.name, "fields") for x in system.tools),
            actions=tuple(self.part(x, x.name, "desc", "extra") for x in system.actions),
            operators=tuple(operators),
            experts=tuple(self.part(x, x.name, "desc", "extra") for x in system.experts),
        )

    def part(self, part: Any, place: str, *names: str) -> Any:
        values = {name: getattr(part, name) for name in names}
        paths = {x: (place,) if isinstance(y, dict) else (place, x) for x, y in values.items()}
        return replace(part, **{x: self.value(y, paths[x], x) for x, y in values.items()})

    def value(self, value: Any, path: tuple[str, ...], name: str) -> Any:
        if isinstance(value, dict):
            return {k: self.value(v, (*path, str(k)), str(k)) for k, v in value.items()}
        if isinstance(value, list | tuple):
            # In a command's arguments, a flag names the value that follows it.
            flags = (x if isinstance(x, str) and x.startswith("-") else name for x in ("", *value))
            pairs = zip(value, flags, strict=False)
            return type(value)(self.value(item, path, flag) for item, flag in pairs)
        if value is None or _HARMLESS.fullmatch(text := str(value)):
            return value
        flag, _, given = text.partition("=")
        found = secrets_in(text, name)
        if re.fullmatch(r"[\w-]+", flag) and not _HARMLESS.fullmatch(given):
            found += secrets_in(given, flag)
        self.secrets.update(secret for secret in found if len(secret) >= SHORTEST)
        hidden = HIDDEN if set(_PRIVATE) & set(path) else hide_secrets(text, name)
        for secret in sorted(self.secrets, key=lambda x: (-len(x), x)):
            hidden = hidden.replace(secret, HIDDEN)
        if hidden == text:
            return value
        self.places[".".join(filter(None, path))] = None
        return hidden
