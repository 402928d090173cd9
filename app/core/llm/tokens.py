"""Token counts without a tokenizer: a fair guess, and a bound that a budget can rely on."""

import json

from .model import Request

# Chat templates add role markers to each message, and some add a system prompt of their own.
_PER_MESSAGE = 16
_PER_REQUEST = 192


def estimate(text: str) -> int:
    """About how many tokens a text is: four ASCII characters or three other bytes to one."""
    if text.isascii():
        return -(-len(text) // 4)
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + -(-(_size(text) - plain) // 3)


def ceiling(request: Request) -> int:
    """An upper bound on the prompt's tokens. No token is shorter than a byte.

    The schema counts, because it is billed by some servers and put in the prompt for others.
    """
    schema = len(json.dumps(request.schema)) if request.schema else 0
    return _PER_REQUEST + schema + sum(_size(m.content) + _PER_MESSAGE for m in request.messages)


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))
