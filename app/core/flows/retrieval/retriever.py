"""Finding the entries of one kind that best fit a query."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ...common.errors import InputError
from ...common.settings import setting
from .bm25 import Bm25
from .catalog import KINDS, Entry, Kind, merged, steps
from .sources import read_sources

if TYPE_CHECKING:
    from .encoder import Encoder

BM25 = "bm25"

_log = logging.getLogger(__name__)


class Index(Protocol):
    def scores(self, query: str) -> list[float]: ...


class Retriever:
    """Ranks with BM25, or with an encoder. A kind is indexed when it is first asked for."""

    def __init__(self, entries: Iterable[Entry], encoder: "Encoder | None" = None) -> None:
        distinct = merged(entries)
        self._entries = {kind: [one for one in distinct if one.kind == kind] for kind in KINDS}
        self._encoder = encoder
        self._indexes: dict[Kind, Index] = {}

    def find(self, kind: Kind, query: str, k: int) -> list[Entry]:
        """The best `k`, however poorly they fit. Ties keep the catalog's order."""
        return [entry for entry, _ in self.scored(kind, query)[: max(k, 0)]]

    def scored(self, kind: Kind, query: str) -> list[tuple[Entry, float]]:
        """Every entry of a kind, best first. With BM25, 0 means that no word is shared."""
        if kind not in KINDS:
            raise InputError(f"no kind of entry is {kind!r}; use one of {', '.join(KINDS)}")
        if not (entries := self._entries[kind]):
            return []
        if kind not in self._indexes:
            texts = [entry.text for entry in entries]
            self._indexes[kind] = self._encoder.index(kind, texts) if self._encoder else Bm25(texts)
        scores = self._indexes[kind].scores(query)
        return sorted(zip(entries, scores, strict=True), key=lambda pair: -pair[1])


def open_retriever(
    entries: Iterable[Entry] = (),
    *,
    catalogs: Sequence[Path] = (),
    encoder: str | None = None,
    note: Callable[[str], None] = _log.warning,
) -> Retriever:
    """The built-in steps, `entries`, and what `catalogs` hold: catalog files, flows or folders.

    `encoder` is a hub name, a folder or "bm25"; TRELLIS_ENCODER is its default. `note` is told
    of each file in a folder that is passed over.
    """
    given = list(entries)
    taken = [entry.name for entry in given if entry.kind == "template"]
    known = [*steps(), *given, *read_sources(catalogs, note, taken).entries()]
    return Retriever(known, open_encoder(encoder))


def open_encoder(name: str | None = None) -> "Encoder | None":
    """None for BM25."""
    name = name or setting("TRELLIS_ENCODER") or BM25
    if name.lower() == BM25:
        return None

    from .encoder import Encoder

    return Encoder.open(name)
