"""A whole Dify file. What is read can be written back as the same data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from ....common.errors import InputError
from ...model import nodes
from ...model.flow import Edge, Flow
from ...model.layout import Rect, layout
from ...model.parts import Part, Variable
from ...model.references import map_refs, rename, safe_ids
from ...model.scope import Scope
from ...model.values import Ref, empty_value, is_array
from .carry import Default, carry, restore
from .plugins import DEFAULT_MODEL, RELEASES, binding_of, plugin_of
from .read_node import Data, read_node, read_variables
from .versions import DSL_VERSION, too_new
from .write_node import stable_id, write_node

KEY = "dify"
_MODES = {"workflow": "workflow", "chat": "advanced-chat"}
_FIRST_VERSION = "0.4.0"
_OFF = {"enabled": False}
_FEATURES = {
    "file_upload": {
        **_OFF,
        "image": {**_OFF, "number_limits": 3, "transfer_methods": ["local_file", "remote_url"]},
    },
    "opening_statement": "",
    "retriever_resource": _OFF,
    "sensitive_word_avoidance": _OFF,
    "speech_to_text": _OFF,
    "suggested_questions": [],
    "suggested_questions_after_answer": _OFF,
    "text_to_speech": {**_OFF, "language": "", "voice": ""},
}


class NotAFlow(InputError):
    """A sound Dify app that is one prompt and its settings, with no workflow."""


def is_dify(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    app, workflow = data.get("app"), data.get("workflow")
    return (
        data.get("kind") == "app"
        or (isinstance(workflow, dict) and "graph" in workflow)
        or (isinstance(app, dict) and "mode" in app and "experts" not in data)
    )


def read_dify(data: Data, source: str) -> Flow:
    app = data["app"] if isinstance(data.get("app"), dict) else {}
    workflow = data.get("workflow")
    if not workflow and app.get("mode") not in (None, *_MODES.values()):
        raise NotAFlow(
            f"{source}: this is a Dify app of mode {app['mode']!r:.40}, which has no workflow and "
            "so is not a flow; give a workflow or a chatflow"
        )
    graph = workflow.get("graph") if isinstance(workflow, dict) else None
    if not isinstance(workflow, dict) or not isinstance(graph, dict):
        raise InputError(f"{source}: this Dify file has no workflow.graph, and may be cut short")
    if app.get("mode") not in (None, *_MODES.values()):
        raise InputError(
            f"{source}: app.mode is {app['mode']!r:.40}; use {' or '.join(_MODES.values())}"
        )
    records = _records(graph.get("nodes"), "nodes", ("id", "data"), source)
    links = _records(graph.get("edges") or [], "edges", ("source", "target"), source)
    notes = [[i, one] for i, one in enumerate(records) if one.get("type") == "custom-note"]
    records = [one for one in records if one.get("type") != "custom-note"]
    try:
        flow = Flow(
            name=str(app.get("name") or ""),
            description=str(app.get("description") or ""),
            mode="chat" if app.get("mode") == _MODES["chat"] else "workflow",
            environment=read_variables(workflow.get("environment_variables")),
            conversation=read_variables(workflow.get("conversation_variables")),
        )
    except (ValidationError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{source}: each environment and conversation variable needs a name and a value_type"
        ) from error
    edges = (
        Edge(
            source=str(one["source"]),
            target=str(one["target"]),
            port=_port(one.get("sourceHandle")),
        )
        for one in links
    )
    flow = flow.but(nodes=_read_nodes(records), edges=tuple(edges))

    draft = _Draft(flow)
    shell = {**data, "workflow": {**workflow, "graph": {**graph, "nodes": [], "edges": []}}}
    # Its version is kept even if it is the current one, which a later release will raise.
    file = carry(draft.shell(), shell) | {key: data[key] for key in ("version",) if key in data}
    kept = {"file": file, "notes": notes, "plugins": _plugins(flow)}
    return flow.but(
        nodes=tuple(
            _carrying(node, carry(draft.node(node), record))
            for node, record in zip(flow.nodes, records, strict=True)
        ),
        edges=tuple(
            _carrying(edge, carry(draft.edge(edge), link))
            for edge, link in zip(flow.edges, links, strict=True)
        ),
        carried={KEY: {name: value for name, value in kept.items() if value}},
    )


def _records(value: Any, name: str, needs: tuple[str, ...], source: str) -> list[Data]:
    if not isinstance(value, list):
        raise InputError(f"{source}: workflow.graph.{name} is not a list, and may be cut off")
    for index, one in enumerate(value):
        for key in needs:
            if not isinstance(one, dict) or not isinstance(
                one.get(key), dict if key == "data" else str | int
            ):
                raise InputError(f"{source}: workflow.graph.{name}[{index}] has no usable {key!r}")
    return value


def _port(handle: Any) -> str:
    return str(handle).lower() if isinstance(handle, bool) else str(handle or nodes.MAIN_PORT)


def _read_nodes(records: list[Data]) -> tuple[nodes.Node, ...]:
    read = []
    for one in records:
        data = one["data"]
        holders = (one.get("parentId"), *map(data.get, ("container_id", "iteration_id", "loop_id")))
        parent = next(filter(None, holders), "")
        read.append(read_node(str(one["id"]), str(parent), data))
    markers = {node.parent: node.id for node in reversed(read) if isinstance(node, nodes.Marker)}
    starts = {node.id for node in read if isinstance(node, nodes.Start)}

    def direct(ref: Ref) -> Ref:
        """A start node passes on `sys.query` and the like, each under its dotted name."""
        owner, dot, name = ref.variable.partition(".")
        is_passed_on = dot and ref.node in starts and owner in ("sys", "env", "conversation")
        return Ref(owner, (name, *ref.path[1:])) if is_passed_on else ref

    return tuple(
        node.but(start="")
        if isinstance(node, nodes.Container) and markers.get(node.id) == node.start
        else node
        for node in (map_refs(one, direct) for one in read)
    )


def _carrying(part: Any, kept: Data) -> Any:
    return part.model_copy(update={"carried": {KEY: kept}}) if kept else part


class _Kept(Part):
    """What a flow carries of its file: the rest of it, its notes, and the plugins it then used."""

    file: dict[Any, Any] = {}  # noqa: RUF012
    notes: tuple[tuple[int, dict[Any, Any]], ...] = ()
    plugins: tuple[str, ...] = ()


def _kept(flow: Flow) -> _Kept:
    try:
        return _Kept.model_validate(flow.carried.get(KEY, {}))
    except ValidationError as error:
        raise InputError("carried.flow.dify is damaged; remove it, or convert again") from error


def write_dify(flow: Flow, version: str | None = None) -> Data:
    """DSL data, which states `version`, or else the version that the flow came in, or else the
    current one. A flow that did not come from Dify gets ids that are safe in placeholders."""
    if KEY not in flow.carried:
        # An edge that stands twice means no more than once, and the engine refuses its id.
        edges = tuple({edge.key: edge for edge in flow.edges}.values())
        flow = rename(flow.but(edges=edges), safe_ids(flow))
    kept = _kept(flow)
    draft = _Draft(flow)
    draft.make_room()
    data = restore(draft.shell(), kept.file)
    if version:
        data["version"] = version
    graph = data.setdefault("workflow", {}).setdefault("graph", {})
    graph["nodes"] = [restore(draft.node(node), node.carried.get(KEY)) for node in flow.nodes]
    graph["edges"] = [restore(draft.edge(edge), edge.carried.get(KEY)) for edge in flow.edges]
    has_sources = any(isinstance(node, nodes.KnowledgeRetrieval) for node in flow.nodes)
    if KEY not in flow.carried and flow.mode == "chat" and has_sources:
        data["workflow"]["features"]["retriever_resource"] = {"enabled": True}  # Citations.
    for index, note in kept.notes:
        graph["nodes"].insert(index, note)
    listed = data["dependencies"] if isinstance(data.get("dependencies"), list) else []
    new = [name for name in _plugins(flow) if name in RELEASES and name not in kept.plugins]
    if added := [_dependency(name) for name in new if f"{name}:" not in str(listed)]:
        data["dependencies"] = listed + added
    return data


def lifted(flow: Flow) -> Flow:
    """A flow that release 0.1.0 read from Dify, with its retries and top-k as settings, where it
    only carried them, and with the DSL version that it then had no need to carry."""
    file = flow.carried.get(KEY, {}).get("file", {})
    if KEY in flow.carried and isinstance(file, dict):
        assumed = "version" not in file and "version" in restore({"version": Default("")}, file)
        kept = {"file": file | {"version": _FIRST_VERSION}} if assumed else {}
        flow = flow.but(carried=flow.carried | {KEY: flow.carried[KEY] | kept})
    if not any(map(_may_carry_settings, flow.nodes)):
        return flow
    draft = _Draft(flow)

    def lift(node: nodes.Node) -> nodes.Node:
        record = restore(draft.node(node), node.carried[KEY])
        data = record.get("data")
        read = read_node(node.id, node.parent, data) if isinstance(data, dict) else node
        found = {
            name: value
            for name in ("retries", "top_k")
            if (value := getattr(read, name, None)) and not getattr(node, name, True)
        }
        if not found:
            return node
        node = node.but(**found)
        kept = carry(draft.node(node), record)
        others = {name: one for name, one in node.carried.items() if name != KEY}
        return node.but(carried=others | ({KEY: kept} if kept else {}))

    return flow.but(nodes=tuple(lift(n) if _may_carry_settings(n) else n for n in flow.nodes))


def _may_carry_settings(node: nodes.Node) -> bool:
    data = node.carried.get(KEY, {}).get("data/")
    return isinstance(data, dict) and bool({"retry_config", "multiple_retrieval_config"} & {*data})


def losses(flow: Flow, version: str | None = None) -> list[str]:
    """What a Dify file cannot express of this flow, and the defaults that are chosen for it."""
    from_dify = KEY in flow.carried
    found = list(too_new(flow, version or DSL_VERSION))
    for node in flow.nodes:
        if isinstance(node, nodes.Unknown):
            if not from_dify:
                found.append(f"node {node.id}: Dify may not know {node.type!r}; written as it is")
        elif isinstance(node, nodes.Chart | nodes.MarkdownExporter) and not binding_of(node):
            found.append(f"node {node.id}: Dify's plugin has no such format; written as it is")
        elif isinstance(node, nodes.Start):
            found += (
                f"input {name}: Dify's form has no field for {one.type}; it is a JSON field"
                for name, one in node.inputs.items()
                if is_array(one.type) and one.type not in node.choices["inputs"]
            )
    if not from_dify and (names := safe_ids(flow)):
        renamed = ", ".join(f"{old} is {new}" for old, new in names.items())
        found.append(f"ids that would break Dify's placeholders are changed: {renamed}")
    for platform in sorted(set(flow.carried).union(*(n.carried for n in flow.nodes)) - {KEY}):
        found.append(f"settings and positions that only {platform} has are left out")
    if unset := [n.id for n in flow.nodes if isinstance(n, nodes.Prompted) and n.model is None]:
        found.append(f"no model is named for {', '.join(unset)}; {DEFAULT_MODEL.name} is set")
    known = {*RELEASES, *_kept(flow).plugins}
    for name in _plugins(flow):
        if name not in known:
            found.append(f"the plugin {name} is not listed as a dependency; install it in Dify")
    return found


def _plugins(flow: Flow) -> list[str]:
    return sorted({name for node in flow.nodes if (name := plugin_of(node))})


def _dependency(plugin: str) -> Data:
    value = {"marketplace_plugin_unique_identifier": RELEASES[plugin]}
    return {"current_identifier": None, "type": "marketplace", "value": value}


def _variables(variables: Mapping[str, Variable], prefix: str) -> list[Data] | Default:
    written = [
        {
            "id": stable_id(prefix, name),
            "name": name,
            "description": Default(""),
            "selector": Default([prefix, name]),
            # Dify's importer refuses a null.
            "value": Default(empty_value(one.type)) if one.value is None else one.value,
            "value_type": one.type,
        }
        for name, one in variables.items()
    ]
    return written or Default([])


class _Draft:
    """The records that a flow implies, before anything carried is put back."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.scope = Scope(flow)
        self.boxes: dict[str, Rect] = layout(self.scope)

    def make_room(self) -> None:
        """Put new nodes below those that already have a position."""
        top = self.scope.children.get("", [])
        places = (node.carried.get(KEY, {}).get("position") for node in top)
        heights = [
            p["y"] for p in places if isinstance(p, dict) and type(p.get("y")) in (int, float)
        ]
        for node in top if heights else ():
            if not node.carried and not node.title:
                box = self.boxes[node.id]
                self.boxes[node.id] = replace(box, y=box.y + max(heights) + 300)

    def shell(self) -> Data:
        flow = self.flow
        app = {
            "name": flow.name or Default("workflow"),
            "description": flow.description or Default(""),
            "mode": _MODES[flow.mode],
            "icon": Default("🤖"),
            "icon_background": Default("#FFEAD5"),
            "use_icon_as_answer_icon": Default(False),
        }
        return {
            **(flow.model_extra or {}),
            "app": app,
            "dependencies": Default([_dependency(n) for n in _plugins(flow) if n in RELEASES]),
            "kind": Default("app"),
            "version": Default(DSL_VERSION),
            "workflow": {
                "conversation_variables": _variables(flow.conversation, "conversation"),
                "environment_variables": _variables(flow.environment, "env"),
                "features": Default(_FEATURES),
                "graph": {
                    "edges": [],
                    "nodes": [],
                    "viewport": Default({"x": 0, "y": 0, "zoom": 1}),
                },
            },
        }

    def _inside(self, parent: str) -> Data:
        in_loop = isinstance(self.scope.nodes.get(parent), nodes.Loop)
        data = {
            "isInIteration": Default(bool(parent) and not in_loop),
            "isInLoop": Default(in_loop),
        }
        return data | (
            {"loop_id" if in_loop else "iteration_id": Default(parent)} if parent else {}
        )

    def node(self, node: nodes.Node) -> Data:
        box = self.boxes[node.id]
        around = [box, *(self.boxes[name] for name in self.scope.containers(node.id))]
        data = write_node(node, self.scope)
        is_marker = isinstance(node, nodes.Marker)
        shape = node.type if is_marker else "simple" if isinstance(node, nodes.LoopEnd) else ""
        usual: Data = {
            "type": f"custom-{shape}" if shape else "custom",
            "position": {"x": box.x, "y": box.y},
            "positionAbsolute": {"x": sum(b.x for b in around), "y": sum(b.y for b in around)},
            "width": box.width,
            "height": box.height,
            "selected": False,
            "sourcePosition": "right",
            "targetPosition": "left",
        }
        record = {"id": node.id, "data": data}
        if isinstance(node, nodes.Container):
            data |= {"width": Default(box.width), "height": Default(box.height)}
            usual["zIndex"] = 1
        if node.parent:
            record |= {"parentId": node.parent, "data": self._inside(node.parent) | data}
            usual["zIndex"] = 1002
        if is_marker:
            usual |= {"draggable": False, "selectable": False}
        return record | {key: Default(value) for key, value in usual.items()}

    def edge(self, edge: Edge) -> Data:
        source, target = self.scope.nodes.get(edge.source), self.scope.nodes.get(edge.target)
        parent = source.parent if source else ""
        types = {
            key: Default("" if not node else "tool" if binding_of(node) else node.type)
            for key, node in (("sourceType", source), ("targetType", target))
        }
        return {
            "id": Default(f"{edge.source}-{edge.port}-{edge.target}-target"),
            "source": edge.source,
            "sourceHandle": edge.port,
            "target": edge.target,
            "targetHandle": Default("target"),
            "type": Default("custom"),
            "data": self._inside(parent) | types,
            "zIndex": Default(1002 if parent else 0),
        }
