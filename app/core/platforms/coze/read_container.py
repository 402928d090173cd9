"""Coze's loops and batches. Most are an iteration; one that keeps state becomes a loop."""

from dataclasses import dataclass, field

from ...flow import nodes
from ...flow.model import Edge
from ...flow.parts import Assignment, Case, Condition, Variable
from ...flow.values import Ref, item_of
from .read_node import data_type
from .reading import Reading
from .values import Data, Link, named, value_of

_MOST_ROUNDS = 100  # Dify's editor allows no more.


@dataclass
class Frame:
    """A container, and the steps that stand around Coze's own body."""

    container: nodes.Container
    steps: list[nodes.Node]
    entry: tuple[str, str]
    """The node and port that lead into the body."""
    exit: str = ""
    """The node that the body's ends lead to, if any."""
    edges: list[Edge] = field(default_factory=list)


def read_container(record: Data, reading: Reading) -> Frame:
    key, given = str(record["id"]), record.get("parameters") or {}
    over_lists = record["type"] == "batch" or given.get("loopType", "array") == "array"
    lists = named(given.get("node_inputs")) if over_lists else {}
    state = named(given.get("variableParameters"))
    outputs = {name: slot["value"] for name, slot in (given.get("node_outputs") or {}).items()}
    jumps = any(node["type"] in ("break", "continue") for node in record.get("nodes") or ())
    if len(lists) == len(outputs) == 1 and not (state or jumps):
        [(item, items)], [(output, collected)] = lists.items(), outputs.items()
        reading.alias(key, item, "item")
        reading.alias(key, output, "output")
        marker = nodes.IterationStart(id=reading.new_id(key, "start"))
        iteration = nodes.Iteration(
            id=key,
            items=reading.ref(key, item, items),
            collect=reading.ref(key, output, collected),
            parallel=record["type"] == "batch",
        )
        return Frame(iteration, [marker], (marker.id, nodes.MAIN_PORT))

    variables = {name: _variable(key, name, slot, reading) for name, slot in state.items()}
    appends = []
    for name, slot in outputs.items():
        link = value_of(slot)
        if isinstance(link, Link) and link.node == key and link.path in state:
            reading.alias(key, name, link.path)
        else:
            variables[name] = Variable(type=data_type(reading.type_of(slot)), value=[])
            source = reading.ref(key, name, slot)
            appends.append(Assignment(target=Ref(key, (name,)), operation="append", source=source))
    rounds = value_of(given["loopCount"]) if given.get("loopType") == "count" else None
    if not isinstance(rounds, int):
        reading.approximate(key, f"it stops after {_MOST_ROUNDS} rounds at the latest")
    start = nodes.LoopStart(id=reading.new_id(key, "start"))
    count = rounds if isinstance(rounds, int) else _MOST_ROUNDS
    frame = Frame(
        nodes.Loop(id=key, count=count, variables=variables), [start], (start.id, nodes.MAIN_PORT)
    )
    if lists or isinstance(rounds, Link):
        _add_counter(frame, lists, given.get("loopCount", {}), reading)
    if appends:
        frame.exit = reading.new_id(key, "gather")
        frame.steps.append(
            nodes.Assigner(id=frame.exit, title="Gather", assignments=tuple(appends))
        )
    return frame


def _variable(key: str, name: str, slot: Data, reading: Reading) -> Variable:
    kind, value = data_type(reading.type_of(slot)), value_of(slot)
    if isinstance(value, str | int | float | list | dict):
        return Variable(type=kind, value=value)
    return Variable(type=kind, source=reading.ref(key, name, slot))


def _add_counter(frame: Frame, lists: dict[str, Data], count: Data, reading: Reading) -> None:
    """Steps that take the round's items, and leave the loop when there are none."""
    key = frame.container.id
    step, test, stop = (reading.new_id(key, purpose) for purpose in ("next", "test", "stop"))
    given = {f"list{place}": slot for place, slot in enumerate(lists.values(), 1)}
    rounds = f"min(map(len, [{', '.join(given)}]))" if lists else "count"
    items = "".join(f", '{name}': None if done else {name}[index]" for name in given)
    variables = {"index": Ref(key, ("index",)), **reading.refs(key, given or {"count": count})}
    code = f"def main({', '.join(variables)}):\n    done = index >= {rounds}\n"
    kinds = {name: data_type(item_of(reading.type_of(slot))) for name, slot in given.items()}
    for theirs, ours in zip(lists, given, strict=True):
        reading.alias(key, theirs, ours, owner=step)
    done = Condition(variable=Ref(step, ("done",)), operator="is", value=True)
    frame.steps += [
        nodes.Code(
            id=step,
            title="Next item",
            variables=variables,
            code=f"{code}    return {{'done': done{items}}}\n",
            outputs={"done": "boolean", **kinds},
        ),
        nodes.IfElse(id=test, title="Finished?", cases=(Case(port="true", conditions=(done,)),)),
        nodes.LoopEnd(id=stop),
    ]
    frame.edges += [
        Edge(source=frame.entry[0], target=step),
        Edge(source=step, target=test),
        Edge(source=test, port="true", target=stop),
    ]
    frame.entry = (test, nodes.ELSE_PORT)
