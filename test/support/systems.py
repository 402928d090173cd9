"""Small agent systems, and a small graph for them to work on."""

from dataclasses import replace
from pathlib import Path

from app.core.agents.reader import read_system
from app.core.agents.system import Expert, Operator, Settings

TEMPLATES = Path(__file__).resolve().parents[2] / "init_template"

LIBRARY = """
CREATE (ada:Author {name: 'Ada Reyes', born: 1950}), (bo:Author {name: 'Bo Lindqvist', born: 1972}),
       (salt:Book {title: 'Salt Roads', year: 1990}), (tide:Book {title: 'Low Tide', year: 2004}),
       (ada)-[:WROTE {fee: 10}]->(salt), (ada)-[:WROTE {fee: 20}]->(tide),
       (bo)-[:WROTE {fee: 5}]->(tide)
"""


def basic(**settings):
    """The shipped template, with other settings for its one operator."""
    system = read_system(TEMPLATES / "basic_template.yml")
    operator = system.operators[0]
    changed = Settings(**operator.settings.model_dump() | settings)
    return system.with_operator(replace(operator, settings=changed))


def chained(**experts):
    """Experts with these chains of tool-less operators, whose instruction is `I am <id>`."""
    ids = dict.fromkeys(id for chains in experts.values() for chain in chains for id in chain)
    return replace(
        read_system(TEMPLATES / "qa_template.yml"),
        operators=tuple(Operator(id, f"I am {id}") for id in ids),
        experts=tuple(
            Expert(name, f"{name} knows best", tuple(map(tuple, chains)))
            for name, chains in experts.items()
        ),
    )
