"""A JSON schema as a GBNF grammar for JSON on one line, with keys in the schema's order.

The server could take the schema itself, but at a keyword that it cannot enforce, such as a pattern
with a look-ahead, it drops the whole schema in silence. Here patterns, formats and numeric bounds
are left to validation, which explains a miss.
"""

import json
from typing import Any

_COMMA = '"," " "?'
_BASE = {
    "char": r'[^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})',
    "string": r'"\"" char* "\""',
    "integer": '"-"? ("0" | [1-9] [0-9]{0,18})',
    "number": 'integer ("." [0-9]{1,17})? ([eE] [-+]? [0-9]{1,3})?',
    "boolean": '"true" | "false"',
    "null": '"null"',
    "value": "object | array | string | number | boolean | null",
    "member": 'string ":" " "? value',
    "object": f'"{{" (member ({_COMMA} member)*)? "}}"',
    "array": f'"[" (value ({_COMMA} value)*)? "]"',
}
# llama.cpp unrolls a counted repetition, and refuses a grammar that unrolls too far.
_MOST_REPEATS = 1000

Schema = dict[str, Any]


def to_gbnf(schema: Schema) -> str:
    rules = _Rules(schema)
    bodies = {"root": rules.name(schema), **rules.bodies}
    return "".join(f"{name} ::= {body}\n" for name, body in bodies.items())


class _Rules:
    def __init__(self, root: Schema) -> None:
        self.bodies = dict(_BASE)
        self._root = root
        self._names: dict[str, str] = {}

    def name(self, schema: Schema | bool) -> str:
        if not isinstance(schema, dict):
            return "value"
        key = json.dumps(schema)
        if key not in self._names:
            # Named before it is built, so that a recursive schema finds itself.
            name = self._names[key] = f"r{len(self._names)}"
            self.bodies[name] = self._body(schema)
        return self._names[key]

    def _body(self, schema: Schema) -> str:
        if "$ref" in schema:
            target = self._root
            for part in schema["$ref"].split("/")[1:]:
                target = target.get(part, {})
            return self.name(target)
        if values := [schema["const"]] if "const" in schema else schema.get("enum"):
            return " | ".join(map(_literal, values))
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])[:1]:
            return " | ".join(map(self.name, choices))
        kind = schema.get("type", "object" if "properties" in schema else "value")
        if isinstance(kind, list):
            return " | ".join(self.name({**schema, "type": each}) for each in kind)
        if kind == "object":
            return f'"{{" {self._members(schema)} "}}"'
        if kind == "array":
            return f'"[" {self._items(schema)} "]"'
        if kind == "string":
            return rf'"\"" char{_times(schema.get("minLength", 0), schema.get("maxLength"))} "\""'
        return kind if kind in _BASE else "value"

    def _members(self, schema: Schema) -> str:
        if not (properties := schema.get("properties")):
            if (values := schema.get("additionalProperties", properties is None)) is False:
                return ""
            return _listed(f'(string ":" " "? {self.name(values)})', 0, None)
        members = [
            (f'{_literal(key)} ":" " "? {self.name(value)}', key in schema.get("required", ()))
            for key, value in properties.items()
        ]
        later = [f"({_COMMA} {member})" + ("" if needed else "?") for member, needed in members]
        # The first member has no comma, and may be any up to the first that is required.
        openings = []
        for index, (member, needed) in enumerate(members):
            openings.append(" ".join([member, *later[index + 1 :]]))
            if needed:
                return f"({' | '.join(openings)})"
        return f"({' | '.join(openings)})?"

    def _items(self, schema: Schema) -> str:
        if "prefixItems" in schema:
            return f" {_COMMA} ".join(map(self.name, schema["prefixItems"]))
        item = self.name(schema.get("items", True))
        return _listed(item, schema.get("minItems", 0), schema.get("maxItems"))


def _listed(item: str, least: int, most: int | None) -> str:
    if most == 0:
        return ""
    if most == 1:
        return item if least else f"{item}?"
    rest = _times(max(least - 1, 0), None if most is None else most - 1)
    return f"({item} ({_COMMA} {item}){rest})" + ("" if least else "?")


def _times(least: int, most: int | None) -> str:
    limit = "" if most is None or most > _MOST_REPEATS else most
    return f"{{{min(least, _MOST_REPEATS)},{limit}}}"


def _literal(value: object) -> str:
    """JSON text, in a GBNF string, whose escapes are JSON's own."""
    return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)
