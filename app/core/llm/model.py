"""The small interface that every model, and every wrapper around one, offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal

from ..common.errors import InfrastructureError, InputError, TrellisError


class BadReply(TrellisError):
    """The model answered, but not with anything usable."""


class PromptTooLong(BadReply):
    """The request does not fit the model's context. The server itself is sound."""

    billed = False


class PromptCut(PromptTooLong):
    """The server answered after reading only a part of the prompt."""

    billed = True


class Declined(BadReply):
    """A content filter refused the prompt or the reply. It says nothing about the answer."""


class NoVision(InputError):
    """A request holds a picture, and the model reads only text."""


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str
    images: tuple[Picture, ...] = ()
    """Shown before the text."""


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    """A JSON schema that the reply should follow."""
    max_tokens: int = 512
    temperature: float = 0.0
    sample: int = 0
    """Tells apart draws of an otherwise equal request: it is the seed, and part of a cache key."""

    @property
    def images(self) -> list[Picture]:
        return [image for message in self.messages for image in message.images]


@dataclass(frozen=True)
class Usage:
    prompt: int = 0
    completion: int = 0
    estimated: bool = False
    """True when some of the count is ours, because the server gave none."""
    cached: int = 0
    """The part of `prompt` that the server read from its prefix cache, at a lower price."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt + other.prompt,
            self.completion + other.completion,
            self.estimated or other.estimated,
            self.cached + other.cached,
        )


class Unavailable(InfrastructureError):
    """A failure that may pass. `spent` is what the lost attempt may have been billed."""

    def __init__(
        self, message: str, retry_after: float | None = None, spent: Usage | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.spent = spent or Usage()


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    """What the reply cost when it was first made, even if this copy came from a cache."""
    truncated: bool = False
    reasoning: int = field(default=0, compare=False)
    """About how many of the completion's tokens went to reasoning that `text` leaves out."""


class Model(ABC):
    """A language model. An outage raises InfrastructureError, after any retries."""

    name: str
    slots: int = 8
    """How many calls in flight keep the model busy. More only wait."""
    local: bool = False
    """True for a model that Trellis runs itself, on this machine."""
    small: bool = False
    """True for a model that needs short prompts and narrow choices, wherever it runs."""
    effort: str | None = None
    """The reasoning effort that was asked for."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply: ...

    async def check(self) -> None:  # noqa: B027
        """Raise if the model cannot be used, without spending a token."""

    async def aclose(self) -> None:  # noqa: B027
        """Release connections and memory."""


class Wrapper(Model):
    """A model that adds one concern to another."""

    def __init__(self, inner: Model) -> None:
        self.inner = inner
        self.name = inner.name
        self.slots = inner.slots
        self.local = inner.local
        self.small = inner.small
        self.effort = inner.effort

    async def complete(self, request: Request) -> Reply:
        return await self.inner.complete(request)

    async def check(self) -> None:
        await self.inner.check()

    async def aclose(self) -> None:
        await self.inner.aclose()


@dataclass(frozen=True)
class Models:
    """The model in each role. The optimizer also writes and reviews dataset rows."""

    executor: Model
    optimizer: Model
    judge: Model
    strong: Model | None = None
    """Takes the questions on which the executor's result is in doubt."""

    def by_role(self) -> dict[str, Model]:
        return {role: model for role, model in vars(self).items() if model}

    def _distinct(self) -> list[Model]:
        return list({id(m): m for m in self.by_role().values()}.values())

    async def check(self) -> None:
        for model in self._distinct():
            await model.check()

    async def aclose(self) -> None:
        for model in self._distinct():
            await model.aclose()
