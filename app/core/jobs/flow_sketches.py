"""Drawing flows as pairs of an image and its JSON, and tuning a vision model on them."""

import hashlib
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..common.errors import InputError
from ..common.files import read_bytes
from ..common.outputs import require_apart, require_writable
from ..flows.authoring.sketch.pairs import SketchPair, drawable, read_pair, write_pairs
from ..flows.authoring.sketch.pictures import prepare
from ..llm.local.vision_tuning import CHECKPOINT, Tuning, tune_vision
from ..llm.model import Message
from ..llm.roles import LOCAL_VISION_MODEL

_log = logging.getLogger(__name__)


def draw_sketches(
    flows: list[Path], out: Path, count: int, seed: int, progress: Callable[[str], None]
) -> tuple[list[SketchPair], list[str]]:
    """The pairs that were written, and why any flow was passed over."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and --out names a folder")
    usable, passed_over = drawable(flows)
    require_apart(out.glob(f"sketch-{seed}-*"), (Path(file) for file, _ in usable))
    for reason in passed_over:
        _log.info("passed over %s", reason)
    pairs = []
    for pair in write_pairs(usable, out, count, seed):
        pairs.append(pair)
        progress(f"{len(pairs)} of {count} sketches")
    return pairs, passed_over


def train_vision(
    folders: list[Path],
    out: Path,
    base: str | None,
    minutes: float,
    seed: int,
    progress: Callable[[str], None],
) -> Tuning:
    """Tune a vision model on the pairs in these folders, or go on from a checkpoint in `out`."""
    if not minutes > 0:
        raise InputError("--minutes must be more than 0")
    is_taken = out.exists() and (not out.is_dir() or any(out.iterdir()))
    if is_taken and not (out / CHECKPOINT).is_file():
        raise InputError(f"{out}: this already exists; give a new or empty folder")
    require_writable(out / CHECKPOINT)
    pairs: list[SketchPair] = []
    for folder in folders:
        if not (files := sorted(folder.glob("*.json"))):
            raise InputError(f"{folder}: there are no pairs here; trellis flow sketches draws them")
        pairs += map(read_pair, files)
    if lacking := [pair.image for pair in pairs if not pair.image.is_file()]:
        raise InputError(f"{lacking[0]}: this pair's picture is missing")
    base = base or LOCAL_VISION_MODEL
    job = hashlib.sha256(repr((base, seed, [(p.image.name, p.target) for p in pairs])).encode())
    examples = [partial(_example, pair) for pair in pairs]
    return tune_vision(
        base, examples, out, job=job.hexdigest(), seconds=60 * minutes, seed=seed, progress=progress
    )


def _example(pair: SketchPair) -> tuple[Message, str]:
    picture = prepare(read_bytes(pair.image), str(pair.image))
    return Message("user", pair.prompt, (picture,)), pair.target
