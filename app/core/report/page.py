"""A run as one HTML file, which loads nothing else."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from ..common.files import write_atomic
from ..search.history import History, Round, read_run
from ..search.results import front
from ..store.folder import REPORT
from . import drawing, words
from .charts import front_chart, score_chart
from .rows import table_data, trace_packs
from .tree import HEIGHT, tree_lines
from .workflows import Shown, diff, shown

_ASSETS = Path(__file__).parent / "assets"


def write_report(
    folder: Path, history: History | None = None, show: Callable[[str], Shown] = shown
) -> Path:
    """Write the report of the run in `folder`, finished or not. Pass `history` if it is at hand."""
    path = folder / REPORT
    write_atomic(path, render(history or read_run(folder), show))
    return path


def render(history: History, show: Callable[[str], Shown] = shown) -> str:
    def fate(node: Round) -> str:
        if node is history.best:
            return "winner" if history.result else "leading"
        return "unfinished" if node.verdict is None else "kept" if node.kept else "dropped"

    style, script = style_and_script(_ASSETS)
    return _page().render(
        history=history,
        fate=fate,
        verdict=words.verdict(history),
        comparison=words.comparison(history),
        estimates=history.estimates(),
        front=front(history),
        score_chart=score_chart(history),
        front_chart=front_chart(history),
        tree=tree_lines(history),
        workflows={number: show(node.edit.workflow) for number, node in history.rounds.items()},
        data=table_data(history),
        packs=trace_packs(history),
        style=style,
        script=script,
        policy=content_policy(style, script),
    )


def style_and_script(folder: Path) -> tuple[str, str]:
    """A folder's `page.css` after the theme, and its `page.js`."""
    files = _ASSETS / "theme.css", folder / "page.css", folder / "page.js"
    theme, style, script = (file.read_text("utf-8") for file in files)
    return theme + style, script


def content_policy(style: str, script: str) -> str:
    """Everything is escaped. Should that ever fail, the browser still runs and loads nothing."""
    return (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


@cache
def _page() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(percent="{:.0%}".format, number="{:,.0f}".format)
    environment.globals.update(words=words, diff=diff, drawing=drawing)
    environment.globals.update(line_height=HEIGHT)
    return environment.get_template("page.html")


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
