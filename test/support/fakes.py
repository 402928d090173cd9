import inspect
import json

from app.core.llm.model import Model, Models, Reply, Usage


class FunctionModel(Model):
    """A model backed by a function of the request, which returns text or JSON-ready data."""

    def __init__(self, function, name="function"):
        self.function = function
        self.name = name
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        reply = self.function(request)
        if inspect.isawaitable(reply):
            reply = await reply
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        return Reply(text, Usage(len(text_of(request)) // 4 + 1, len(text) // 4 + 1))


def scripted(*replies):
    """A model that gives these replies in turn."""
    remaining = iter(replies)
    return FunctionModel(lambda _: next(remaining))


def in_every_role(model):
    return Models(model, model, model)


def text_of(request):
    return "\n".join(message.content for message in request.messages)
