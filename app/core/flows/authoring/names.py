"""Names for steps and variables: those that a request spells out, and safe ones for the rest."""

import keyword
import re
from dataclasses import dataclass

_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,29}"
_LONGEST = 30
_MARKS = "`'\"“”‘’「」"
_MARKED = rf"[{_MARKS}]?{_NAME}[{_MARKS}]?"
# "variable x" needs a mark of some kind, since "a variable number of files" names nothing.
# A word in plain quotes is a value, as in: output "unknown".
_SPELLED = re.compile(
    rf"[(（]\s*(?:(?:variables?|var)\b|变量)[:：\s]*"
    rf"({_MARKED}(?:(?:,? and |\s*[,，、]\s*){_MARKED})*)\s*[)）]"
    rf"|(?:variable|(?<=input)|(?<=output))\s+(?:(?:called|named)\s+[{_MARKS}]?|`)({_NAME})"
    rf"|变量名?为?[:：\s]*[{_MARKS}]?({_NAME})",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_RESERVED = {"sys", "env", "conversation", "context", "loop", "self", "none", "true", "false"}


@dataclass(frozen=True)
class Mention:
    """A variable that a request names, as in "a PDF (variable report)", with the words nearby."""

    name: str
    sentence: str
    lead: str
    """The words since the previous name, or since the start of the sentence."""
    rest: str


def sentences(text: str) -> list[str]:
    return [one.strip() for one in _SENTENCE_END.split(text) if re.search(r"\w", one)]


def mentions(request: str) -> dict[str, Mention]:
    """The first mention of each variable that a request names, in its order."""
    found: dict[str, Mention] = {}
    for sentence in sentences(request):
        done = 0
        for match in _SPELLED.finditer(sentence):
            lead, done = sentence[done : match.start()], match.end()
            listed = next(filter(None, match.groups())).replace(" and ", " ")
            for name in re.findall(_NAME, listed):
                found.setdefault(name, Mention(name, sentence, lead, sentence[done:]))
    return found


def spelled_out(request: str) -> list[str]:
    return list(mentions(request))


def is_safe(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def slug(text: str, otherwise: str) -> str:
    """A name that works as a node id, in a placeholder, in Jinja and in Python."""
    name = "_".join(re.findall(r"[a-z0-9]+", text.lower())).lstrip("0123456789_")
    if len(name) > _LONGEST:
        name = name[: _LONGEST + 1].rpartition("_")[0] or name[:_LONGEST]
    name = name or slug(otherwise, "step")
    return f"the_{name}" if keyword.iskeyword(name) or name in _RESERVED else name


def plain(text: str) -> str:
    """A model's words, with nothing left in them that Dify or Jinja would read as a variable."""
    text = re.sub(r"\{\{+\s*#?\s*([^{}]*?)\s*#?\s*\}\}+", r"\1", text)
    return re.sub(r"\{(?=\s*#|[{%])", "(", text)
