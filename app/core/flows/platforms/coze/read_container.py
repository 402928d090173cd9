"""Coze's loops and batches. Most are an iteration; one that keeps state becomes a loop."""

from dataclasses import dataclass, field
from itertools import pairwise

from ...model import nodes
from ...model.flow import Edge
from ...model.parts import Assignment, Condition, IfCase, Variable
from ...model.references import fresh_name
from ...model.values import Ref, item_of
from .read_state import ReadState
from .values import Data, Link, data_type, named, value_of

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


def read_container(record: Data, reading: ReadState) -> Frame:
    key, given = str(record["id"]), record.get("parameters") or {}
    over_lists = record["type"] == "batch" or given.get("loopType", "array") == "array"
    lists = named(given.get("node_inputs")) if over_lists else {}
    state = named(given.get("variableParameters"))
    declared = given.get("node_outputs") or {}
    outputs = {name: slot["value"] for name, slot in declared.items() if slot.get("value")}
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
        if isinstance(link, Link) and link.node == key and link.path.split(".")[0] in state:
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
    if lists or isinstance(rounds, Link) or (key, "index") in reading.used:
        limit = given["loopCount"] if isinstance(rounds, Link) else {"value": count}
        _add_counter(frame, lists, limit, reading)
    if appends:
        frame.exit = reading.new_id(key, "gather")
        frame.steps.append(
            nodes.Assigner(id=frame.exit, title="Gather", assignments=tuple(appends))
        )
    return frame


def _variable(key: str, name: str, slot: Data, reading: ReadState) -> Variable:
    kind, value = data_type(reading.type_of(slot)), value_of(slot)
    if isinstance(value, str | int | float | list | dict):
        return Variable(type=kind, value=value)
    return Variable(type=kind, source=reading.ref(key, name, slot))


def _add_counter(frame: Frame, lists: dict[str, Data], count: Data, reading: ReadState) -> None:
    """Steps that give the round's index and items, and leave the loop when there are none."""
    loop = frame.container
    assert isinstance(loop, nodes.Loop)
    step, tick, test, stop = (
        reading.new_id(loop.id, to) for to in ("next", "tick", "test", "stop")
    )
    rounds = Ref(loop.id, (fresh_name("rounds", set(loop.variables)),))
    counter = {rounds.variable: Variable(type="number", value=0)}
    frame.container = loop.but(variables=loop.variables | counter)
    given = {f"list{place}": slot for place, slot in enumerate(lists.values(), 1)}
    variables = {"index": rounds, **reading.refs(loop.id, given or {"count": count})}
    limit = f"min(map(len, [{', '.join(given)}]))" if lists else "count"
    items = "".join(f", '{name}': None if done else {name}[index]" for name in given)
    code = (
        f"def main({', '.join(variables)}):\n    done = index >= {limit}\n"
        f"    return {{'done': done, 'index': index, 'next': index + 1{items}}}\n"
    )
    kinds = {name: data_type(item_of(reading.type_of(slot))) for name, slot in given.items()}
    outputs = {"done": "boolean", "index": "number", "next": "number", **kinds}
    for theirs, ours in zip(["index", *lists], ["index", *given], strict=True):
        reading.alias(loop.id, theirs, ours, owner=step)
    done = Condition(variable=Ref(step, ("done",)), operator="is", value=True)
    advance = Assignment(target=rounds, source=Ref(step, ("next",)))
    frame.steps += [
        nodes.Code(id=step, title="Next item", variables=variables, code=code, outputs=outputs),
        nodes.Assigner(id=tick, title="Count the round", assignments=(advance,)),
        nodes.IfElse(id=test, title="Finished?", cases=(IfCase(port="true", conditions=(done,)),)),
        nodes.LoopEnd(id=stop, title="Leave the loop"),
    ]
    frame.edges += [
        Edge(source=a, target=b) for a, b in pairwise([frame.entry[0], step, tick, test])
    ]
    frame.edges.append(Edge(source=test, port="true", target=stop))
    frame.entry = (test, nodes.ELSE_PORT)
