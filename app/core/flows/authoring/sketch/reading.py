"""A sketch file as Mermaid text: a text file as it is, and a picture by OCR or by a model."""

import asyncio
import re
from pathlib import Path

from ....common.errors import InputError, MissingExtra, require
from ....common.files import MIB, decode, read_bytes
from ....llm.local.vision import NoVisionModel
from ....llm.model import Message, Model, NoVision, Request
from .chart import write_mermaid
from .pictures import is_picture, prepare, upright
from .transcript import instruction, mermaid_of

_LARGEST_PICTURE, _LARGEST_TEXT = 100 * MIB, MIB
# A server's model may reason at length first. A local one that writes this much is lost.
_LARGE_TOKENS, _SMALL_TOKENS = 4096, 1024
_LONGEST_FOR_OCR = 4096


async def read_sketch(path: Path, model: Model) -> str:
    """`model` is not called, nor loaded, for a text file or for a picture that is unreadable."""
    content = read_bytes(path, limit=_LARGEST_PICTURE)
    if not content:
        raise InputError(f"{path}: the file is empty")
    if not is_picture(path, content):
        return _text(content, str(path))
    if model.name == NoVisionModel.name:
        return await asyncio.to_thread(_by_ocr, content, str(path))
    asked = Message("user", instruction(model.name), (prepare(content, str(path)),))
    try:
        reply = await model.complete(
            Request((asked,), max_tokens=_SMALL_TOKENS if model.small else _LARGE_TOKENS)
        )
    except NoVision as error:
        raise NoVision(
            f"{path}: {error}. A sketch is read by --vision-model, which may be `ocr`; "
            "Mermaid text needs no model"
        ) from error
    if mermaid := mermaid_of(reply.text, cut=reply.truncated):
        return mermaid
    said = " ".join(reply.text.split())
    raise InputError(
        f"{path}: {model.name} found no workflow in the picture (it said {said[:80]!r}); "
        "give a clearer picture of boxes and arrows, a larger --vision-model, or Mermaid text"
    )


def _by_ocr(content: bytes, source: str) -> str:
    try:
        for module in ("PIL", "cv2", "skimage", "onnxruntime", "rapidocr"):
            require(module, extra="ocr")
    except MissingExtra as error:
        raise MissingExtra(
            f"{source}: no server is set to read pictures: give --vision-endpoint URL and "
            f"--vision-model NAME. To read a clean diagram here instead, {error}"
        ) from error
    import numpy as np

    from .ocr.reader import chart_in
    from .ocr.text import read_lines

    image = np.asarray(upright(content, source, _LONGEST_FOR_OCR))
    chart = chart_in(image, read_lines(image))
    if not chart.arrows:
        raise InputError(
            f"{source}: OCR found no two boxes with a line between them; give a clearer picture, "
            "a vision model (--vision-model, --vision-endpoint), or Mermaid text"
        )
    return write_mermaid(chart)


def _text(content: bytes, source: str) -> str:
    if content.startswith(b"%PDF") or re.match(rb"\s*<(\?xml|svg|mxfile)", content):
        raise InputError(f"{source}: export this drawing as PNG or JPEG, or as Mermaid text")
    if len(content) > _LARGEST_TEXT:
        raise InputError(f"{source}: this is no picture that Trellis reads, and too long for text")
    return decode(content, source)
