"""The English by which a question counts, adds up, ranks, groups or denies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..questions.tree import Function
from .text import SPELT, Span, Text

Kind = Literal[
    "count", "sum", "avg", "highest", "lowest", "latest", "earliest", "top", "each", "by", "not",
    "same", "beyond",
]  # fmt: skip
"""`beyond` asks for what no question tree can say."""
FUNCTIONS: dict[Kind, Function] = {"count": "count", "sum": "sum", "avg": "avg"}

_WORDS: dict[Kind, str] = {
    "count": (
        "how many|(?:total )?(?:number|count) of|^count|count(?= (?:for|at|in) )"
        "|frequently|often|common(?:ly)?"
    ),
    "sum": "total(?! number| count)|sum of|how much|combined",
    "avg": "average|mean",
    "highest": "(?<!at )most(?! recent)|highest|largest|greatest|biggest|maximum|max|longest|best",
    "lowest": "(?<!at )least|fewest|lowest|smallest|minimum|min|shortest|worst",
    "latest": "latest|(?:most )?recent(?:ly)?|newest|last",
    "earliest": "earliest|oldest|first|initial(?:ly)?",
    "top": "top",
    "each": "each|per",
    "by": "by|based on",
    "same": "same",
    "not": "not|never|no(?! more| less| fewer)|without|\\w+n['’]t",
    "beyond": (
        "percent(?:age)?s?|proportions?|fraction|ratio|median|differences?|divisible|compare\\w*"
        "|similar|only|except|excluding|neither|unless|why|paths?|second|third"
        "|(?<=and what are )(?:those|these|they)"
        r"|ago|tomorrow|(?:this|next|past|(?<!the )last) (?:\w+ )?(?:day|week|month|quarter|year)s?"
        rf"|than(?! or | \W?(?:\d|{'|'.join(SPELT)}))"
        "|(?<!on )or(?! more| less| fewer| equal| later| earlier| above| below| higher| lower)"
    ),
}
_PATTERNS = {kind: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for kind, words in _WORDS.items()}


@dataclass(frozen=True)
class Cue:
    kind: Kind
    span: Span


def find_cues(text: Text) -> list[Cue]:
    def every() -> Iterator[Cue]:
        for kind, pattern in _PATTERNS.items():
            yield from (Cue(kind, text.span(*x.span())) for x in pattern.finditer(text.typed))

    return sorted(every(), key=lambda cue: cue.span.start)
