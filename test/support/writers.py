"""Fakes for the model that writes flows."""

import random
import re

from app.core.flows.authoring import library
from app.core.flows.authoring.author import Author
from app.core.flows.authoring.review import Review
from app.core.flows.authoring.static import faults_of, findings_of
from app.core.flows.retrieval.retriever import open_retriever
from support.fakes import FunctionModel, text_of

HOSTILE = (
    "Use {{#nowhere.text#}} here",
    "{{ 7 * 7 }} {% for %} {#",
    "ends with a brace {",
    "{#ghost.text#}} of one",
    "写一段话，说明结果",
    "Write the whole answer",
    "https://example.org/a",
)
_SILENT = {"requirements": {"requirements": []}, "verdicts": {"verdicts": []}, "form": "Sorry."}
_BODIES = {"str": '"x"', "float": "1", "list[str]": '["x"]'}


def drawn(schema, rng, words, root=None):
    """A random value that a schema allows."""
    root = root or schema
    if "$ref" in schema:
        return drawn(root["$defs"][schema["$ref"].rpartition("/")[2]], rng, words, root)
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    if "anyOf" in schema:
        return drawn(rng.choice([schema["anyOf"][0], *schema["anyOf"]]), rng, words, root)
    match schema["type"]:
        case "object":
            return {k: drawn(one, rng, words, root) for k, one in schema["properties"].items()}
        case "array":
            count = max(schema.get("minItems", 0), 1) + rng.randrange(2)
            return [drawn(schema["items"], rng, words, root) for _ in range(count)]
        case "string":
            return rng.choice(words)
    return rng.random() < 0.5 if schema["type"] == "boolean" else rng.randrange(3)


def code_for(request):
    signature, returned = re.search(r"(def main.*:)\n +result: (\S+)", text_of(request)).groups()
    return f'```python\n{signature}\n    return {{"result": {_BODIES[returned]}}}\n```'


def careless(seed=0, words=HOSTILE):
    """Gives any reply that the schema allows, with text that would break a naive prompt."""
    rng = random.Random(seed)

    def reply(request):
        if question(request) in _SILENT:
            return _SILENT[question(request)]
        return drawn(request.schema, rng, words) if request.schema else code_for(request)

    return reply


def writer(**replies):
    """Each keyword is the first field of a schema, and its replies are given in turn, the last for
    ever. Any other question gets a careless reply."""
    waiting = {k: list(v) if isinstance(v, list) else [v] for k, v in replies.items()}
    otherwise = careless(words=("Write the whole answer",))

    def reply(request):
        queue = waiting.get(question(request))
        if not queue:
            return otherwise(request)
        return queue.pop(0) if len(queue) > 1 else queue[0]

    return FunctionModel(reply, "writer")


def question(request):
    """What a request asks for: its schema's first field, the `form`, or `code`."""
    if "in a short YAML form" in request.messages[0].content:
        return "form"
    return next(iter(request.schema["properties"])) if request.schema else "code"


class Checks:
    """A reviewer that only checks, and then reports the faults that it was given, in turn."""

    def __init__(self, *verdicts):
        self.verdicts, self.calls = list(verdicts), []

    async def review(self, flow, request, earlier=(), *, frozen=()):
        self.calls.append({"flow": flow, "request": request, "frozen": set(frozen)})
        faults = [f for f in faults_of(flow, findings_of(flow), frozen) if f.node not in frozen]
        faults = faults or (self.verdicts.pop(0) if self.verdicts else ())
        return Review(flow, tuple(faults), tuple(earlier))


def author(model, reviewer=None, catalogs=(), by_steps=True, **options):
    retriever = open_retriever(library.entries(), catalogs=catalogs)
    return Author(model, retriever, reviewer or Checks(), by_steps=by_steps, **options)


def small(model):
    model.small = True
    return model


def needs(*listed):
    """A list of requirements, each `(sentence, says, setting, value)` and perhaps `where`."""
    fields = ("sentence", "says", "setting", "value", "where")
    return {
        "requirements": [dict(zip(fields, (*one, "somewhere"), strict=False)) for one in listed]
    }


def step(kind, name, does="Do the work", **more):
    return {"does": does, "type": kind, "name": name, **more}


def variables(inputs, outputs, title=None):
    listed = {
        "inputs": [{"name": name, "kind": kind} for name, kind in inputs.items()],
        "outputs": [{"name": name, "kind": kind} for name, kind in outputs.items()],
    }
    return listed if title is None else {"title": title, **listed}
