"""trellis demo"""

import shlex
from typing import Annotated

from typer import Option

from ..jobs.options import ModelOptions
from . import options as o
from .groups import Without, with_groups
from .output import note


@with_groups
def command(
    size: Annotated[int, Option(min=6, help="How many rows to make.")] = 36,
    rounds: o.Rounds = 3,
    seed: o.Seed = 0,
    out: o.Out = None,
    resume: o.Resume = False,
    *,
    models: Annotated[ModelOptions, Without("optimizer", "judge")],
    json: o.Json = False,
) -> None:
    """Run the whole job on a small financial graph. It needs no key and no database."""
    import asyncio

    from ..jobs.ask import ask
    from ..jobs.demo import demo, misspelt_question
    from ..search.options import Budget
    from .summary import print_result, progress_line

    note(f"Making {size} questions about a small financial graph, then searching {rounds} rounds.")
    with progress_line(Budget()) as progress:
        result, graph = asyncio.run(demo(size, rounds, seed, out, resume, models, progress))
    print_result(result, json, made_rows=True)
    question = misspelt_question(graph)
    answer = asyncio.run(ask(graph.parent, question, graph, models, ()))
    note(
        "\n  ".join(
            [
                f"\nAsked: {question}",
                *answer.notes,
                answer.failure or answer.sentence or answer.text,
            ]
        )
    )
    again = [
        "trellis",
        "ask",
        str(graph.parent),
        "Who owns the most accounts?",
        "--graph",
        str(graph),
    ]
    note(f"Try it: {shlex.join(again)}")
