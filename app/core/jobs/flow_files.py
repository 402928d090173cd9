"""Reading, writing and repairing Dify and Coze flows. No model is called."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..common.errors import InputError
from ..common.files import write_atomic
from ..common.findings import Finding
from ..common.outputs import require_apart
from ..flows.model.changes import Repair
from ..flows.model.flow import Flow
from ..flows.platforms.dify import require_version
from ..flows.platforms.files import SUFFIXES, LoadedFlow, files_in, read_file, render, unreadable
from .forms import awaitable
from .inputs import AnyPath

Format = Literal["flow", "dify", "coze", "coze-studio", "chat2workflow"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WrittenFlow:
    """A flow's new file. It can stand for that file wherever a flow is taken."""

    out: Path
    source_format: str
    format: str
    changes: list[Repair]
    """What had to be corrected in the source."""
    losses: list[str]
    """What the new format cannot express."""
    findings: list[Finding] = field(repr=False)
    """What `check` finds in the flow."""

    def __fspath__(self) -> str:
        return str(self.out)


def read_flow(path: AnyPath) -> LoadedFlow:
    """Read a Dify, Coze, Chat2Workflow or Trellis flow. The content tells which it is.

    Args:
        path: The file.

    Example:
        >>> loaded = read_flow("letters.yml")
        >>> loaded.format, loaded.flow.nodes[0].type
        ('flow', 'start')
    """
    return read_file(Path(path).expanduser())


def write_flow(
    flow: LoadedFlow | Flow | AnyPath,
    out: AnyPath,
    to: Format | None = None,
    *,
    dify_version: str | None = None,
) -> WrittenFlow:
    """Write a flow in any format, and name whatever that format cannot express.

    Args:
        flow: A flow's file, what `read_flow` returned, or the `flow` in that.
        out: The file to write.
        to: The format. By default the flow's own if `out` has its ending, or else the platform's
            that has: Dify for .yml, Coze for .zip, and Chat2Workflow for .json.
        dify_version: The DSL version that a Dify file states, for a Dify older than the current
            one. By default a flow from Dify keeps its own.

    Example:
        >>> write_flow("letters.yml", "letters.zip").format
        'coze'
    """
    out = Path(out).expanduser()
    if isinstance(flow, Flow):
        flow = LoadedFlow(flow, "flow")
    elif not isinstance(flow, LoadedFlow):
        require_apart([out], [Path(flow).expanduser()])
        flow = read_flow(flow)
    suffix = out.suffix.lower().replace(".yaml", ".yml")
    fitting = (f for f in (flow.format, "dify", *SUFFIXES) if SUFFIXES[f] == suffix)
    target: str = to or next(fitting, "")
    if target not in SUFFIXES:
        raise InputError(f"{out}: name the format to write: one of {', '.join(SUFFIXES)}")
    require_dify(target, dify_version)
    content, losses = render(flow.flow, target, dify_version)
    write_atomic(out, content)
    if suffix != SUFFIXES[target]:
        _log.info("a %s file usually ends in %s", target, SUFFIXES[target])
    changes = [fault.change for fault in flow.format_faults]
    findings = flow.without_format_faults().findings(target)
    return WrittenFlow(out, flow.format, target, changes, losses, findings)


aread_flow, awrite_flow = awaitable(read_flow), awaitable(write_flow)


def fix_flows(
    paths: list[Path], folder: Path, to: str, dify_version: str | None = None
) -> Iterator[tuple[Path, WrittenFlow | Finding]]:
    """Each file with its repaired copy in `folder`, or with the reason why it is unreadable."""
    require_dify(to, dify_version)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file, and --out names a folder")
    # An earlier run may have left its results inside a folder that is given.
    is_nested = any(path.resolve() in folder.resolve().parents for path in paths)
    sources = [
        file
        for file in files_in(paths)
        if file in paths or not (is_nested and folder.resolve() in file.resolve().parents)
    ]
    targets = [folder / f"{stem}{SUFFIXES[to]}" for stem in _distinct_stems(sources)]
    require_apart(targets, sources)
    for source, target in zip(sources, targets, strict=True):
        try:
            loaded, changes = read_file(source).repaired()
            content, losses = render(loaded.flow, to, dify_version)
            findings = loaded.findings(to)
        except InputError as error:
            yield source, unreadable(error, source)
            continue
        write_atomic(target, content)
        yield source, WrittenFlow(target, loaded.format, to, changes, losses, findings)


def require_dify(target: str, version: str | None) -> None:
    if version is not None:
        if target != "dify":
            raise InputError(f"a DSL version is for Dify files, and this one is for {target}")
        require_version(version)


def _distinct_stems(files: list[Path]) -> Iterator[str]:
    """Each file keeps its stem. A later one with the same stem gets a number."""
    stems, used = {file.stem.casefold() for file in files}, set()
    for file in files:
        stem, number = file.stem, 1
        while stem.casefold() in used or (number > 1 and stem.casefold() in stems):
            number += 1
            stem = f"{file.stem}-{number}"
        used.add(stem.casefold())
        yield stem
