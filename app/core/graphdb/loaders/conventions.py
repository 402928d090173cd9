"""A mapping for plain tables, where the names of files and columns leave only one reading."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import column_key
from .builder import UNLABELLED
from .mapping import NodeTable, RelationshipTable, TableMapping

_DIRECTIONS = (("from", "to"), ("source", "target"), ("src", "dst"), ("start", "end"))
_ID = re.compile(r"(?i:(.*[\s_.-])?id)|.*[a-z\d](Id|ID)|[A-Z]+ID|[a-z]+id")
_ANY_NODES = ("nodes", "vertices")
_ANY_RELATIONSHIPS = ("edges", "relationships", "rels", "links")
_EXAMPLE = (
    "{nodes: [{file: a.csv, label: A, id: key}], relationships: [{file: r.csv, type: R, "
    "from: {label: A, column: x}, to: {label: A, column: y}}]}"
)


def is_plain_header(cells: list[str]) -> bool:
    return bool(_ids(cells) or _directed(cells))


def infer_mapping(folder: Path, headers: Mapping[Path, list[str]]) -> TableMapping:
    """Every table must be understood. One that is not would be a silent gap in the graph."""
    candidates = {
        path: table
        for path, header in headers.items()
        if (table := _node_table(str(path.relative_to(folder)), header))
    }
    nodes = {p: t for p, t in candidates.items() if not _sentences(p.stem, [*candidates.values()])}
    relationships = []
    for path, header in headers.items():
        if path in nodes:
            continue
        joins = _relationship_table(str(path.relative_to(folder)), header, [*nodes.values()])
        if joins is None:
            problem = f"its columns ({', '.join(header[:8])}) do not show what it holds or joins"
            raise _unclear(path, problem, folder)
        relationships.append(joins)
    if len(nodes) > 1 and not relationships:
        raise _unclear(folder, "no table shows how the others are joined", folder)
    return TableMapping(
        folder=str(folder),
        missing_nodes="create",
        nodes=[*nodes.values()],
        relationships=relationships,
    )


def _unclear(place: Path, problem: str, folder: Path) -> InputError:
    return InputError(f"{place}: {problem}; write {folder / 'mapping.yml'}, such as {_EXAMPLE}")


def _ids(header: Sequence[str]) -> list[str]:
    return [name for name in header if _ID.fullmatch(name) and not _is_word(name)]


def _is_word(name: str) -> bool:
    return name.lower().endswith(("paid", "valid", "grid", "liquid", "hybrid", "void"))


def _named(header: Sequence[str], *keys: str) -> str | None:
    return next((name for key in keys for name in header if column_key(name) == key), None)


def _directed(header: Sequence[str]) -> tuple[str, str] | None:
    """Columns such as `fromId` and `toId`. A bare `start` and `end` are more often dates."""
    for words in _DIRECTIONS:
        start, end = (_named(header, f"{w}id", *([] if "end" in words else [w])) for w in words)
        if start and end:
            return start, end
    return None


def _forms(name: str) -> set[str]:
    """A name, and what it could be in the singular."""
    key = column_key(name)
    return {key, key.removesuffix("s"), key.removesuffix("es"), re.sub("ies$", "y", key)} - {""}


def _nouns(table: NodeTable) -> set[str]:
    return (_forms(table.label) | {column_key(table.id).removesuffix("id")}) - {""}


def _node_table(file: str, header: list[str]) -> NodeTable | None:
    stem = Path(file).stem
    key = _named(header, *(f"{form}id" for form in sorted(_forms(stem))), "id")
    key = key or (header[0] if _ids(header) == header[:1] else None)
    if key is None or _directed(header):
        return None
    if stem.lower() in _ANY_NODES:
        # Without a name beside it, `label` is the caption that drawing tools mean by the word.
        labels = _named(header, "labels", *(["label"] if _named(header, "name", "title") else []))
        return NodeTable(file=file, label=UNLABELLED, id=key, label_column=labels)
    return NodeTable(file=file, label=stem, id=key)


def _sentences(stem: str, nodes: Sequence[NodeTable]) -> list[tuple[NodeTable, str, NodeTable]]:
    """Each way to read a name like `PersonOwnAccount` or `person_knows_person`."""
    cuts = [m.start() for m in re.finditer(r"(?<=[a-z\d])[A-Z]|(?<=[\s_-])[^\s_-]", stem)]
    return [
        (start, verb[0].lower() + verb[1:] if verb[1:2].islower() else verb, end)
        for left in cuts
        for right in cuts
        if (verb := stem[left:right].strip(" _-"))
        for start in nodes
        if _forms(stem[:left]) & _nouns(start)
        for end in nodes
        if _forms(stem[right:]) & _nouns(end)
    ]


def _relationship_table(
    file: str, header: list[str], nodes: Sequence[NodeTable]
) -> RelationshipTable | None:
    stem = Path(file).stem
    refers = {
        name: tables[0]
        for name in header
        if len(tables := [t for t in nodes if column_key(name) in {f"{n}id" for n in _nouns(t)}])
        == 1
    }
    columns = _directed(header)
    if len(sentences := _sentences(stem, nodes)) == 1:
        start, type, end = sentences[0]
        columns = columns or _ends(header, refers, start, type, end)
    elif columns and len(nodes) == 1:
        start, type, end = nodes[0], stem, nodes[0]
    elif not columns and len(refers) == 2:
        (first, start), (second, end) = refers.items()
        type, columns = stem, (first, second)
    else:
        return None
    if columns is None:
        return None
    typed = _named(header, "type", "label") if stem.lower() in _ANY_RELATIONSHIPS else None
    return RelationshipTable.model_validate(
        {
            "file": file,
            **({"type_column": typed} if typed else {"type": type}),
            "from": {"label": start.label, "column": columns[0]},
            "to": {"label": end.label, "column": columns[1]},
        }
    )


def _ends(
    header: list[str], refers: Mapping[str, NodeTable], start: NodeTable, verb: str, end: NodeTable
) -> tuple[str, str] | None:
    """A column named for a label is that end, `investorId` starts `invest`, or order decides."""
    ids = [name for name in header if name in refers or name in _ids(header)]
    ids = [name for name in ids if column_key(name) != "id"]
    if len(ids) > 2:
        ids = [name for name in ids if refers.get(name) in (start, end)]
    if len(ids) != 2:
        return None
    first, second = ids
    if start is not end and (first in refers or second in refers):
        swapped = refers.get(first) is end or refers.get(second) is start
    else:
        doer = re.escape(column_key(verb)[:4]) + r"\w*[eo]rid"
        swapped = bool(re.fullmatch(doer, column_key(second)))
    return (second, first) if swapped else (first, second)
