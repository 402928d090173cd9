"""GraphML, as Neo4j's APOC, TinkerPop, networkx, Gephi and yEd write it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

from ...common.errors import InputError
from ...common.files import decode, read_bytes
from .builder import Builder, Loaded
from .limits import MAX_NESTING
from .values import BadValue, declared

UNTYPED = "RELATED_TO"
_MOST_CLASSES = 50


@dataclass
class _Element:
    """A key, a node or an edge."""

    line: int
    attributes: dict[str, str]
    data: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By key: a value's line and text."""


class _Document:
    """Parsed with expat itself, which gives line numbers and fetches nothing unless told how."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.elements: dict[str, list[_Element]] = {"key": [], "node": [], "edge": []}
        self._open: list[tuple[str, _Element]] = []
        self._text: list[str] | None = None
        self._value_depth = 0
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity
        try:
            parser.Parse(_text_of(path), True)
        except expat.ExpatError as error:
            self.fail(error.lineno, f"broken XML: {expat.ErrorString(error.code)}")

    def fail(self, line: int, problem: str) -> NoReturn:
        raise InputError(f"{self.path}, line {line}: {problem}") from None

    def _entity(self, *_: object) -> None:
        self.fail(self._parser.CurrentLineNumber, "XML entities are refused; write their text out")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, line = name.rpartition(":")[2], self._parser.CurrentLineNumber
        if not self._open and tag != "graphml":
            self.fail(line, f"not GraphML: the outermost element is <{name}>")
        if len(self._open) >= MAX_NESTING:
            self.fail(line, f"nesting is deeper than the limit of {MAX_NESTING} levels")
        element = _Element(line, attributes)
        self._open.append((tag, element))
        if self._text is not None:
            return
        if tag == "hyperedge":
            self.fail(line, "a hyperedge has no equivalent in a property graph")
        if tag in self.elements:
            self.elements[tag].append(element)
        elif tag in ("data", "default"):
            self._text, self._value_depth = [], len(self._open)

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def _end(self, name: str) -> None:
        _, element = self._open.pop()
        if self._text is not None and len(self._open) < self._value_depth:
            value = element.line, "".join(self._text).strip()
            self._open[-1][1].data[element.attributes.get("key", "")] = value
            self._text = None


def _text_of(path: Path) -> str:
    """An editor may save in UTF-8 and leave another encoding declared, so that comes second."""
    content = read_bytes(path)
    stated = re.match(rb"\s*<\?xml[^>]*encoding=['\"]([\w-]+)", content)
    for encoding in ("utf-8", stated[1].decode()) if stated else ():
        with suppress(UnicodeError, LookupError):
            content = content.decode(encoding).encode()
            break
    # Blank lines before the declaration are an error in XML. Without it they are not.
    return re.sub(r"\A(\s*)<\?xml[^>]*\?>", r"\1", decode(content, str(path)))


def read_graphml(path: Path) -> Loaded:
    document, builder = _Document(path), Builder()
    nodes, edges = _properties(document, "node"), _properties(document, "edge")
    sources = ["labels", "labelV", *(["label"] if _label_is_a_class(nodes) else [])]
    numbered = all(re.fullmatch(r"n\d+", node.attributes.get("id", "")) for node, _ in nodes)
    try:
        for element, properties in nodes:
            key = element.attributes.get("id", "")
            labels = _take(element, properties, sources).split(":")
            own = properties if numbered else {"id": key} | properties
            builder.add_node("", key, [name.strip() for name in labels if name.strip()], own)
        for element, properties in edges:
            start, end = (("", element.attributes.get(side, "")) for side in ("source", "target"))
            type = _take(element, properties, ["labelE", "label"])
            type = type or _take(element, properties, ["type"]) or UNTYPED
            builder.add_relationship(type, start, end, properties)
    except BadValue as error:
        document.fail(element.line, str(error))
    return builder.finish()


def _properties(document: _Document, tag: str) -> list[tuple[_Element, dict[str, Any]]]:
    keys = {
        key.attributes.get("id", ""): key
        for key in document.elements["key"]
        if key.attributes.get("for", "all") in (tag, "all")
    }
    defaults = {name: key.data[""] for name, key in keys.items() if "" in key.data}
    found = []
    for element in document.elements[tag]:
        properties = {}
        for name, (line, text) in (defaults | element.data).items():
            about = keys[name].attributes if name in keys else {}
            # All the text in one of yEd's drawings is its caption.
            name = about.get("attr.name") or ("label" if "yfiles.type" in about else name)
            try:
                if (value := _value(text, about)) is not None:
                    properties[name] = value
            except BadValue as error:
                document.fail(line, f"{name}: {error}")
        found.append((element, properties))
    return found


def _value(text: str, about: dict[str, str]) -> Any:
    if "attr.list" not in about or not text:
        return declared(about.get("attr.type", "string"))(text)
    parse = declared(about["attr.list"])
    with suppress(json.JSONDecodeError, RecursionError):
        if isinstance(items := json.loads(text, parse_int=str, parse_float=str), list):
            return [parse(str(item)) for item in items]
    raise BadValue(f"{text[:60]!r} is not a JSON list")


def _label_is_a_class(nodes: list[tuple[_Element, dict[str, Any]]]) -> bool:
    """`label` is a class such as Person in some files, and each node's caption in others."""
    labels = [str(properties["label"]) for _, properties in nodes if "label" in properties]
    named = any(properties.keys() & {"name", "title"} for _, properties in nodes)
    return len(set(labels)) <= _MOST_CLASSES and (named or len(set(labels)) < len(labels))


def _take(element: _Element, properties: dict[str, Any], names: list[str]) -> str:
    """The first of these that an element has, as an attribute or as data, which it then loses."""
    for name in names:
        value = properties.pop(name, None)
        if value := element.attributes.get(name) or value:
            return ":".join(map(str, value)) if isinstance(value, list) else str(value)
    return ""
