"""Where an authored flow and the files beside it go. Nothing is replaced unless the user asks."""

import os
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..common.errors import InputError
from ..common.outputs import require_writable
from ..flows.authoring import cases
from ..flows.platforms.files import SUFFIXES
from .flow_files import require_dify

_DRAFT = ".draft"
_LONGEST_STEM = 40


@dataclass(frozen=True)
class Files:
    flow: Path

    @property
    def drawing(self) -> Path:
        return self.flow.with_suffix(".svg")

    @property
    def cases(self) -> Path:
        return self.flow.with_suffix(cases.SUFFIX)

    @property
    def summary(self) -> Path:
        return self.flow.with_suffix(".review.txt")

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.flow, self.drawing, self.cases, self.summary

    def existing(self) -> list[Path]:
        return [path for path in self.paths if os.path.lexists(path)]


@dataclass(frozen=True)
class Destination:
    out: Path | None
    target: str
    source: Path | None = None
    """The flow that is being edited."""
    dify_version: str | None = None

    @classmethod
    def checked(
        cls,
        out: Path | None,
        target: str,
        source: Path | None = None,
        dify_version: str | None = None,
    ) -> "Destination":
        """Raises InputError now for whatever would stop the files from being written."""
        require_dify(target, dify_version)
        destination = cls(out, target, source, dify_version)
        require_writable(out or (source or Path("flow")).with_name("flow.yml"))
        if out is None:
            return destination
        suffix = SUFFIXES[target]
        if out.suffix.lower().replace(".yaml", ".yml") != suffix:
            raise InputError(f"{out}: the name of a {target} file ends in {suffix}")
        if not destination.in_place and (taken := Files(out).existing()):
            raise InputError(f"{taken[0]} exists: move it, or choose another --out")
        return destination

    @property
    def in_place(self) -> bool:
        return bool(
            self.out and self.source and self.out.exists() and self.out.samefile(self.source)
        )

    def files(self, name: str, *, draft: bool) -> Files:
        """A name that has been taken meanwhile gets a number, so that the work is not lost."""
        if self.out and self.in_place and not draft:
            return Files(self.out)
        path = self.out or self.source or Path(stem_of(name))
        stem = path.stem.removesuffix(_DRAFT) if draft or not self.out else path.stem
        suffix = self.out.suffix if self.out else SUFFIXES[self.target]
        first = 1
        if self.out is None and self.source and not path.stem.endswith(_DRAFT):
            numbered = re.fullmatch(r"(.+)-([1-9]\d?)", stem)
            stem, first = (numbered[1], int(numbered[2]) + 1) if numbered else (stem, 2)
        stems = (stem if number == 1 else f"{stem}-{number}" for number in count(first))
        choices = (Files(path.with_name(f"{one}{_DRAFT * draft}{suffix}")) for one in stems)
        return next(files for files in choices if not files.existing())


def stem_of(name: str) -> str:
    """A file's stem from a name that a model may have written."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:_LONGEST_STEM].rstrip("-") or "flow"


def unused(stem: str, suffix: str) -> Path:
    paths = (Path(f"{stem}{f'-{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def require_free(path: Path | None) -> None:
    require_writable(path or Path("flow.yml"))
    if path and os.path.lexists(path):
        raise InputError(f"{path} exists: move it, or choose another --out")
