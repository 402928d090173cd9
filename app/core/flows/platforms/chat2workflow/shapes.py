"""How Chat2Workflow spells each type's settings, and the ways in which models misspell them."""

import re
from collections.abc import Callable, Collection
from typing import Any

from ...model.changes import FormatFault
from ...model.values import PLACEHOLDER, Ref

_QUOTED_ID = re.compile(r"""\{\{#\\?(['"])([\w-]+)\\?\1\.""")
_MEMBERSHIP = {"is": "in", "is not": "not in"}
_LIST_OPERATIONS = ("extract_by", "limit", "order_by", "filter_by")

# For each type, its parameters: our setting, and the method of `Shapes` that reads it.
PARAMETERS: dict[str, dict[str, tuple[str, str]]] = {
    "start": {"variables": ("inputs", "declarations")},
    "end": {"outputs": ("outputs", "bindings")},
    "llm": {"system": ("system", "text"), "user": ("user", "text")},
    "question-classifier": {
        "query_variable_selector": ("query", "ref"),
        "classes": ("classes", "classes"),
    },
    "code": {
        "variables": ("variables", "bindings"),
        "outputs": ("outputs", "declarations"),
        "code": ("code", "source"),
    },
    "document-extractor": {"variable_selector": ("file", "ref")},
    "http-request": {"url": ("url", "address")},
    "if-else": {"cases": ("cases", "cases")},
    "list-operator": {"variable": ("items", "ref"), "operator": ("operation", "operation")},
    "parameter-extractor": {
        "query": ("query", "ref"),
        "parameters": ("parameters", "parameters"),
        "instruction": ("instruction", "text"),
    },
    "template-transform": {
        "variables": ("variables", "bindings"),
        "template": ("template", "text"),
    },
    "variable-aggregator": {"variables": ("variables", "refs")},
    "iteration": {"iterator_selector": ("items", "ref"), "output_selector": ("collect", "ref")},
    "iteration-start": {},
    "tts": {"text": ("text", "text")},
    "text2image": {"prompt": ("prompt", "text")},
    "mermaid-converter": {"mermaid_code": ("diagram", "text")},
    "markdown-exporter": {"target_type": ("format", "text"), "md_text": ("markdown", "text")},
    "google-search": {"query": ("query", "text")},
    "echarts": {
        "chart_type": ("chart", "text"),
        "chart_title": ("heading", "text"),
        "data": ("data", "text"),
        "x_axisORcategories": ("labels", "text"),
    },
}


class Unreadable(ValueError):
    """No reading of a parameter is likely enough. The message is the shape that it should have."""


def _is_atom(value: Any) -> bool:
    return type(value) in (str, int)


def _unwrapped(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def case_port(index: int) -> str:
    return f"case_{index + 1}" if index else "true"


class Shapes:
    """Reads one parameter of one node, noting where it departs from the format."""

    def __init__(
        self, node: str, name: str, ids: Collection[str], format_faults: list[FormatFault]
    ) -> None:
        self.node, self.name, self.ids, self.format_faults = node, name, ids, format_faults

    def format_fault(self, problem: str, remedy: str, guess: bool = False) -> None:
        format_fault = FormatFault(
            "parameter-shape", self.node, f"{self.name} {problem}", remedy, guess
        )
        if format_fault not in self.format_faults[-4:]:
            self.format_faults.append(format_fault)

    def as_ref(self, value: Any) -> Ref | None:
        """The reference that a value spells in any way, or None."""
        value = _unwrapped(value)
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, str):
            text = _QUOTED_ID.sub(r"{{#\2.", value.strip())
            ref = Ref.of(text)
            return (
                ref if ref.path and (ref.node in self.ids or PLACEHOLDER.fullmatch(text)) else None
            )
        if not isinstance(value, list) or len(value) < 2:
            return None
        if len(value) == 2 and isinstance(value[1], list) and _is_atom(value[0]):
            return self.as_ref(value[1])
        if not all(map(_is_atom, value)):
            return None
        if "{{#" in str(value[0]) and (inner := self.as_ref(value[0])):
            return inner
        parts = [str(part).strip("'\"") for part in value]
        if parts[0] in self.ids and parts[-1] not in self.ids:
            parts = [*parts[1:], parts[0]]
        # Of [name, variable, node], the name is only a label.
        return Ref(parts[-1], tuple(parts[-2].split(".")))

    def ref(self, value: Any) -> Ref:
        if value in (None, "", []):
            return Ref()
        ref = self.as_ref(value)
        if ref is None and isinstance(name := _unwrapped(value), str) and name.isidentifier():
            return Ref("", (name,))  # No node is named. The checks say so, and a repair looks.
        if ref is None:
            raise Unreadable("[variable, node]")
        proper = [".".join(ref.path), ref.node]
        if ref.path[1:] and self.name not in ("cases", "url"):
            # Only in those two does the benchmark's converter split a name at its dots.
            self.format_fault(f"names the field {ref}", "take it out in a code node")
        if value != proper:
            self.format_fault(f"has {value!r:.60} for a reference", f"write {proper}")
        return ref

    def text(self, value: Any) -> str:
        if isinstance(value, str):
            return _QUOTED_ID.sub(r"{{#\2.", value)
        if value is None or type(value) in (int, float):
            return "" if value is None else str(value)
        ref = self.as_ref(value)
        if ref and ref.node in self.ids:
            self.format_fault("is a reference, where text is needed", f"write {ref.placeholder}")
            return ref.placeholder
        if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
            self.format_fault("is a list, where text is needed", "join its items", guess=True)
            joint = ";" if self.name in ("data", "x_axisORcategories") else "\n"
            return joint.join(map(self.text, value))
        raise Unreadable("text")

    def source(self, value: Any) -> str:
        return value if isinstance(value, str) else self.text(value)

    def address(self, value: Any) -> str:
        if not isinstance(value, str):
            ref = self.ref(value)
            return ref.placeholder if ref else ""
        return self.text(value)

    def rows(self, value: Any, shape: str, is_row: Callable[[Any], bool]) -> list[list[Any]]:
        """A list of lists, from a mapping, from records, or with a level too few or too many."""
        if isinstance(value, list) and all(map(is_row, value)):
            return value
        if value is None:
            return []
        if isinstance(value, dict):
            value = [[key, member] for key, member in value.items()]
        elif is_row(value):
            value = [value]
        if not isinstance(value, list):
            raise Unreadable(f"a list of {shape}")
        rows = []
        for row in map(_unwrapped, value):
            row = list(row.values()) if isinstance(row, dict) else row
            if is_row(row):
                rows.append(row)
            elif isinstance(row, list) and all(map(is_row, row)):
                rows.extend(row)
            else:
                raise Unreadable(f"a list of {shape}")
        self.format_fault("is not nested as it should be", f"write a list of {shape}")
        return rows

    def named(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found and found[name] != value:
                problem = f"{self.name} has {name!r} twice"
                self.format_faults.append(
                    FormatFault(
                        "parameter-shape", self.node, problem, "keep the last", True, "warning"
                    )
                )
            found[name] = value
        return found

    def declarations(self, value: Any) -> dict[str, str]:
        def is_row(row: Any) -> bool:
            return isinstance(row, list) and len(row) >= 2 and all(map(_is_atom, row[:2]))

        rows = self.rows(value, "[name, type]", is_row)
        if any(len(row) > 2 for row in rows):
            self.format_fault("has more than a name and a type", "leave the rest out", guess=True)
        return self.named([(str(row[0]), str(row[1])) for row in rows])

    def bindings(self, value: Any) -> dict[str, Ref]:
        def is_row(row: Any) -> bool:
            return isinstance(row, list) and len(row) in (2, 3) and isinstance(row[0], str)

        pairs = []
        for name, *rest in self.rows(value, "[name, [variable, node]]", is_row):
            if len(rest) == 1 and _is_atom(rest[0]) and str(rest[0]) in self.ids:
                self.format_fault(f"has no name for {name!r}", "name it after the variable")
                pairs.append((name, Ref(str(rest[0]), (name,))))
            elif len(rest) == 1:
                pairs.append((name, self.ref(rest[0])))
            else:
                nested = [part for part in rest if isinstance(part, list)]
                self.format_fault(f"has three parts for {name!r}", "write [name, [variable, node]]")
                pairs.append((name, self.ref(nested[0] if len(nested) == 1 else rest)))
        return self.named(pairs)

    def refs(self, value: Any) -> list[Ref]:
        def is_row(row: Any) -> bool:
            flat = isinstance(row, list) and len(row) > 0 and _is_atom(row[0])
            return (flat or isinstance(row, str)) and self.as_ref(row) is not None

        return [self.ref(row) for row in self.rows(value, "[variable, node]", is_row)]

    def classes(self, value: Any) -> dict[str, str]:
        if not isinstance(value, list):
            raise Unreadable("a list of names")
        names = [one.get("name", one) if isinstance(one, dict) else one for one in value]
        if names != value:
            self.format_fault("holds records", "write their names alone")
        return {str(index + 1): self.text(name) for index, name in enumerate(names)}

    def parameters(self, value: Any) -> dict[str, Any]:
        def is_row(row: Any) -> bool:
            return isinstance(row, list) and len(row) in (2, 3) and all(map(_is_atom, row))

        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            self.format_fault("holds records", "write a list of [description, name, type]")
            value = [[one.get(k, "") for k in ("description", "name", "type")] for one in value]
        pairs = []
        for row in self.rows(value, "[description, name, type]", is_row):
            if len(row) == 2:
                self.format_fault(f"has no description of {row[0]!r}", "leave it empty")
            about, name, kind = map(str, ["", *row][-3:])
            if " " in name and about.isidentifier():
                self.format_fault(f"has {about!r} before its description", "swap them", guess=True)
                about, name = name, about
            pairs.append((name, {"type": kind, "description": about}))
        return self.named(pairs)

    def cases(self, value: Any) -> list[dict[str, Any]]:
        if not isinstance(value, list):
            raise Unreadable("a list of [join, conditions]")
        if value and value[0] in (None, "and", "or"):
            self.format_fault("is one case", "put it in a list")
            value = [value]
        cases = []
        for index, case in enumerate(value):
            case = list(case.values()) if isinstance(case, dict) else case or []
            if not isinstance(case, list):
                raise Unreadable("a list of [join, conditions]")
            conditions = self.conditions([part for part in case if isinstance(part, list)])
            if conditions or index < len(value) - 1:
                join = "or" if case and str(case[0]).lower() == "or" else "and"
                cases.append({"port": case_port(index), "join": join, "conditions": conditions})
            else:
                problem = "the else branch is written as a case"
                self.format_faults.append(
                    FormatFault(
                        "parameter-shape", self.node, problem, "leave it out", severity="warning"
                    )
                )
        return cases

    def conditions(self, value: list[Any], depth: int = 0) -> list[dict[str, Any]]:
        if value and _is_atom(value[0]):
            self.format_fault(
                "has a condition with no reference", "write [[variable, node], operator, ...]"
            )
            if ref := self.as_ref(value[0]):
                value = [ref.parts[::-1], *value[1:]]
            elif len(value) > 2 and str(value[1]) in self.ids:
                value = [value[:2], *value[2:]]
        if len(value) >= 2 and isinstance(value[1], str) and value[1] not in ("and", "or"):
            if depth != 2:
                self.format_fault(
                    "is not nested as it should be", "write a list of [join, conditions]"
                )
            expected = value[2] if len(value) > 2 else None
            ref = self.as_ref(expected) if isinstance(expected, list) else None
            if isinstance(expected, str) or (ref and ref.node in self.ids):
                expected = self.text(expected)
            variable, operator = self.ref(value[0]), value[1]
            if variable.path[1:] and operator in _MEMBERSHIP:
                # The benchmark's converter always compares a field with a list.
                problem = (
                    f"tests the field {variable} by {operator!r}, where only a list is compared"
                )
                self.format_fault(problem, f"use {_MEMBERSHIP[operator]!r}")
                operator = _MEMBERSHIP[operator]
            return [{"variable": variable, "operator": operator, "value": expected}]
        loose = next((i for i, part in enumerate(value) if not isinstance(part, list)), 0)
        if loose > 1:
            self.format_fault("has a condition with no brackets", "put it in a list of its own")
            value = [*value[: loose - 1], value[loose - 1 :]]
        if not all(isinstance(part, list) for part in value):
            raise Unreadable("conditions of the form [[variable, node], operator, value]")
        return [one for part in value for one in self.conditions(part, depth + 1)]

    def operation(self, value: Any) -> dict[str, Any]:
        def is_row(row: Any) -> bool:
            return isinstance(row, list) and len(row) > 1 and row[0] in _LIST_OPERATIONS

        settings: dict[str, Any] = {}
        shape = f"[{' or '.join(_LIST_OPERATIONS)}, value, ...]"
        if not is_row(value) and value:
            self.format_fault("is not one operation", f"write {shape}")
        for name, first, *rest in [value] if is_row(value) else self.rows(value, shape, is_row):
            if name == "filter_by":
                key = str(first) if len(rest) > 1 else ""
                operator, *expected = rest if key else [first, *rest]
                wanted = expected[0] if expected else None
                wanted = self.text(wanted) if isinstance(wanted, str) else wanted
                test = {"key": key, "operator": str(operator), "value": wanted}
                settings["filters"] = [*settings.get("filters", []), test]
            elif name == "limit":
                if not str(first).isdecimal():
                    raise Unreadable("[limit, a whole number]")
                settings["limit"] = int(first)
            else:
                settings["pick" if name == "extract_by" else "order"] = self.text(first)
        return settings
