"""Coze's ZIP: a manifest, and a document or a canvas for each workflow. It is read in memory,
and never unpacked."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from ....common.documents import parse_json, parse_yaml
from ....common.errors import InputError
from ....common.files import MIB, decode
from ...model.flow import Flow
from ..form import dump_yaml
from .canvas import graph_of, is_canvas
from .read import SCHEMA_VERSION, is_document, read_canvas, read_document
from .values import CHATFLOW, KEY, Data, all_records
from .write import write_document

_MANIFEST = "MANIFEST.yml"
_LARGEST = 16 * MIB
_MOST_MEMBERS = 1000
_PARSERS = {".yml": parse_yaml, ".yaml": parse_yaml, ".json": parse_json}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_UNCONFIRMED = ("set_variable", "continue")

# The cloud's export is a ZIP whose one member, named .zip, is mostly not a ZIP but a tree. Each
# entry is a header (kind, length of name, size, children), a name, then its data or its children.
_HEADER = struct.Struct("<BHIH")
_FOLDER, _FILE = 1, 2
_NAMELESS_ROOT = bytes([_FOLDER, 0, 0])


def is_archive(content: bytes) -> bool:
    return content.startswith((b"PK", _NAMELESS_ROOT))


def read_zip(content: bytes, source: str) -> Flow:
    """The manifest's main workflow. The sub-workflows beside it are carried along."""
    members = dict(_Unpacker(source).documents(content))
    manifest = members.pop(_MANIFEST, None)
    flows = {name: data for name, data in members.items() if is_document(data) or is_canvas(data)}
    if not isinstance(manifest, dict) or not flows:
        raise InputError(f"{source}: a Coze ZIP holds {_MANIFEST} and workflow/NAME-draft.yaml")
    main = manifest["main"] if isinstance(manifest.get("main"), dict) else {}
    heads = {name: data if is_document(data) else _head(name) for name, data in flows.items()}
    chosen = list(flows)
    for key in ("id", "name"):
        chosen = [n for n in chosen if heads[n].get(key, "") == main.get(key)] or chosen
    if len(chosen) > 1:
        raise InputError(f"{source}: {_MANIFEST} does not say which workflow is the main one")
    data, place = flows.pop(chosen[0]), f"{source}: {chosen[0]}"
    if is_document(data):
        flow = read_document(data, place)
    else:
        stated = {"description": main.get("desc")} | {
            k: main.get(k) for k in ("id", "name", "icon")
        }
        stated["mode"] = "chatflow" if main.get("flowMode") == CHATFLOW else None
        flow = read_canvas(data, place, heads[chosen[0]] | {k: v for k, v in stated.items() if v})
    if not flows:
        return flow
    others = {
        f"{PurePosixPath(name).stem}.yaml": data
        if is_document(data)
        else heads[name] | graph_of(data, f"{source}: {name}")
        for name, data in flows.items()
    }
    return flow.but(carried={KEY: flow.carried[KEY] | {"manifest": manifest, "others": others}})


def _head(file: str) -> Data:
    """A canvas is named only by its file, as NAME-draft.json."""
    stem = PurePosixPath(file).stem
    return {"schema_version": SCHEMA_VERSION, "name": stem.rpartition("-")[0] or stem}


class _Unpacker:
    """Holds the limits, which count the archives inside an archive too."""

    def __init__(self, source: str) -> None:
        self.source, self.room, self.places = source, _LARGEST, _MOST_MEMBERS

    def documents(self, content: bytes, depth: int = 0) -> Iterator[tuple[str, Any]]:
        """Each YAML or JSON file's name and data."""
        unpack = self._tree if content.startswith(_NAMELESS_ROOT) else self._zip
        for path, data in unpack(content):
            place = f"{self.source}: {path.name}"
            if path.suffix in _PARSERS:
                yield path.name, _PARSERS[path.suffix](decode(data, place), place)
            elif path.name.endswith(".zip") and depth < 2:
                yield from self.documents(data, depth + 1)

    def _count(self, members: int) -> None:
        self.places -= members
        if self.places < 0:
            raise InputError(f"{self.source}: the ZIP has more than {_MOST_MEMBERS:,} files")

    def _tree(self, content: bytes) -> Iterator[tuple[PurePosixPath, bytes]]:
        stream, waiting = io.BytesIO(content), 1

        def take(size: int) -> bytes:
            if len(data := stream.read(size)) < size:
                raise InputError(f"{self.source}: the ZIP is damaged (Coze's package is cut short)")
            return data

        while waiting:
            kind, length, size, children = _HEADER.unpack(take(_HEADER.size))
            if kind not in (_FOLDER, _FILE):
                raise InputError(f"{self.source}: the ZIP is damaged (an entry is of no kind)")
            self._count(1)
            name = take(length).decode(errors="replace")
            waiting += children - 1 if kind == _FOLDER else -1
            if kind == _FILE:
                yield PurePosixPath(name), take(size)

    def _zip(self, content: bytes) -> Iterator[tuple[PurePosixPath, bytes]]:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                self._count(len(archive.infolist()))
                for member in archive.infolist():
                    path = PurePosixPath(member.filename.replace("\\", "/"))
                    wanted = path.name.endswith((*_PARSERS, ".zip")) and not member.is_dir()
                    if wanted and not path.name.startswith("._"):
                        yield path, self._member(archive, member)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{self.source}: the ZIP is damaged ({error})") from error

    def _member(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
        if member.flag_bits & 1:
            raise InputError(f"{self.source}: the ZIP is encrypted")
        # Only these two are unpacked a bounded piece at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                f"{self.source}: {member.filename} is compressed in a way that Coze's are not"
            )
        with archive.open(member) as stream:
            data = stream.read(self.room + 1)  # The size that the ZIP states may be a lie.
        self.room -= len(data)
        if self.room < 0:
            raise InputError(
                f"{self.source}: it unpacks to over the limit of {_LARGEST // MIB} MiB"
            )
        return data


def write_zip(flow: Flow) -> tuple[bytes, list[str]]:
    """The ZIP, and what it cannot say."""
    graph, losses = write_document(flow)
    for kind in dict.fromkeys(str(record["type"]) for record in all_records(graph["nodes"])):
        if kind in _UNCONFIRMED or kind.isdigit():
            losses.append(f"Coze's ZIP may have another name for the node type {kind}")
    name = re.sub(r"\W+", "_", flow.name, flags=re.A).strip("_")[:50]
    name = name if name[:1].isalpha() else f"flow_{name}".rstrip("_")
    if flow.name not in ("", name):
        losses.append(f"Coze's names are letters, digits and _, so this flow is called {name}")
    document: Data = {
        "schema_version": SCHEMA_VERSION,
        "name": name,
        "id": 1,
        "description": "",
        "mode": "workflow",
        "icon": "plugin_icon/workflow.png",
    }
    document |= graph | {"name": name, "description": flow.description}
    chat = document["mode"] == "chatflow"
    kind, kept = "Chatflow" if chat else "Workflow", flow.carried.get(KEY, {})
    main = {
        "id": document["id"],
        "name": name,
        "desc": flow.description or name,
        "icon": document["icon"],
        "version": "",
        "flowMode": CHATFLOW if chat else 0,
        "commitId": "",
    }
    manifest = {"type": "Workflow", "version": SCHEMA_VERSION, "main": main, "sub": []}
    files = {
        _MANIFEST: manifest | kept.get("manifest", {}) | {"main": main},
        f"workflow/{name}-draft.yaml": document,
        **{f"workflow/{PurePosixPath(k).name}": v for k, v in kept.get("others", {}).items()},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in files.items():
            member = zipfile.ZipInfo(f"{kind}-{name}-draft-1/{path}")  # Undated, so repeatable.
            archive.writestr(member, dump_yaml(data), zipfile.ZIP_DEFLATED)
    return packed.getvalue(), losses
