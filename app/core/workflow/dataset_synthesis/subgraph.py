"""A sampled subgraph, and the JSON text in which samplers hand it over."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ...common.errors import InputError

_LONGEST_TEXT = 120
_LONGEST_LIST = 8
_MOST_PROPERTIES = 24


def _named(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class SampledNode(BaseModel):
    id: str | int | None = _named("id", "elementId", "element_id", default=None)
    labels: list[str] | str = _named("labels", "label", default=[])
    properties: dict[str, Any] = {}

    def has(self, label: str) -> bool:
        return label == self.labels if isinstance(self.labels, str) else label in self.labels


class SampledRelationship(BaseModel):
    type: str = _named("type", "label")
    start: str | int = _named("start", "source", "from", "start_node_elementId")
    end: str | int = _named("end", "target", "to", "end_node_elementId")
    properties: dict[str, Any] = {}


class _Listing(BaseModel):
    nodes: list[SampledNode] = []
    relationships: list[SampledRelationship] = _named("relationships", "edges", default=[])


@dataclass(frozen=True)
class Subgraph:
    nodes: list[SampledNode]
    relationships: list[SampledRelationship]
    group: str
    """Names the sample, so that its rows stay in one split."""

    @classmethod
    def parse(cls, text: str, sampler: str) -> "Subgraph":
        try:
            listing = _Listing.model_validate_json(text or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the text"
            raise InputError(
                f"{sampler} must return JSON text with 'nodes' and 'relationships': "
                f"{place}: {first['msg']}"
            ) from error
        digest = hashlib.sha256(listing.model_dump_json().encode()).hexdigest()
        return cls(listing.nodes, listing.relationships, digest[:12])

    def describe(self, max_chars: int = 6000) -> str:
        """The sample as a model reads it: one line each, without long texts and vectors."""
        lines = [f"{n.id} {n.labels} {_brief(n.properties)}" for n in self.nodes]
        links = [
            f"({r.start})-[{r.type} {_brief(r.properties)}]->({r.end})" for r in self.relationships
        ]
        return "\n".join(_fit(lines, max_chars * 2 // 3) + _fit(links, max_chars // 3))


def _brief(properties: dict[str, Any]) -> str:
    short = [
        (name, value)
        for name, value in properties.items()
        if not (isinstance(value, list) and len(value) > _LONGEST_LIST)
        and len(str(value)) <= _LONGEST_TEXT
    ]
    return json.dumps(dict(short[:_MOST_PROPERTIES]), ensure_ascii=False)


def _fit(lines: list[str], room: int) -> list[str]:
    return [line for line in lines if (room := room - len(line) - 1) >= 0]
