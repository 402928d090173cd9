"""What each algorithm is called with. Flat and few, because a small model writes them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

# Chat2Graph's instructions use these names for the same things.
_SYNONYMS = {
    "vertex_label": "label",
    "relationship_type": "relationship",
    "top_n": "top_k",
    "start_node_id": "source",
    "end_node_id": "target",
}


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    label: str | None = Field(None, description="label of the nodes asked about")
    key: str | None = Field(None, description="property that names a node")

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """Models fill an argument that they do not need with null or empty text."""
        if not isinstance(given, dict):
            return given
        return {_SYNONYMS.get(k, k): v for k, v in given.items() if v is not None and v != ""}


class OverRelationships(Arguments):
    relationship: str | None = Field(None, description="relationship type to follow")


class Top(OverRelationships):
    top_k: int = Field(5, ge=1, le=1000)


class PageRank(Top):
    directed: bool = True


class Betweenness(Top):
    directed: bool = False


class Similarity(Top):
    node: str


class Communities(Top):
    node: str | None = Field(None, description="list only the others in this node's community")


class Pair(OverRelationships):
    source: str
    target: str


class ShortestPath(Pair):
    directed: bool = False


class KMeans(Arguments):
    label: str = Field(description="label of the nodes to cluster")
    properties: list[str] = Field(min_length=1, max_length=32, description="numeric properties")
    k: int = Field(3, ge=2, le=50)
    node: str | None = Field(None, description="list only the others in this node's cluster")
