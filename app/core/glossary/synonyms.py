"""Adds one more wording to a glossary."""

from collections.abc import Sequence

from .model import Glossary


def named_parts(glossary: Glossary) -> dict[str, tuple[str, ...]]:
    """Each `Label`, `TYPE` and `Owner.property`, with the place of its usual wordings.

    A relationship's is a verb that is said of its start node.
    """
    places: dict[str, tuple[str, ...]] = {}
    for section, usual in (("labels", "called"), ("relationships", "forward")):
        for name, entry in getattr(glossary, section).items():
            places[name] = section, name, usual
            for key in entry.properties:
                places[f"{name}.{key}"] = section, name, "properties", key, "called"
    return places


def with_wording(glossary: Glossary, place: Sequence[str], words: str) -> Glossary:
    """`place` is the way to a list of wordings: `labels`, `Person`, `called`."""
    data = entry = glossary.model_dump(by_alias=True, exclude_defaults=True)
    for key in place[:-1]:
        entry = entry.setdefault(key, {})
    entry[place[-1]] = tuple(dict.fromkeys((*entry.get(place[-1], ()), words)))
    return Glossary.model_validate(data)
