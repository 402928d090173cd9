"""Rewrites of a pattern's inline properties, for one occasion each."""

from itertools import count

from .keys import label_parameter
from .tree import Clause, Part, clauses, join, parse, raw, render, shape, split, walk


def _keys(element: Part) -> list[Part]:
    maps = (part for part in element.inside if part.text == "{")
    return [entry[0] for found in maps for entry in split(found.inside) if entry]


def unmatchable(translated: str, label: str, key: str) -> str:
    """The engine refuses a pattern with a key that no node of its label has. Neo4j finds none."""
    parts = parse(translated)
    for element in (part for level in walk(parts) for part in level if part.text == "("):
        if key in (found.token.value for found in _keys(element)):
            for before, part in zip(element.inside, element.inside[1:], strict=False):
                if before.text == ":" and part.token.value in (label, label_parameter(label)):
                    part.text = "`(no such label)`"
    return render(parts)


def counting_creations(cypher: str) -> str:
    """Set again each property that CREATE or MERGE gives, since the engine counts only SET."""
    steps = clauses(parse(cypher))
    done: list[Clause] = []
    names = (f"created_{at}_" for at in count())
    for at, step in enumerate(steps):
        done.append(step)
        if step.keyword not in ("CREATE", "MERGE", "INSERT"):
            continue
        items = []
        for element in step.body:
            if (keys := _keys(element)) and shape(element.inside)[0] != "n":
                element.inside.insert(0, raw(next(names)))
            items += ["{0}.{1} = {0}.{1}".format(element.inside[0].text, key.text) for key in keys]
        if not items:
            continue
        again = ", ".join(items)
        if step.keyword != "MERGE":
            done.append(Clause("SET", [raw(again)]))
        elif existing := _on_create(steps[at + 1 :]):
            existing.body.append(raw(f", {again}"))
        else:
            done.append(Clause("ON CREATE SET", [raw(again)]))
    return join(done)


def _on_create(following: list[Clause]) -> Clause | None:
    for at in (0, 3):
        keywords = [step.keyword for step in following[at : at + 3]]
        if keywords == ["ON", "CREATE", "SET"]:
            return following[at + 2]
        if keywords != ["ON", "MATCH", "SET"]:
            break
    return None
