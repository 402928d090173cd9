"""Steps that a request asked for by name, and that the planner left out."""

import re
from collections.abc import Collection, Sequence

from ..model.nodes import FileMaker, types_where
from . import keywords
from .plan import PlanStep, walk
from .signature import Signature

_FILE_MAKERS = types_where(lambda kind: issubclass(kind, FileMaker))
FIRST = {
    "google-search": (
        PlanStep(name="query", does="Write a short web search query for this job", type="llm"),
        PlanStep(name="results", does="Search the web", type="google-search"),
    ),
    "http-request": (PlanStep(name="page", does="Fetch the address", type="http-request"),),
    "code": (PlanStep(name="cleaned", does="Do the exact work that is asked for", type="code"),),
    "parameter-extractor": (
        PlanStep(
            name="fields", does="Extract the fields that are named", type="parameter-extractor"
        ),
    ),
}
LAST = {
    "template-transform": (
        PlanStep(name="page", does="Lay out the results", type="template-transform"),
    ),
    "echarts": (PlanStep(name="chart", does="Plot the chart that is asked for", type="echarts"),),
    "text2image": (
        PlanStep(name="scene", does="Describe the picture that is asked for", type="llm"),
        PlanStep(name="picture", does="Draw the picture", type="text2image"),
    ),
    "mermaid-converter": (
        PlanStep(name="diagram", does="Render the Mermaid code", type="mermaid-converter"),
    ),
}


def missing(request: str, signature: Signature, present: Collection[str]) -> list[str]:
    wanted = keywords.asked_for(request)
    is_linked = any(name.rpartition("_")[2] in ("url", "link") for name in signature.inputs)
    if is_linked and re.search(r"(?i)page\b|\b(site|website|content|fetch|retriev)|网页", request):
        wanted.append("http-request")  # A model cannot open a link.
    has_files = {"documents", "images"} & {*signature.inputs.values()}
    if has_files and re.search(r"(?i)\b(each|every|batch)\b|每", request):
        wanted.append("iteration")
    if "image" in signature.outputs.values() and re.search("(?i)mermaid", request):
        wanted = [*(kind for kind in wanted if kind != "text2image"), "mermaid-converter"]
    return [kind for kind in dict.fromkeys(wanted) if kind not in present]


def completed(steps: Sequence[PlanStep], kinds: Collection[str]) -> tuple[PlanStep, ...]:
    """Add a step of each of these types, for those that have a standard wording."""
    done = list(_repeated(steps) if "iteration" in kinds else steps)
    end = len(done) - (bool(done) and done[-1].type == "markdown-exporter")
    done[end:end] = (step for kind, last in LAST.items() if kind in kinds for step in last)
    done[:0] = (step for kind, first in FIRST.items() if kind in kinds for step in first)
    return tuple(done)


def _repeated(steps: Sequence[PlanStep]) -> Sequence[PlanStep]:
    """Wrap one model step in an iteration: one that mentions repeating, or else the last."""
    writing = [step for step in steps if step.type == "llm"]
    if not writing:
        return steps
    chosen = next((s for s in writing if "iteration" in keywords.hinted_at(s.does)), writing[-1])
    each = PlanStep(name=f"all_{chosen.name}", does=chosen.does, type="iteration", steps=(chosen,))
    return [each if step is chosen else step for step in steps]


def with_file(steps: tuple[PlanStep, ...], others: Sequence[PlanStep]) -> tuple[PlanStep, ...]:
    """If the other branches end by making a file, end this one in the same way."""
    makers = [one for one in others if one.type in _FILE_MAKERS]
    types = {one.type for one in walk(steps)}
    is_lacking = makers and "llm" in types and types.isdisjoint(_FILE_MAKERS)
    return (*steps, makers[-1]) if is_lacking else steps
