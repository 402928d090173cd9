"""A knowledge-base chatflow, with generated documents and rows.

Each product has a page of four facts. The questions are model-written in everyday words, so some
share only the product's name with the passage that answers them. The flow asks for two passages.
"""

import random
import re
from pathlib import Path

FLOW = """\
trellis_flow: 1
name: Product help
mode: chat
nodes:
- {id: start, type: start}
- {id: find, type: knowledge-retrieval, title: Manual, query: sys.query, datasets: [kb], top_k: 2}
- id: reply
  type: llm
  context: find.result
  model: {provider: langgenius/openai/openai, name: gpt-4o-mini, parameters: {max_tokens: 24}}
  messages:
  - system: "Answer in a few words, from these facts:\\n{{#context#}}"
  - user: "{{#sys.query#}}"
- {id: say, type: answer, text: "{{#reply.text#}}"}
edges: [start -> find, find -> reply, reply -> say]
"""

_PRODUCTS = ("Alder", "Birch", "Cedar", "Dune", "Ember", "Fjord", "Grove", "Heath", "Iris")
_FACTS = {
    "The {} weighs {} kg.": ("How heavy is the {}?", "What does the {} weigh?"),
    "The {} costs {} euros.": ("What is the price of the {}?", "How much do I pay for the {}?"),
    "The {} ships in {} days.": ("How long until my {} arrives?", "When will I get the {}?"),
    "The {} has a warranty of {} months.": (
        "How long is the {} guaranteed?",
        "How long is the {} covered?",
    ),
}


def write_manual(folder: Path, seed: int) -> list[dict[str, str]]:
    """Write the documents, and give a row for each fact."""
    rng, rows = random.Random(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for product in _PRODUCTS:
        facts = list(zip(_FACTS, rng.sample(range(11, 99), len(_FACTS)), strict=True))
        page = "\n\n".join(fact.format(product, value) for fact, value in facts)
        (folder / f"{product.lower()}.md").write_text(page + "\n")
        rows += [
            {"task": rng.choice(_FACTS[fact]).format(product), "verifier": str(value)}
            for fact, value in facts
        ]
    return rng.sample(rows, len(rows))


def has_the_number(row, answer: str) -> bool:
    return set(re.findall(r"\d+", answer)) == {row.verifier}
