"""References to variables, the placeholders that put them in text, and their types."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic_core import core_schema

ANY = "any"
SCALARS = ("string", "number", "boolean", "object")
DATA_TYPES = (*SCALARS, *(f"array[{name}]" for name in SCALARS))
"""What code and models can produce: everything but files."""

NUMBERS = ("number", "integer", "float")
"""Dify's exports narrow a variable's `number` to one of the other two."""

FILE_KINDS = ("document", "image", "audio", "video")
FILE_ATTRIBUTES = {
    **dict.fromkeys(("type", "name", "extension", "mime_type", "url"), "string"),
    **dict.fromkeys(("transfer_method", "related_id"), "string"),
    "size": "number",
}

PLACEHOLDER = re.compile(r"\{\{#([^#{}.\n]+(?:\.[^#{}.\n]+)+)#\}\}")
# Dify leaves a placeholder as plain text unless its parts match these.
SAFE_ID = re.compile(r"[A-Za-z0-9_]{1,50}")
SAFE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,29}")


@dataclass(frozen=True)
class Ref:
    """A node's variable, then any fields within it. `Ref()` is blank, and false."""

    node: str = ""
    path: tuple[str, ...] = ()

    @classmethod
    def of(cls, value: Any) -> "Ref":
        """From `node.variable`, a placeholder, or a list of those parts."""
        if isinstance(value, Ref):
            return value
        if isinstance(value, str):
            whole = PLACEHOLDER.fullmatch(value)
            value = (whole[1] if whole else value).split(".") if value else []
        if value is None:
            value = []
        if not isinstance(value, list | tuple) or any(type(p) not in (str, int) for p in value):
            raise ValueError("a reference is written node.variable")
        return cls(str(value[0]), tuple(map(str, value[1:]))) if value else cls()

    @property
    def variable(self) -> str:
        return self.path[0] if self.path else ""

    @property
    def parts(self) -> list[str]:
        return [self.node, *self.path] if self else []

    @property
    def placeholder(self) -> str:
        return f"{{{{#{self}#}}}}"

    def __bool__(self) -> bool:
        return bool(self.node or self.path)

    def __str__(self) -> str:
        return ".".join(self.parts)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        def spell(ref: Ref) -> str | list[str]:
            return str(ref) if cls.of(str(ref)) == ref else ref.parts

        return core_schema.no_info_plain_validator_function(
            cls.of,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(spell),
        )


class Interpolated:
    """Marks a field whose strings may hold `{{#node.variable#}}` placeholders."""


Text = Annotated[str, Interpolated]


@dataclass(frozen=True)
class AcceptedTypes:
    """Marks a reference field with the types it accepts. `array` stands for any array."""

    types: tuple[str, ...]

    def accepts(self, found: str) -> bool:
        if found in (ANY, *self.types):
            return True
        return is_array(found) and (
            "array" in self.types or (item_of(found) == ANY and any(map(is_array, self.types)))
        )


@dataclass(frozen=True)
class DerivedType:
    """A type that follows from another variable's."""

    ref: Ref
    derive: Callable[[str], str] = str


def is_array(name: str) -> bool:
    return name.startswith("array")


def item_of(name: str) -> str:
    return name[6:-1] if name.startswith("array[") else ANY


def array_of(name: str) -> str:
    """The type of an iteration's results. Dify flattens an array of arrays."""
    return name if is_array(name) else f"array[{name}]"


def empty_value(name: str) -> Any:
    """What a variable of this type holds until it is given a value."""
    scalars = {**dict.fromkeys(NUMBERS, 0), "boolean": False, "object": {}}
    return [] if is_array(name) else scalars.get(name, "")


def placeholders(text: str) -> list[Ref]:
    return [Ref.of(inner) for inner in PLACEHOLDER.findall(text)]
