"""Prompts are Markdown files beside the code that owns them, with `$name` placeholders."""

from functools import cache
from pathlib import Path
from string import Template


@cache
def _template(path: Path) -> Template:
    return Template(path.read_text(encoding="utf-8"))


def prompt(owner: str, name: str, /, **values: object) -> str:
    """Fill `prompts/<name>.md` beside the file `owner`. Values are never expanded in turn."""
    return _template(Path(owner).parent / "prompts" / f"{name}.md").substitute(values).strip()
