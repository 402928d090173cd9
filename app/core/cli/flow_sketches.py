"""`trellis flow sketches` and `trellis flow train-vision`."""

import shlex
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Annotated

from typer import Argument, Option

from . import options
from .groups import with_groups
from .output import emit_json, say, status


@with_groups
def sketches(
    flows: Annotated[list[Path], Argument(help="Flows in any format, or folders of them.")],
    out: Annotated[Path, Option(help="The folder to write into.")],
    count: Annotated[int, Option(min=1, help="How many sketches to draw.")] = 30,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Draw flows in varied styles, as image and JSON pairs to test or tune a vision model."""
    from ..jobs.flow_sketches import draw_sketches

    with status() as show:
        pairs, passed_over = draw_sketches(flows, out, count, seed, show)
    if as_json:
        made = [{"image": str(p.image), "style": p.style, "source": p.source} for p in pairs]
        emit_json({"sketches": made, "passed_over": passed_over})
        return
    styles = ", ".join(f"{n} {style}" for style, n in Counter(p.style for p in pairs).items())
    say(f"wrote {count} image and JSON pair{'s' * (count > 1)} to {out}: {styles}")


@with_groups
def train_vision(
    pairs: Annotated[list[Path], Argument(help="Folders that `flow sketches` wrote.")],
    out: Annotated[Path, Option(help="A new folder for the tuned model, or one to resume.")],
    vision_model: Annotated[
        str | None, Option(help="The model to start from. Default: SmolVLM-256M.")
    ] = None,
    minutes: Annotated[float, Option(help="Stop training after this long.")] = 60,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Tune a vision model to read sketches, with LoRA, on a GPU if there is one."""
    from ..jobs import flow_sketches

    with status() as show:
        done = flow_sketches.train_vision(pairs, out, vision_model, minutes, seed, show)
    count, tenth = len(done.losses), max(len(done.losses) // 10, 1)
    first, last = mean(done.losses[:tenth]), mean(done.losses[-tenth:])
    if as_json:
        result = {"out": str(out), "device": done.device, "seconds": round(done.seconds)}
        emit_json(result | {"examples": count, "first_loss": first, "last_loss": last})
        return
    say(f"trained on {count} examples in {done.seconds / 60:.1f} minutes ({done.device})")
    say(f"the training loss went from {first:.2f} to {last:.2f}")
    say(f"wrote {out}; read a sketch with --vision-model {shlex.quote(str(out))}")
