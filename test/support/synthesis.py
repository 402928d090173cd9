"""Graphs with traps for synthesis, and a fake model that writes, rewords and reviews rows."""

import asyncio
import itertools
import re

from app.core.workflow.dataset_synthesis.generator import SamplingDatasetGenerator
from app.core.workflow.dataset_synthesis.sampler import RandomWalkSampler

# Two people are called Sam Park, two books tie for the latest year, and there are 30 shelves.
SHOP = """
CREATE (ada:Person {name: 'Ada Reyes', born: 1950, secret: 'zq-one'}),
       (bo:Person {name: 'Bo Lind', born: 1972, secret: 'zq-two'}),
       (sam:Person {name: 'Sam Park', born: 1980}), (:Person {name: 'Sam Park', born: 1991}),
       (:Person {name: 'Ida Moss', born: 1964}),
       (salt:Book {title: 'Salt Roads', year: 1990}), (tide:Book {title: 'Low Tide', year: 2004}),
       (fog:Book {title: 'Fog', year: 2004}),
       (ada)-[:WROTE]->(salt), (ada)-[:WROTE]->(tide), (bo)-[:WROTE]->(tide), (sam)-[:WROTE]->(fog),
       (ada)-[:KEEPS]->(:Vault {name: 'zq-vault'});
UNWIND range(1, 30) AS n CREATE (:Shelf {code: 'S' + toString(n), width: 100 + n});
"""


def generator_for(graph, strategy="query", **options):
    if "model" not in options:
        options["writer"] = "patterns"
    return SamplingDatasetGenerator(graph, RandomWalkSampler(), strategy, **options)


def synthesize(graph, size, task="Answer questions", strategy="query", **options):
    """The rows, and the report."""
    generator = generator_for(graph, strategy, **options)
    return asyncio.run(generator.generate(task, "rows", size)).data, generator.report


def shelf_question(number):
    return {
        "task": f"How wide is shelf S{number}?",
        "cypher": f"MATCH (s:Shelf {{code: 'S{number}'}}) RETURN s.width",
    }


def job_of(request):
    """`tasks`, `rewordings` or `reviews`."""
    return next(iter(request.schema["properties"]))


def author(write=shelf_question, reword=str, approve=lambda _: True):
    """A function for a FunctionModel or a Server. `write` is given 1, 2, 3, ... in turn."""
    numbers = itertools.count(1)

    def reply(request):
        items = re.split(r"(?m)^\d+\. ", request.messages[1].content)[1:]
        answer = {
            "tasks": lambda _: write(next(numbers)),
            "rewordings": lambda task: {"task": reword(task.strip())},
            "reviews": lambda shown: {"faithful": approve(shown)},
        }[job_of(request)]
        return {job_of(request): [{"number": n, **answer(x)} for n, x in enumerate(items, 1)]}

    return reply
