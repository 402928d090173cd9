"""A folder of the user's documents, cut into passages, in place of a platform's knowledge base."""

import hashlib
import logging
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import unescape
from pathlib import Path, PurePosixPath

from ...common.errors import InputError
from ...common.files import read_bytes, read_text
from ...common.tables import read_tables
from .bm25 import Bm25
from .retriever import Index, open_encoder

LONGEST = 1024
"""Dify's default, which also cuts at blank lines."""

_TEXTS = (".txt", ".md", ".markdown", ".mdx", ".rst", ".html", ".htm")
_TABLES = (".csv", ".tsv", ".xlsx")
_BINARY = (".pdf", ".docx")
_KINDS = (*_TEXTS, *_TABLES, *_BINARY)
_UNSEEN = (".", "~$")
"""Hidden files, and the lock files of Word and Excel."""
_BLOCKS = (
    r"p|div|h\d|hr|ul|ol|li|dl|dt|dd|table|caption|tr|pre|blockquote|figcaption|option|title|"
    r"section|article|aside|main|nav|header|footer|details|summary|address"
)
_CELL = r"\s*<t[dh]\b[^<>]*>"
_MARKUP = (
    (r"<(script|style)\b.*?</\1>|<!--.*?-->", ""),
    (rf"</?(?:{_BLOCKS})\b[^<>]*>(?:{_CELL})?", "\n\n"),
    (r"(?:</t[dh]>\s*)?<t[dh]\b[^<>]*>", " | "),
    (r"<br\b[^<>]*>[ \t]*\n?", "\n"),
    (r"<[^<>]*>", ""),
)
_log = logging.getLogger(__name__)

Extract = Callable[[str, bytes], str]


@dataclass(frozen=True)
class Passage:
    document: str
    """Its file's path within the folder."""
    text: str


class KnowledgeBase:
    def __init__(self, folder: Path, extract: Extract) -> None:
        """`extract` gives the text of a PDF or DOCX file, from its name and content."""
        if not folder.is_dir():
            raise InputError(f"{folder}: --knowledge takes a folder of documents")
        self.name = folder.resolve().name
        self.files = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file()
            and not any(p.startswith(_UNSEEN) for p in path.relative_to(folder).parts)
        ]
        self.passages: list[Passage] = []
        for path in self.files:
            try:
                texts, why = list(_passages(path, extract)), "it has no text"
            except InputError as error:
                texts, why = [], str(error).removeprefix(str(path)).lstrip(":, ")
            if not texts:
                _log.warning("%s is left out of the knowledge: %s", path, why)
            name = path.relative_to(folder).as_posix()
            self.passages += [Passage(name, text) for text in texts]
        if not self.passages:
            raise InputError(f"{folder}: no document in this folder has any text")
        self.checksum = hashlib.sha256(ascii(self.passages).encode()).hexdigest()[:12]
        self._subfolders = [PurePosixPath(one.document).parent.parts[:1] for one in self.passages]
        texts, encoder = [one.text for one in self.passages], open_encoder()
        self._index: Index = encoder.index(None, texts) if encoder else Bm25(texts)

    def search(self, query: str, k: int, within: Sequence[str] = ()) -> list[tuple[Passage, float]]:
        """The best `k` that fit at all, each with its score as a share of the best.

        Only the subfolders named in `within` are searched, if there are any.
        """
        wanted = {(name,) for name in within}.intersection(self._subfolders)
        scored = zip(self.passages, self._index.scores(query), self._subfolders, strict=True)
        fits = [(p, s) for p, s, folder in scored if s > 0 and (not wanted or folder in wanted)]
        best = sorted(fits, key=lambda pair: -pair[1])[:k]
        return [(passage, score / best[0][1]) for passage, score in best]


def paragraphs(text: str) -> Iterator[str]:
    """A heading stays with the paragraph below it, and a long paragraph is cut between words.

    >>> list(paragraphs("# Returns\\n\\nWithin 30 days.\\n\\nKeep the receipt."))
    ['# Returns\\nWithin 30 days.', 'Keep the receipt.']
    """
    headings: list[str] = []
    for block in filter(None, map(str.strip, re.split(r"\n\s*\n", text.replace("\r", "")))):
        headings.append(block)
        if not re.fullmatch(r"#+ .*", block):
            yield from textwrap.wrap("\n".join(headings), LONGEST, replace_whitespace=False)
            headings = []
    yield from headings


def _passages(path: Path, extract: Extract) -> Iterator[str]:
    kind = path.suffix.lower()
    if kind not in _KINDS:
        raise InputError(f"only {', '.join(_KINDS)} are read")
    if kind in _TABLES:
        for table in read_tables(path):
            if table.hidden:
                _log.warning("%s is left out of the knowledge: it is hidden", table.source)
                continue
            for _, cells in table.rows:
                pairs = zip(table.header, cells, strict=True)
                yield from paragraphs("; ".join(f"{name}: {cell}" for name, cell in pairs if cell))
    elif kind in _BINARY:
        text = extract(str(path), read_bytes(path))
        yield from paragraphs(text.replace("\n", "\n\n") if kind == ".docx" else text)
    elif kind in (".html", ".htm"):
        text = read_text(path)
        for markup, plain in _MARKUP:
            text = re.sub(markup, plain, text, flags=re.I | re.S)
        yield from paragraphs(unescape(text))
    else:
        yield from paragraphs(read_text(path))
