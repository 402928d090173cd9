"""Flow Similarity of sketches that are read from pictures, and how well Mermaid text is read.

The given flows and the built-in templates are drawn by Graphviz, and in our own five styles. Each
picture is read once, and its draft is compared with the flow that it was drawn from, by steps and
not by settings. A picture that gives no draft scores 0. Two more columns bound the score: a guess
that ignores the picture, and a faultless copy of the picture, which may not show the types.
"Arrows" is the F1 of the arrows that were read, each known by the words at its two ends.

With --out, the same command goes on where it stopped.
"""

import asyncio
import hashlib
import json
import time
from collections import defaultdict
from difflib import get_close_matches
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from app.core.common.errors import InputError
from app.core.flows.authoring.library import examples
from app.core.flows.authoring.sketch import draft_of, read_sketch
from app.core.flows.authoring.sketch.mermaid import read_mermaid
from app.core.flows.authoring.sketch.pairs import drawable, write_pairs
from app.core.flows.platforms.files import files_in, read_flow
from app.core.flows.retrieval.retriever import open_retriever
from app.core.flows.views.draw import to_mermaid
from app.core.flows.views.similarity import similarity
from app.core.jobs.flow_sketches import train_vision
from app.core.llm.local.vision_tuning import CHECKPOINT
from app.core.llm.model import BadReply
from app.core.llm.roles import LOCAL_VISION_MODEL, open_vision
from bench.authored.graphviz_charts import draw_flows

SPELLINGS = 10
HAND_DRAWN = ("hand-drawn", "whiteboard", "paper")
STEPS = {"llm", "question-classifier", "if-else", "start", "end"}


def add_arguments(parser):
    parser.add_argument("flows", nargs="+", type=Path, help="flows, or folders of them")
    parser.add_argument("--graphviz", type=int, default=40, help="pictures by Graphviz")
    parser.add_argument("--count", type=int, default=30, help="pictures in our own styles")
    parser.add_argument("--mermaid", type=Path, help="a folder of real charts (*.mmd) to accept")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vision-model", help="by default OCR, unless a server is set")
    parser.add_argument("--vision-endpoint")
    parser.add_argument("--out", type=Path, help="keep the pictures and readings here")
    parser.add_argument(
        "--tune", nargs="+", type=Path, help="tune on these other flows; score before and after"
    )
    parser.add_argument("--pairs", type=int, default=150, help="pictures to tune on")
    parser.add_argument("--minutes", type=float, default=60, help="the time to tune for")


def run(args):
    retriever = open_retriever(encoder="bm25")
    if args.count or args.graphviz:
        with TemporaryDirectory() as scratch:
            pictures(args, args.out or Path(scratch), retriever)
    if args.mermaid:
        real_charts(sorted(args.mermaid.glob("*.mmd")), retriever)
    mermaid([read_flow(file) for file in files_in(args.flows)], retriever)


def pictures(args, folder, retriever):
    flows, passed_over = drawable(args.flows)
    flows += [(f"template {n}", flow) for n, (_, flow) in enumerate(examples(), 1)]
    print(*(f"passed over {reason}\n" for reason in passed_over), sep="", end="")
    pairs = list(draw_flows(flows, folder / "test", args.graphviz, args.seed))
    pairs += write_pairs(flows, folder / "test", args.count, args.seed)

    def measure(model):
        readings = asyncio.run(read_all(pairs, model, folder / "readings.jsonl"))
        report(model.name, pairs, readings, retriever)

    base = args.vision_model or (LOCAL_VISION_MODEL if args.tune else None)
    measure(open_vision(base, args.vision_endpoint))
    if args.tune:
        measure(open_vision(str(tuned(args, base, folder, flows))))


def tuned(args, base, folder, tested):
    out = folder / "tuned"
    if (out / CHECKPOINT).exists() or not (out / "config.json").exists():
        held_out = {to_mermaid(flow) for _, flow in tested}
        flows = [one for one in drawable(args.tune)[0] if to_mermaid(one[1]) not in held_out]
        if not flows:
            raise InputError("--tune needs other flows than those that are scored")
        if not (out / CHECKPOINT).exists():
            list(write_pairs(flows, folder / "train", args.pairs, args.seed + 1))
        done = train_vision([folder / "train"], out, base, args.minutes, args.seed, print)
        print(f"tuned on {len(done.losses)} pictures in {done.seconds:.0f} s ({done.device})")
    return out


async def read_all(pairs, model, log):
    earlier = log.read_text(encoding="utf-8").split("\n")[:-1] if log.exists() else []
    known = {(one["reader"], one["sha256"]): one for one in map(json.loads, earlier)}
    readings = []
    await model.check()
    with log.open("a", encoding="utf-8") as lines:
        for pair in pairs:
            key = model.name, hashlib.sha256(pair.image.read_bytes()).hexdigest()
            if key not in known:
                known[key] = {"reader": key[0], "sha256": key[1], **await read_one(pair, model)}
                print(json.dumps(known[key], ensure_ascii=False), file=lines, flush=True)
            readings.append(known[key])
    await model.aclose()
    return readings


async def read_one(pair, model):
    began, text, error = time.monotonic(), "", ""
    try:
        text = await read_sketch(pair.image, model)
    except BadReply as problem:
        error = str(problem)
    except InputError as problem:
        if type(problem) is not InputError:  # No reader: there is nothing to measure.
            raise
        error = str(problem)
    seconds = round(time.monotonic() - began, 1)
    return {"image": pair.image.name, "mermaid": text, "error": error, "seconds": seconds}


def score(text, pair, retriever):
    try:
        read = draft_of(text, retriever, "reading").flow
    except InputError:
        return 0.0
    return similarity(read, draft_of(pair.structure, retriever, "truth").flow, inputs=False)


def arrows_found(text, target):
    """A box that was read stands for the drawn one whose words are closest."""

    def arrows(mermaid):
        chart = read_mermaid(mermaid, "chart")
        words = {name: "".join(box.label.casefold().split()) for name, box in chart.boxes.items()}
        return {(words[arrow.source], words[arrow.target]) for arrow in chart.arrows}

    drawn, read = arrows(target), arrows(text) if text else set()
    boxes = sorted({end for arrow in drawn for end in arrow})
    meant = {tuple("".join(get_close_matches(end, boxes, 1)) for end in arrow) for arrow in read}
    return 2 * len(meant & drawn) / max(len(read) + len(drawn), 1)


def report(name, pairs, readings, retriever):
    # The blind guess is the chain of model steps whose length suits these very sketches best.
    chains = ["".join(f"s{n}[LLM] --> " for n in range(size)) for size in range(1, 9)]
    guesses = [[score(f"graph\nStart --> {c}End", p, retriever) for p in pairs] for c in chains]
    blind = max(guesses, key=mean)
    groups = defaultdict(list)
    for pair, reading, guessed in zip(pairs, readings, blind, strict=True):
        text, faultless = reading["mermaid"], score(pair.target, pair, retriever)
        row = score(text, pair, retriever), guessed, faultless, arrows_found(text, pair.target)
        script = "ASCII labels" if pair.target.isascii() else "other labels"
        kind = "all by hand" if pair.style in HAND_DRAWN else "all clean"
        for group in ((0, pair.style), (1, kind), (2, script), (3, "all")):
            groups[group].append(row)
    print(f"\n{name}: a median of {median(r['seconds'] for r in readings):.1f} s a picture")
    print(f"the blind guess is a start, {guesses.index(blind) + 1} model steps and an end\n")
    print("| sketches | count | no draft | reading | blind guess | faultless | arrows |")
    print("|---|---|---|---|---|---|---|")
    for (_, group), rows in sorted(groups.items()):
        means = " | ".join(f"{mean(column):.2f}" for column in zip(*rows, strict=True))
        print(f"| {group} | {len(rows)} | {sum(not row[0] for row in rows)} | {means} |")


def real_charts(files, retriever):
    """A chart is accepted if a stand-in writer's flow for it has no error. The listed types are
    those that a person should compare with the chart."""
    from support.writers import author, writer

    accepted, unusual = 0, []
    for file in files:
        text = file.read_text(encoding="utf-8")
        try:
            draft = draft_of(text, retriever, file.name)
        except InputError as error:
            print(error)
            continue
        faults = asyncio.run(author(writer(), attempts=1).new(text, draft)).review.faults
        print(*(f"{file.name}: {fault.problem}\n" for fault in faults), sep="", end="")
        accepted += not faults
        labels = {box.words for box in read_mermaid(text, file.name).boxes.values()}
        drawn = (node for node in draft.flow.nodes if node.title in labels)
        unusual += [f"{file.name}: {n.title!r} is {n.type}" for n in drawn if n.type not in STEPS]
    print(f"\nreal Mermaid charts accepted: {accepted} of {len(files)}")
    print(f"boxes that are no model step, decision, start or end: {len(unusual)}")
    print(*(f"  {line}\n" for line in unusual), sep="", end="")


def mermaid(flows, retriever):
    from support.charts import is_exact, respelled

    def comes_through(flow, text):
        try:
            return is_exact(flow, draft_of(text, retriever, "text"))
        except InputError:
            return False

    drawn = [comes_through(flow, to_mermaid(flow)) for flow in flows]
    spelled = [comes_through(f, respelled(f, seed)) for f in flows for seed in range(SPELLINGS)]
    print(f"\nMermaid as `flow draw` prints it, exact: {sum(drawn)} of {len(drawn)}")
    print(f"the same in random other syntax, exact: {sum(spelled)} of {len(spelled)}")
