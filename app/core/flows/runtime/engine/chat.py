"""What Dify keeps around graphon for a chat: the memory, and the conversation's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphon.engine.container_handler.builtin.iteration import IterationContainerHandler
from graphon.engine_events.node import NodeRunVariableUpdatedEvent
from graphon.model_runtime.entities.message_entities import (
    AssistantPromptMessage,
    PromptMessage,
    UserPromptMessage,
)

from ....llm.tokens import estimate
from ..host import Host

_KINDS: dict[str, Any] = {"user": UserPromptMessage, "assistant": AssistantPromptMessage}


@dataclass
class Memory:
    host: Host

    def get_history_prompt_messages(
        self, max_token_limit: int = 2000, message_limit: int | None = None
    ) -> Sequence[PromptMessage]:
        """As on Dify, `message_limit` counts turns, and the oldest go first."""
        messages = self.host.history(message_limit)
        while len(messages) > 2 and sum(estimate(m.content) for m in messages) > max_token_limit:
            del messages[:2]
        return [_KINDS[message.role](content=message.content) for message in messages]


class SharingIteration(IterationContainerHandler):  # type: ignore[misc, unused-ignore]
    """graphon gives each item a copy of the variables. Dify keeps a conversation's changes."""

    def prepare_frame_event(self, *, frame: Any, event: Any) -> None:
        super().prepare_frame_event(frame=frame, event=event)
        changed = event.variable if isinstance(event, NodeRunVariableUpdatedEvent) else None
        if changed and changed.selector[0] == "conversation":
            run = self._iteration_run(self._iteration_frame(frame.frame_id).parent_invocation_id)
            self._frame_registry[run.frame_id].state.variable_pool.add(changed.selector, changed)
