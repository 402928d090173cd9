"""What a flow takes and gives after a follow-up request."""

import re
from collections.abc import Collection, Mapping

from ...common.prompts import prompt
from ...llm.model import Message
from ...llm.structured import Unusable
from . import keywords
from .asking import Asker
from .names import mentions, sentences, spelled_out
from .plan import EXPORTS, FORKS
from .signature import Signature, Variables, as_stated, signature_from, with_names

Kinds = Mapping[str, str]

_RENAMES = re.compile(r"(?i)\b(?:call (?:it|the)|renam)|改名")


async def read_change(asker: Asker, now: Signature, change: str) -> Signature:
    """The signature after a change. Callers depend on it, and a small model renames and drops
    variables unasked, so such a model's difference is kept only if `change` gives grounds."""
    is_checked = asker.is_small and keywords.is_readable(change)
    is_named = spelled_out(change) or any(_is_said(n, change) for n in (*now.inputs, *now.outputs))
    is_concerned = keywords.on("input", change) or keywords.on("output", change)
    is_hinted = keywords.ADDS.search(change) or keywords.converted_to(change)
    if is_checked and not (is_named or is_concerned or is_hinted):
        return now
    messages = [
        Message("system", prompt(__file__, "resignature")),
        Message("user", f"{now}\nChange: {change}"),
    ]
    try:
        read = signature_from(await asker.ask(Variables, messages))
    except Unusable:
        if not is_checked:
            raise
        read = now
    if not is_checked:
        read = with_names(read, change)
        return Signature(read.inputs, read.outputs or now.outputs)
    stated, spelled = as_stated(read, change), spelled_out(change)
    # A name that the flow has keeps its role.
    inputs = {n: k for n, k in stated.inputs.items() if n in spelled and n not in now.outputs}
    outputs = {n: k for n, k in stated.outputs.items() if n in spelled and n not in now.inputs}
    return Signature(
        _named_inputs(now.inputs, inputs, read.inputs, change)
        if inputs
        else _unnamed_inputs(now.inputs, read.inputs, change),
        _named_outputs(now.outputs, outputs, change)
        if outputs
        else _unnamed_outputs(now.outputs, read.outputs, change),
    )


def _is_said(name: str, text: str) -> bool:
    """In Chinese any name may be meant, since the names are English."""
    words = set(re.findall(r"[a-z0-9]+", text.lower()))
    return set(name.lower().split("_")) <= words or bool(re.search("[\u4e00-\u9fff]", text))


def _naming(change: str, names: Collection[str]) -> str:
    """The sentences in which these variables are named."""
    return " ".join(dict.fromkeys(mentions(change)[name].sentence for name in names))


def _named_inputs(now: Kinds, named: Kinds, read: Kinds, change: str) -> dict[str, str]:
    """A new input joins the others, unless it is given as "the input" or "the inputs"."""
    said = _naming(change, named)
    old = [name for name in now if name not in named]
    new = [name for name in named if name not in now]
    whole = re.search(r"(?i)\b(?:the|all)(?: \w+'s| \w+)? input(s?)\b|输入.{0,4}[改统]", said)
    if not new or keywords.ADDS.search(said):
        gone = []
    elif whole and (whole[1] or len(now) == 1):
        gone = old
    elif whole and len(alike := [name for name in old if now[name] == named[new[0]]]) == 1:
        gone = alike
    elif {*keywords.asked_for(change)} & {*FORKS}:
        gone = []  # The branches that there are still need theirs.
    else:
        gone = [name for name in old if name not in read and not _is_said(name, said)]
    # `topic_1` and `topic_2` stand for `topic`, whatever the words. `topic_2` alone joins it.
    gone = [*gone, *(name for name in old if {f"{name}_1", f"{name}1"} & {*new})]
    kept = {name: kind for name, kind in now.items() if name not in gone}
    # An input that is only named again keeps its kind.
    return kept | {
        name: keywords.input_kind(change, name) or now.get(name, kind)
        for name, kind in named.items()
    }


def _unnamed_inputs(now: Kinds, read: Kinds, change: str) -> dict[str, str]:
    said = keywords.on("input", change)
    if keywords.takes_several(change) and {"document", "image"} & {*now.values()}:
        return {n: f"{k}s" if k in ("document", "image") else k for n, k in now.items()}
    # A sentence that only describes an old input again gives no grounds for a new one.
    is_marked = any(words.search(said) for words in (keywords.ADDS, keywords.REMOVES, _RENAMES))
    may_add = is_marked or not any(_is_said(name, said) for name in now)
    new = {n: k for n, k in read.items() if n not in now and may_add and _is_said(n, said)}
    is_swap = new and not keywords.ADDS.search(said)
    is_cut = keywords.REMOVES.search(said)
    return {
        name: read[name] if name in read and _is_said(read[name], said) else kind
        for name, kind in now.items()
        if name in read or not (is_swap or (is_cut and _is_said(name, said)))
    } | new


def _named_outputs(now: Kinds, named: Kinds, change: str) -> dict[str, str]:
    """The named outputs replace the others, but for "also" and those listed with them."""
    said = _naming(change, named)
    is_added = keywords.ADDS.search(said) and not keywords.ONLY.search(said)
    listed = re.split(r"(?i)\b(?:outputs?|returns?)\b", said, maxsplit=1)[1:]
    kept = {
        name: kind
        for name, kind in now.items()
        if is_added or any(_is_listed(name, words) for words in listed)
    }
    return kept | {
        name: keywords.output_kind(change, name) or now.get(name, kind)
        for name, kind in named.items()
    }


def _is_listed(name: str, words: str) -> bool:
    """As "the summary" is in "the summary and a PDF"."""
    return bool(re.search(rf"(?i)\b{name.replace('_', '.')}( \w+)?(,| and )", words))


def _unnamed_outputs(now: Kinds, read: Kinds, change: str) -> dict[str, str]:
    said = keywords.on("output", change)
    if keywords.REMOVES.search(said) or keywords.ONLY.search(said):
        kept = {n: k for n, k in now.items() if n in read and _is_said(n, said)}
        if keywords.REMOVES.search(said):
            kept = {n: k for n, k in now.items() if n in read or not _is_said(n, said)}
        now = kept or now
    new = {name: kind for name, kind in read.items() if name not in now}
    if _RENAMES.search(said) and any(_is_said(n, said) for n in new):
        return dict(read)
    adding = " ".join(
        one
        for one in sentences(change)
        if keywords.ADDS.search(one) and not keywords.on("input", one)
    )
    added = {name: kind for name, kind in new.items() if _is_said(name, adding)}
    stated = (kind for kind in keywords.file_kinds(said) if kind in read.values())
    kind = keywords.converted_to(change) or next(stated, "")
    if not kind or kind in (*now.values(), *added.values()):
        return {**now, **added}
    # Files in another format keep their names, and so do texts that are now wanted only as files.
    files = [name for name in now if now[name] in EXPORTS and kind in EXPORTS]
    if converted := [] if adding else files or (list(now) if keywords.ONLY.search(said) else []):
        return {**now, **dict.fromkeys(converted, kind)}
    return {**now, **added, next((n for n in new if new[n] == kind), f"{kind}_file"): kind}
