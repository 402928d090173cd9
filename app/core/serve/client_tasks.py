"""The prompts that Open WebUI sends for itself, such as for a chat's title. None is a question.

They come through the chat route, and only their text marks them.
"""

import json
import re
from collections.abc import Sequence

from .conversation import Message
from .questions import Refusal

_TITLE_CHARS, _FOLLOW_UPS = 60, 3
_OTHER_OPENINGS = ("Available Tools:", "Your task is to reflect the speaker's")
_MERGE_OPENING = "You have been provided with a set of responses from various models"


def task_reply(messages: Sequence[Message], suggestions: Sequence[str]) -> str | None:
    """None if the messages ask a question. Each task reads its own key of the one JSON reply."""
    prompt = messages[-1].text.strip()
    if prompt.startswith(_MERGE_OPENING):
        raise Refusal(400, "invalid_request", "a workflow cannot merge other models' answers")
    if not (_quotes_the_chat(prompt) or _is_other_task(messages)):
        return None
    first = re.search(r"^USER: *(.+)", prompt, re.MULTILINE)
    return json.dumps(
        {
            "title": _shortened(first[1].strip()) if first else "",
            "follow_ups": [text for text in suggestions if text not in prompt][:_FOLLOW_UPS],
            "tags": [],
            "queries": [],
            "tool_calls": [],
            "text": "",
        }
    )


def _quotes_the_chat(prompt: str) -> bool:
    """A title, tags, follow-ups, searches, a completion or a picture, even by an edited prompt."""
    return "<chat_history>" in prompt and "</chat_history>" in prompt


def _is_other_task(messages: Sequence[Message]) -> bool:
    """An emoji, or a choice of tools, which is a system prompt and a `Query:` line."""
    first, last = messages[0], messages[-1]
    is_marked = first is last or last.text.startswith(("Query:", "History:"))
    return is_marked and first.text.startswith(_OTHER_OPENINGS)


def _shortened(text: str) -> str:
    return text if len(text) <= _TITLE_CHARS else f"{text[: _TITLE_CHARS - 1].rstrip()}…"
