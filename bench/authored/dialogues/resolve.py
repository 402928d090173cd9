"""The resolve stage: a flow is run on a round's cases, and its outputs are checked and judged."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from app.core.common.errors import InputError
from app.core.common.files import read_bytes
from app.core.flows.model.flow import Flow
from app.core.flows.model.nodes import Image, MarkdownExporter, Mermaid, Speech
from app.core.flows.runtime.host import Access
from app.core.flows.runtime.placeholders import Upload
from app.core.flows.runtime.run import run_flow
from app.core.llm.model import Model, Reply, Request, Wrapper

from .stages import verdict
from .tasks import Key

Outcome = Literal["resolved", "judged wrong", "failed", "cannot run", "not judged"]

_REFERENCE = "ground_truth"
_EXTENSIONS = {Speech: "wav", Image: "png", Mermaid: "png"}


class Capped(Wrapper):
    """Cuts long texts short, to save time. JSON is left whole, since a part of it is of no use."""

    def __init__(self, inner: Model, tokens: int) -> None:
        super().__init__(inner)
        self._tokens = tokens

    async def complete(self, request: Request) -> Reply:
        cap = request.max_tokens if request.schema else min(request.max_tokens, self._tokens)
        return await self.inner.complete(replace(request, max_tokens=cap))


@dataclass(frozen=True)
class Resolver:
    case_files: Path
    executor: Model
    judge: Model | None
    hosts: Sequence[str] = ()

    async def resolve(self, flow: Flow, key: Key, instructions: Sequence[str]) -> list[Outcome]:
        return [await self._case(flow, key, case, instructions) for case in key.cases]

    async def _case(
        self, flow: Flow, key: Key, case: Mapping[str, Any], instructions: Sequence[str]
    ) -> Outcome:
        given = {name: v for name, v in case.items() if name != _REFERENCE and v != ""}
        try:
            inputs = {name: self._loaded(value) for name, value in given.items()}
        except InputError:
            return "cannot run"
        access = Access(hosts=self.hosts, fixtures=_empty_files(flow))
        try:
            run = await run_flow(flow, inputs, self.executor, access)
        except InputError:  # An input was declared with the wrong type.
            return "failed"
        if run.error:
            return "cannot run" if run.blocked else "failed"
        files_are_right = all(
            _has_extension(run.outputs.get(name), wanted) for name, wanted in key.extensions.items()
        )
        if not run.outputs or not files_are_right:
            return "failed"
        texts = {name: value for name, value in run.outputs.items() if name not in key.extensions}
        if not texts:
            return "resolved"
        if self.judge is None:
            return "not judged"
        accepted = await verdict(
            self.judge,
            "outputs",
            instructions,
            inputs=_shown({k: v for k, v in given.items() if not isinstance(v, dict | list)}),
            reference=str(case.get(_REFERENCE) or "None is given."),
            outputs=_shown(texts),
        )
        return "not judged" if accepted is None else "resolved" if accepted else "judged wrong"

    def _loaded(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._loaded(item) for item in value]
        if isinstance(value, dict):
            name = Path(value["value"]).name
            return Upload(name, read_bytes(self.case_files / name))
        return value


def _empty_files(flow: Flow) -> dict[str, Any]:
    """Stand-ins for the plugins that make files. The authors check only a file's extension."""
    kinds = {
        node.id: node.format if isinstance(node, MarkdownExporter) else _EXTENSIONS.get(type(node))
        for node in flow.nodes
    }
    return {
        node: {"files": [Upload(f"result.{kind}", b"")], "text": ""}
        for node, kind in kinds.items()
        if kind
    }


def _has_extension(value: Any, extension: str) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_has_extension(item, extension) for item in value)
    return isinstance(value, dict) and value.get("extension") == extension


def _shown(values: Mapping[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
    )
