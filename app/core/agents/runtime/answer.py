"""What a workflow gives back, with the trace of how it got there."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ...dataset.render import is_nothing
from ...llm.model import Message, Model, Reply, Request, Usage, Wrapper
from .display import escaped, fenced, headers_of, markdown_table, sentence_of

LEADER = "leader"
Status = Literal["answered", "empty", "not_found", "ambiguous", "unanswerable", "chat"]


@dataclass(frozen=True)
class Turn:
    """An earlier question of a conversation, and what it was answered."""

    question: str
    answer: str = ""


@dataclass(frozen=True)
class LinkedValue:
    """Some words of a question, and the stored value that they were taken for."""

    typed: str
    label: str
    property: str
    value: str


@dataclass(frozen=True)
class TraceStep:
    """One model call or one tool call."""

    operator: str
    kind: Literal["model", "tool"]
    name: str
    input: str
    """A query or arguments; for a model, the messages that are new since the last call."""
    output: str
    failed: bool = False


@dataclass(frozen=True)
class Output:
    """What one operator made. `failure` is for the workflow's own faults; an outage raises."""

    text: str = ""
    rows: list[list[Any]] | None = None
    columns: list[str] | None = None
    queries: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    failure: str | None = None
    operator: str = ""
    declined: bool = False
    notes: tuple[str, ...] = ()
    status: Status = "answered"
    links: tuple[LinkedValue, ...] = ()
    choices: tuple[str, ...] = ()
    truncated: bool = False

    @property
    def finds_nothing(self) -> bool:
        return repr(self.rows) in ("[]", "[[0]]", "[[None]]")


@dataclass(frozen=True)
class Answer:
    """A workflow's reply to one task."""

    text: str
    rows: list[list[Any]] | None
    """Set when the text is a query's result, written out."""
    columns: list[str] | None
    queries: tuple[str, ...]
    """The Cypher that the answer rests on."""
    usage: Usage
    failure: str | None = None
    """Why there is no answer, if there is none."""
    writes: tuple[str, ...] = ()
    operator: str = ""
    """The operator that gave the answer, or failed."""
    experts: tuple[str, ...] = ()
    steps: tuple[TraceStep, ...] = ()
    declined: bool = False
    """True when the failure is a content filter's refusal, which is not a wrong answer."""
    notes: tuple[str, ...] = ()
    """What the person who asked should know, such as a name that was corrected or not found."""
    question: str = ""
    """What was answered. For a follow-up, it is the whole question."""
    status: Status = "answered"
    """`empty` says that there are none, and `not_found` that a name is not in the graph."""
    links: tuple[LinkedValue, ...] = ()
    choices: tuple[str, ...] = ()
    """If the status is `ambiguous`, the questions that may have been meant."""
    truncated: bool = False
    """Whether the query has more rows than these."""
    conversational: bool = False
    """Whether the workflow has `talk` on, so that people are shown more than `text`."""

    @property
    def headers(self) -> list[str] | None:
        return headers_of(self.columns) if self.columns else None

    @property
    def sentence(self) -> str:
        """The answer in words. It is empty if the answer is a table."""
        if self.rows is None or self.status == "not_found":
            return self.text
        if is_nothing(self.rows):
            return "There are none."
        is_single = len(self.rows) == len(self.rows[0]) == 1 and not self.truncated
        return sentence_of((self.headers or [""])[0], self.rows[0][0]) if is_single else ""

    @property
    def remarks(self) -> list[str]:
        """The notes, with one on rows that were cut."""
        cut = f"Only the first {len(self.rows or ()):,} rows are shown."
        return [*self.notes, *[cut] * self.truncated]

    def markdown(self) -> str:
        """All that a person should see: a sentence or a table, the notes, and the query."""
        is_prose = self.rows is None and self.status == "answered"  # The model's own Markdown.
        sentence = self.sentence if is_prose else escaped(self.sentence)
        links = "; ".join(f"{x.label} {x.property} {x.value}" for x in self.links)
        parts = [
            sentence or markdown_table(self.headers or (), self.rows or ()),
            *map(escaped, [*self.remarks, links and f"Linked: {links}"]),
            *map(fenced, self.queries),
        ]
        return "\n\n".join(filter(None, parts))

    def details(self) -> dict[str, Any]:
        """JSON-ready: what a page needs beyond the text, rows and queries."""
        return {
            "question": self.question,
            "status": self.status,
            "sentence": self.sentence,
            "headers": self.headers,
            "links": [asdict(link) for link in self.links],
            "choices": list(self.choices),
            "truncated": self.truncated,
            "notes": list(self.notes),
        }

    def summary(self) -> dict[str, Any]:
        """JSON-ready, without the trace."""
        more = {"notes": list(self.notes)} if self.notes else {}
        return {
            "answer": self.text,
            "columns": self.columns,
            "rows": self.rows,
            "queries": list(self.queries),
            "tokens": self.usage.total,
            "tokens_estimated": self.usage.estimated,
            "failure": self.failure,
        } | (self.details() if self.conversational else more)


@dataclass
class Trace:
    steps: list[TraceStep] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


class TracedModel(Wrapper):
    """Records one operator's calls, and their tokens, in a task's trace."""

    def __init__(self, inner: Model, trace: Trace, operator: str) -> None:
        super().__init__(inner)
        self.trace, self.operator = trace, operator
        self._seen: set[Message] = set()

    async def complete(self, request: Request) -> Reply:
        reply = await self.inner.complete(request)
        new = [message for message in request.messages if message not in self._seen]
        self._seen.update(new, [Message("assistant", reply.text)])
        prompt = "\n\n".join(f"[{message.role}]\n{message.content}" for message in new)
        self.trace.steps.append(TraceStep(self.operator, "model", self.name, prompt, reply.text))
        self.trace.usage += reply.usage
        return reply
