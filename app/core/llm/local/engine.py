"""A request as a completion on llama.cpp's server, and its result as a reply."""

import zlib
from collections.abc import Callable

from ..model import PromptTooLong, Reply, Request, Usage
from ..structured import visible
from .chat import ChatFormat
from .grammar import to_gbnf
from .server import Json, Server
from .slots import Slots


class Engine:
    def __init__(self, server: Server) -> None:
        properties = server.call("/props")
        self._longest = min(server.context, properties["default_generation_settings"]["n_ctx"])
        self._chat = ChatFormat(server, properties)
        self._slots = Slots(server)

    def complete(self, request: Request, check: Callable[[], None]) -> Reply:
        """`check` is called as the work goes on, and ends it by raising."""
        prompt = self._chat.encode(request.messages)
        if len(prompt) + min(request.max_tokens, 64) > self._longest:
            raise PromptTooLong(
                f"the prompt has {len(prompt)} tokens, and the local model has room for "
                f"{self._longest} with its reply (see TRELLIS_CONTEXT)"
            )
        options: Json = {
            "n_predict": min(request.max_tokens, self._longest - len(prompt)),
            "samplers": ["top_k", "temperature"],
            "top_k": 40,
            "temperature": max(request.temperature, 0),
            "seed": zlib.crc32(repr([request.sample, *prompt]).encode()) >> 1,
        }
        if request.schema:
            options["grammar"] = to_gbnf(request.schema)
        done = self._slots.complete(prompt, options, check)
        usage = Usage(len(prompt), done["tokens_predicted"], cached=len(prompt) - done["read"])
        return Reply(visible(done["content"]), usage, truncated=done["stop_type"] == "limit")
