"""Token counts without a tokenizer: a fair guess, and a bound that a budget can rely on."""

import json
from collections.abc import Sequence

from .model import Message, Request

# Chat templates add role markers to each message, and some add a system prompt of their own.
_PER_MESSAGE = 16
_PER_REQUEST = 192
# Most models bill a picture at 100 to 2,500 tokens. The dearest that we know is gpt-4o-mini,
# at 2,833 and 5,667 for each of up to eight tiles.
_USUAL_PICTURE, _DEAREST_PICTURE = 1_000, 50_000


def estimate(text: str) -> int:
    """About how many tokens a text is: four ASCII characters or three other bytes to one."""
    if text.isascii():
        return -(-len(text) // 4)
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + -(-(_size(text) - plain) // 3)


def estimate_prompt(messages: Sequence[Message]) -> int:
    return sum(estimate(m.content) + 4 + len(m.images) * _USUAL_PICTURE for m in messages)


def ceiling(request: Request) -> int:
    """An upper bound on the prompt's tokens. No token is shorter than a byte.

    The schema counts, because it is billed by some servers and put in the prompt for others.
    """
    schema = len(json.dumps(request.schema)) if request.schema else 0
    text = sum(_size(m.content) + _PER_MESSAGE for m in request.messages)
    return _PER_REQUEST + schema + text + len(request.images) * _DEAREST_PICTURE


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))
