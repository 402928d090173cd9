"""The lines of text in a picture, by RapidOCR, whose models come inside its package."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from ....model.nodes import CATALOGUE

Pixels = np.ndarray
Rect = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_LOOKALIKES = str.maketrans("I1|i0", "llllo", " -_")
_CHINESE = r"[\u2e80-\uffef]"


@dataclass(frozen=True)
class Line:
    text: str
    rect: Rect

    @property
    def centre(self) -> tuple[float, float]:
        left, top, right, bottom = self.rect
        return (left + right) / 2, (top + bottom) / 2


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    settings = {"log_level": "critical", "use_cls": False, "max_side_len": 4096}
    # By default a picture is enlarged until its shorter side is long, which a strip makes vast.
    sizes = {"Det.limit_type": "max", "Det.limit_side_len": 2560}
    return RapidOCR(params={f"Global.{name}": value for name, value in settings.items()} | sizes)


def read_lines(image: Pixels) -> list[Line]:
    found = _engine()(np.ascontiguousarray(image[..., ::-1]))
    texts, lines = getattr(found, "txts", None) or (), []
    for corners, text in zip(found.boxes if texts else (), texts, strict=True):
        (left, top), (right, bottom) = np.min(corners, axis=0), np.max(corners, axis=0)
        lines.append(Line(text.strip(), (int(left), int(top), int(right), int(bottom))))
    return lines


def around(lines: Sequence[Line]) -> Rect:
    left, top, right, bottom = zip(*(line.rect for line in lines), strict=True)
    return min(left), min(top), max(right), max(bottom)


def window(rect: Rect, margin: float = 0) -> tuple[slice, slice]:
    """The index of a rectangle in an array of pixels."""
    left, top, right, bottom = rect
    pad = round(margin)
    return slice(max(top - pad, 0), bottom + pad + 1), slice(max(left - pad, 0), right + pad + 1)


def paragraphs(lines: Sequence[Line], ink: Pixels, em: float) -> list[list[Line]]:
    """Lines that stand close above one another, with one centre and no `ink` between them."""
    groups: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.rect[1]):
        x, y = map(round, line.centre)
        for group in groups:
            above_x, above_y = map(round, group[-1].centre)
            is_close = abs(above_x - x) < em / 2 and line.rect[1] - group[-1].rect[3] < em / 3
            if is_close and not ink[above_y:y, x].any():
                group.append(line)
                break
        else:
            groups.append([line])
    return groups


def label_of(lines: Sequence[Line]) -> str:
    """The lines in reading order. A type in brackets at the end gets its exact spelling."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.centre[1]):
        if not rows or line.centre[1] > rows[-1][0].rect[3]:
            rows.append([])
        rows[-1].append(line)
    text = " ".join(line.text for row in rows for line in sorted(row, key=lambda one: one.rect))
    text = re.sub(rf"(?<={_CHINESE}) (?={_CHINESE})", "", text)
    text = re.sub(
        r"^([/\\|]|\((?!.*\))) ?", "", text
    )  # A line beside the text, taken for a character.
    typed = re.fullmatch(r"(.+?) ?[(（] ?([^()（）]+?) ?[)）]?", text)
    if typed and (tool := re.fullmatch(r"too[lI1] ?(\w[\w -]*)", typed[2])):
        return f"{typed[1]}\n(tool {re.sub(r'([-_]) | ', lambda gap: gap[1] or '_', tool[1])})"
    types = {_look(name): name for name in CATALOGUE}
    if typed and (close := get_close_matches(_look(typed[2]), types, 1, 0.85)):
        return f"{typed[1]}\n({types[close[0]]})"
    return text


def _look(word: str) -> str:
    """Equal for spellings that OCR confuses, such as `llm` and `Im`."""
    return re.sub("l+", "l", word.translate(_LOOKALIKES))
