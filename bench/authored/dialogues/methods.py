"""The two ways of writing a task's flows. Each object holds one dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from app.core.common.errors import InfrastructureError, InputError
from app.core.common.prompts import prompt
from app.core.flows.platforms.files import LoadedFlow, parse_flow
from app.core.flows.platforms.form import MARK, VERSION
from app.core.llm.model import Message, Model, Request
from app.core.llm.structured import unfence

if TYPE_CHECKING:
    from app.core.flows.authoring.author import Author
    from app.core.flows.authoring.review import Review

VARIANTS = {"one-shot": ("as-read", "repaired"), "trellis": ("first-attempt", "written")}


@dataclass(frozen=True)
class Written:
    flows: dict[str, LoadedFlow] = field(default_factory=dict)
    """By variant. It is empty if the round gave no flow."""
    problem: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    reply: str = ""


class Method(Protocol):
    async def write(self, earlier: Sequence[str], asked: str) -> Written:
        """`earlier` is what the last flow was written for, and `asked` is all that came since."""


class OneShot:
    """Sees every instruction so far, but only its last flow: older ones would only slow it."""

    def __init__(self, model: Model, max_tokens: int) -> None:
        self._model, self._max_tokens = model, max_tokens
        self._last = ""

    async def write(self, earlier: Sequence[str], asked: str) -> Written:
        messages = [Message("system", prompt(__file__, "one_shot"))]
        if self._last:
            messages += [Message("user", "\n\n".join(earlier)), Message("assistant", self._last)]
        messages.append(Message("user", asked))
        reply = await self._model.complete(Request(tuple(messages), max_tokens=self._max_tokens))
        counts = {"cut replies": int(reply.truncated)}
        try:
            reading = read_reply(reply.text)
        except InputError as error:
            # It stays out of the dialogue, where the model would copy its fault in every round.
            return Written(problem=str(error), counts=counts, reply=reply.text)
        self._last = f"```yaml\n{unfence(reply.text)}\n```"
        flows = {"as-read": reading, "repaired": reading.repaired()[0]}
        return Written(flows, counts=counts, reply=reply.text)


def read_reply(reply: str) -> LoadedFlow:
    """A fence, prose around it, and a missing version line are not held against the model."""
    text = unfence(reply)
    if text.startswith(("nodes:", "name:")) and f"\n{MARK}:" not in text:
        text = f"{MARK}: {VERSION}\n{text}"
    return parse_flow(text, "the reply")


class Trellis:
    def __init__(self, author: "Author") -> None:
        self._author = author
        self._last: Review | None = None

    async def write(self, earlier: Sequence[str], asked: str) -> Written:
        if last := self._last:
            authored = await self._author.edit(last.flow, asked, last.cases, "\n\n".join(earlier))
        else:
            authored = await self._author.new(asked)
        if authored.stopped:  # There is no budget here, so it was an outage.
            raise InfrastructureError(authored.stopped)
        self._last = review = authored.review
        counts = {"attempts": authored.attempts, "flows reported broken": int(review.broken)}
        problem = "; ".join(f"{fault.node}: {fault.problem}" for fault in review.faults)
        flows = {"first-attempt": authored.first, "written": review.flow}
        return Written({k: LoadedFlow(flow, "flow") for k, flow in flows.items()}, problem, counts)
