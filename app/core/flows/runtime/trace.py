"""A run's trace and errors, and the hiding of secrets in them."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote, quote_plus

from ...common.errors import TrellisError
from ...llm.model import Usage
from ..model.secrets import HIDDEN, is_secret_name, names_a_field, without_scheme

EMPTY_REPLY = "the model's reply was empty"
"""The note on such a node's run."""


class NodeFailed(TrellisError):
    """A node failed as it would on its platform, so its error handling applies."""


class CannotRun(TrellisError):
    """A node needs something that this run lacks. It stops the run: no fail branch hides it."""


@dataclass(frozen=True)
class NodeRun:
    """One execution of one node."""

    node: str
    type: str
    title: str
    status: Literal["succeeded", "failed", "handled"]
    """`handled` is a failure that the node's fail branch or default value absorbed."""
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    port: str
    seconds: float
    usage: Usage
    error: str = ""
    note: str = ""
    """Says so when the outputs are not the node's own: a fixture, a placeholder, a cut reply."""
    item: int | None = None
    """The index of the enclosing iteration's item, or of the loop's round."""
    turn: int = 1
    """Which of a conversation's messages it ran for."""


@dataclass(frozen=True)
class FlowRun:
    """A flow that fails gives an `error`. An outage raises instead, and leaves no FlowRun."""

    outputs: dict[str, Any] = field(default_factory=dict)
    trace: tuple[NodeRun, ...] = ()
    usage: Usage = field(default_factory=Usage)
    error: str = ""
    blocked: bool = False
    """True if the error is that this run lacked something, which the flow's platform may have."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """For each node whose real service was not used, what took its place."""
    outage: str = ""
    """Names an HTTP host that was down, even if a fail branch handled that."""


class Secrets:
    """Values to blank out, in the spellings that a flow is likely to give them."""

    def __init__(self) -> None:
        self._spellings: set[str] = set()

    def add(self, value: object) -> None:
        text = "" if value is None else str(value).strip()
        if text:
            encoded = base64.b64encode(text.encode(errors="replace")).decode()
            escaped = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
            quoted = (form(text, errors="replace") for form in (quote, quote_plus))
            self._spellings.update((text, encoded, repr(text)[1:-1], *escaped, *quoted))

    def add_field(self, name: str, value: str) -> None:
        """Keep a header's or a parameter's value secret if its name says that it is one."""
        token = without_scheme(value)
        if is_secret_name(name, token) and not names_a_field(name, token):
            self.add(token)

    def hide(self, value: Any) -> Any:
        if not self._spellings:
            return value
        if isinstance(value, dict):
            return {self.hide(key): self.hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, str):
            longest_first = sorted(self._spellings, key=len, reverse=True)
            return re.sub("|".join(map(re.escape, longest_first)), HIDDEN, value)
        return HIDDEN if str(value) in self._spellings else value
