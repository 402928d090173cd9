"""Reads Mermaid flowchart text. Mermaid's own parser is JavaScript, and needs a browser's DOM."""

import html
import re
from typing import Any

import yaml

from ....common.errors import InputError
from .chart import NOTE, Arrow, Box, Flowchart, Shape

_MOST_BOXES, _MOST_ARROWS, _DEEPEST = 500, 2000, 20

_FENCE = re.compile(
    r"^[ \t]*(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[^\s`]*)[^\n`]*\n(?P<code>.*?)"
    r"(?:^[ \t]*(?P=mark)|\Z)",
    re.M | re.S,
)
_FRONT_MATTER = r"\s*---[ \t]*\n((?s:.*?))^[ \t]*---[ \t]*$"
_BLANK = r"(?:[\s;]+|%%\{(?s:.*?)\}%%|%%.*)*+"
_HEADER = r"(?i:flowchart(?:-elk)?|graph)\b(?:[ \t]+(?i:TB|TD|BT|RL|LR|[<>^v])(?![\w\[({]))?"
_STOP = r"[ \t]*(?=[;\n]|%%|\Z)"
_LOOKS = (
    r"accDescr\s*\{[^}]*\}|acc(?:Title|Descr)[ \t]*:.*|direction[ \t]+\w\w\b"
    r"|(?i:note)[ \t]+(?:left of|right of|over)\b.*|title[ \t]+\w(?:(?!--|==|-\.).)*$"
    r'|(?:classDef|class|style|linkStyle|click)[ \t]+\w(?:"[^"\n]*"|[^;\n])*'
)
_LETTER = r"(?:\w|[^\x00-\x7f\s])"
_NAME = rf"{_LETTER}(?:{_LETTER}|[!?#$'*+\\]|[-./:](?=\w))*"
_CLASS = r"(?:[ \t]*:::\w(?:\w|-(?=\w))*)?"
_LINK = r"(?P<tail><|(?<=\s)[xo])?(?P<shaft>-{2,}[->xo]|={2,}[=>xo]|-?\.+-[>xo]?|~{3,})"
_WORDED_LINK = (
    r"(?P<tail><|(?<=\s)[xo])?(?:--|==|-\.)(?P<words>\s*\"[^\"]*\"\s*|.+?)"
    r"(?P<shaft>-{2,}[->xo]|={2,}[=>xo]|-?\.+-[>xo]?)"
)
# The longer of two openings that begin alike comes first.
_BRACKETS: tuple[tuple[str, str, Shape], ...] = (
    ("(((", r"\)\)\)", "terminal"),
    ("((", r"\)\)", "terminal"),
    ("(-", r"-\)", "terminal"),
    ("([", r"\]\)", "terminal"),
    ("[[", r"\]\]", "routine"),
    ("[(", r"\)\]", "store"),
    ("[/", r"[/\\]\]", "data"),
    ("[\\", r"[/\\]\]", "data"),
    ("{{", r"\}\}", "box"),
    ("{", r"\}", "diamond"),
    ("(", r"\)", "box"),
    ("[", r"\]", "box"),
    (">", r"\]", "box"),
)
_NAMED_SHAPES: dict[Shape, str] = {
    "terminal": "stadium pill terminal circle circ sm-circ small-circle start dbl-circ "
    "double-circle fr-circ framed-circle stop f-circ filled-circle junction",
    "data": "lean-r lean-right in-out lean-l lean-left out-in sl-rect sloped-rectangle "
    "manual-input curv-trap curved-trapezoid display",
    "diamond": "diam diamond decision question",
    "store": "cyl cylinder database db h-cyl horizontal-cylinder das lin-cyl lined-cylinder disk",
    "routine": "fr-rect framed-rectangle subproc subprocess subroutine",
}
_TAG = re.compile(
    r"</?(?:[biusap]|em|strong|small|su[bp]|span|div|font|code|img|h[1-6r]|[uo]l|li)\b[^<>]*>"
)


def read_mermaid(text: str, source: str) -> Flowchart:
    """The flowchart in this text, or in its first Markdown fence that holds one."""
    return _Reader(_unfenced(text), source).chart


def is_mermaid(text: str) -> bool:
    return _begins_chart(_unfenced(text))


def _begins_chart(text: str) -> bool:
    return bool(re.match(rf"(?:{_FRONT_MATTER})?{_BLANK}{_HEADER}", text, re.M))


def _unfenced(text: str) -> str:
    """Blank lines stand in for what comes before the fence, so that line numbers hold."""
    text = re.sub(r"[\xa0\u3000]", " ", re.sub(r"\r\n?", "\n", text)).lstrip("\ufeff")
    if _begins_chart(text):
        return text
    fences = list(_FENCE.finditer(text))
    charts = [fence for fence in fences if _begins_chart(fence["code"])]
    for fence in charts or [fence for fence in fences if fence["language"] == "mermaid"]:
        return "\n" * text.count("\n", 0, fence.start("code")) + fence["code"]
    return text


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.chart = Flowchart(source)
        self._text, self._at = text, 0
        self._open: list[tuple[Box, list[str]]] = []
        """The subgraphs being read, each with the names that it has mentioned."""
        self._links: set[str] = set()
        self.chart.notes += re.findall(rf"(?m)^[ \t]*{NOTE}(.+)", text)
        self._head()
        while self._take(_BLANK) and self._at < len(text):
            self._statement()
        if self._open:
            frame = self._open[-1][0]
            raise self.chart.error(frame.line, f"the subgraph {frame} has no `end`")
        if not self.chart.boxes:
            raise InputError(f"{source}: the flowchart has no boxes")

    @property
    def _line(self) -> int:
        return self._text.count("\n", 0, self._at) + 1

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern, re.M).match(self._text, self._at):
            self._at = found.end()
        return found

    def _expected(self, what: str) -> InputError:
        rest = self._text[self._at :].partition("\n")[0].strip()
        found = repr(rest[:40]) if rest else "nothing"
        return self.chart.error(self._line, f"expected {what}, and found {found}")

    def _head(self) -> None:
        if not self._text.strip():
            raise InputError(f"{self.chart.source}: this is empty")
        if front := self._take(_FRONT_MATTER):
            self.chart.title = str(self._mapping(front[1], "the front matter").get("title") or "")
        self._take(_BLANK)
        if not self._take(_HEADER):
            raise self._expected("a Mermaid flowchart, which begins like `flowchart TD`")

    def _statement(self) -> None:
        if self._take(_LOOKS):
            return
        if self._take(r"subgraph\b[ \t]*"):
            self._subgraph()
        elif self._take(rf"end{_STOP}"):
            self._close()
        else:
            sources = self._boxes()
            while link := self._link():
                targets = self._boxes()
                self._connect(sources, targets, *link)
                sources = targets
        if not self._take(_STOP):
            raise self._expected("an arrow such as `-->`, or the end of the line")

    def _subgraph(self) -> None:
        line = self._line
        if named := self._take(rf'({_NAME})[ \t]*\[\s*("[^"]*"|[^\n]*?)\s*\]{_CLASS}{_STOP}'):
            name, title = named[1], named[2]
        else:
            title = found[0].strip() if (found := self._take(r'"[^"]*"|[^;\n]+')) else ""
            name = title if re.fullmatch(_NAME, title) else f"subgraph {self._at}"
        frame = self._mention(name)
        if any(frame is other for other, _ in self._open):
            raise self.chart.error(line, f"the subgraph {name} is inside itself")
        if len(self._open) == _DEEPEST:
            raise self.chart.error(line, f"subgraphs are nested more than {_DEEPEST} deep")
        frame.label, frame.shape, frame.line = _label(title), "frame", line
        self._open.append((frame, []))

    def _close(self) -> None:
        """As in Mermaid, a box belongs to the first subgraph to close that has mentioned it."""
        if not self._open:
            raise self.chart.error(self._line, "this `end` closes no subgraph")
        frame, mentioned = self._open.pop()
        outer = {frame.name, *self.chart.around(frame.name), *(f.name for f, _ in self._open)}
        for box in (self.chart.boxes[name] for name in mentioned if name not in outer):
            box.frame = box.frame or frame.name

    def _mention(self, name: str) -> Box:
        if name not in self.chart.boxes:
            if len(self.chart.boxes) == _MOST_BOXES:
                raise self.chart.error(self._line, f"there are more than {_MOST_BOXES} boxes")
            self.chart.boxes[name] = Box(name, name, line=self._line)
        if self._open:
            self._open[-1][1].append(name)
        return self.chart.boxes[name]

    def _boxes(self) -> list[str]:
        names = [self._box()]
        while self._take(r"[ \t]*&\s*"):
            names.append(self._box())
        return names

    def _box(self) -> str:
        if not (name := self._take(_NAME)):
            raise self._expected("a box such as `A[Summarize]`")
        if name[0] in self._links and self._settings() is not None:
            return name[0]
        box = self._mention(name[0])
        label, shape = self._brackets() or (box.label, box.shape)
        self._take(_CLASS)
        settings = self._settings() or {}
        if "label" in settings:
            label = _label(str(settings["label"]))
        if named := str(settings.get("shape", "")):
            shape = next((s for s, all in _NAMED_SHAPES.items() if named in all.split()), "box")
        self._take(_CLASS)
        if box.shape != "frame":
            box.label, box.shape = label, shape
        return box.name

    def _brackets(self) -> tuple[str, Shape] | None:
        if not self._take(r"[ \t]*(?=[\[({])|(?=>)"):
            return None
        for opening, closing, shape in _BRACKETS:
            # Mermaid wants quotes around brackets in a label. People leave them out.
            words = r'"[^"]*"|(?>\([^()\n]*\)|\[[^\[\]\n]*\]|(?!-->)[^\[\]])*?'
            if found := self._take(
                rf"{re.escape(opening)}\s*+((?>{words}(?=\s*{closing})))\s*{closing}"
            ):
                return _label(found[1]), shape
        raise self._expected("a label between a pair of brackets, in quotes if it holds any")

    def _settings(self) -> dict[str, Any] | None:
        if not self._take(r"@(?=\{)"):
            return None
        if not (found := self._take(r'\{((?:"[^"]*"|[^"}])*+)\}')):
            raise self._expected("a `}` to close this `@{`")
        is_block = "\n" in found[1].strip() and not re.search(r",[ \t]*\n", found[1])
        return self._mapping(found[1] if is_block else found[0], "`@{ }`")

    def _mapping(self, text: str, what: str) -> dict[str, Any]:
        try:
            data = yaml.load(text, yaml.BaseLoader) or {}
        except (yaml.YAMLError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise self.chart.error(self._line, f"{what} must hold pairs like `name: value`")
        return {key: value for key, value in data.items() if isinstance(value, str)}

    def _link(self) -> tuple[re.Match[str], str, int] | None:
        before = self._at
        self._take(r"\s*")
        line, name = self._line, self._take(rf"({_NAME})@(?=[-=<.~])")
        if not (link := self._take(_LINK) or self._take(_WORDED_LINK)):
            self._at = before
            return None
        if name:
            self._links.add(name[1])
        piped = self._take(r'[ \t]*\|(\s*"[^"]*"\s*|[^|\n]*)\|')
        words = piped[1] if piped else link.groupdict().get("words", "")
        self._take(rf"\s*(?={_LETTER})")
        return link, " ".join(_label(words).split()), line

    def _connect(
        self, sources: list[str], targets: list[str], link: re.Match[str], label: str, line: int
    ) -> None:
        shaft = link["shaft"]
        if "~" in shaft:  # An invisible link only moves boxes about.
            return
        if link["tail"] == "<" and not shaft.endswith(">"):
            sources, targets = targets, sources
        elif link["tail"]:
            self.chart.notes.append(f"the link on line {line} has two heads; it runs as written")
        elif not shaft.endswith(">"):
            self.chart.notes.append(f"the link on line {line} has no arrowhead; it runs as written")
        if len(self.chart.arrows) + len(sources) * len(targets) > _MOST_ARROWS:
            raise self.chart.error(line, f"there are more than {_MOST_ARROWS} arrows")
        self.chart.arrows += [
            Arrow(source, target, label, "." in shaft, line)
            for source in sources
            for target in targets
        ]


def _label(written: str) -> str:
    """A label as Mermaid would show it."""
    text = written.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1]
    if len(text) > 1 and text[0] == text[-1] == "`":
        text = re.sub(r"(?<!\w)(\*{1,2}|_{1,2})(\S.*?)\1(?!\w)", r"\2", text[1:-1])
    text = re.sub(r"(?i)</?br\s*/?>|\\n", "\n", text)
    text = re.sub(r"\bfa[bklrs]?:fa-[\w-]+", "", _TAG.sub("", text))
    text = re.sub(r"&?#(\d{1,7}|[A-Za-z]\w*);|&(\w+);", _entity, text).replace("\u2060", "")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _entity(found: re.Match[str]) -> str:
    name = found[1] or found[2]
    spelled = f"&#{name};" if name.isdigit() or found[0].startswith("&#") else f"&{name};"
    return found[0] if (text := html.unescape(spelled)) == spelled else text
