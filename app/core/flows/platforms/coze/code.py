"""Coze calls `main(args)`, and Dify `main(name, ...)`. Converted code gets an adapter function."""

import keyword
import re
from collections.abc import Iterable

from .values import SUCCESS, Unmapped

_NOTE = "Added by Trellis:"
_PYTHON_MAIN = re.compile(r"^(async\s+)?def\s+main\b", re.M)
_SCRIPT_MAIN = re.compile(r"(async\s+)?function\s+main\b")
_SCRIPT_TYPES = re.compile(r"(function coze_main\s*\([^:)]*):\s*Args\s*\)(\s*:\s*Promise<\w+>)?")

_FOR_COZE = {
    "python3": f"""

# {_NOTE} Coze passes the variables in args.params.
async def main(args: Args) -> Output:
    return flow_main(**args.params)
""",
    "javascript": f"""

// {_NOTE} Coze passes the variables in params.
async function main({{ params }}: Args): Promise<Output> {{
    return flow_main(params);
}}
""",
}
_ARGS = f"""# {_NOTE} the names that Coze provides.
class Args:
    def __init__(self, params):
        self.params = params


Output = dict

"""


def added_lines(code: str) -> int:
    """How many lines the adapter has put above the author's own."""
    return _ARGS.count("\n") if code.startswith(_ARGS) else 0


def to_coze(code: str, language: str) -> str:
    python = language == "python3"
    if "coze_main" in code and _NOTE in code:
        own = code.removeprefix(_ARGS).rpartition(f"\n\n{'#' if python else '//'} {_NOTE}")[0]
        if own:
            return re.sub(r"(async )?(def|function) coze_main\b", r"async \2 main", own, count=1)
    pattern, word = (_PYTHON_MAIN, "def") if python else (_SCRIPT_MAIN, "function")
    return pattern.sub(rf"\1{word} flow_main", code) + _FOR_COZE[language]


def from_coze(code: str, language: str, inputs: Iterable[str], outputs: Iterable[str]) -> str:
    """Coze takes the outputs that are declared and ignores the rest. Dify wants exactly those."""
    if code.endswith(_FOR_COZE[language]):
        own = code.removesuffix(_FOR_COZE[language])
        return re.sub(r"\b(def|function) flow_main\b", r"\1 main", own)
    inputs = list(inputs)
    if not (_PYTHON_MAIN if language == "python3" else _SCRIPT_MAIN).search(code):
        raise Unmapped("its code declares no function main")
    waits = re.search(r"\bawait\b", code) is not None
    prefix = "async " if waits else ""
    if language == "python3":
        if not all(name.isidentifier() and not keyword.iskeyword(name) for name in inputs):
            raise Unmapped("an input's name cannot be a Python parameter")
        call = f"coze_main(Args({{{', '.join(f'{name!r}: {name}' for name in inputs)}}}))"
        call = (
            f"import asyncio\n\n    _given = asyncio.run({call})" if waits else f"_given = {call}"
        )
        picked = ", ".join(
            f"{k!r}: {'True' if k == SUCCESS else f'_given.get({k!r})'}" for k in outputs
        )
        own = _PYTHON_MAIN.sub(f"{prefix}def coze_main", code)
        return (
            f"{_ARGS}{own}\n\n# {_NOTE} calls the code above as Coze would.\n"
            f"def main({', '.join(inputs)}) -> dict:\n    {call}\n    return {{{picked}}}\n"
        )
    own = _SCRIPT_TYPES.sub(r"\1)", _SCRIPT_MAIN.sub(f"{prefix}function coze_main", code))
    names = ", ".join(inputs)
    picked = ", ".join(f"{k}: {'true' if k == SUCCESS else f'_given.{k} ?? null'}" for k in outputs)
    return (
        f"{own}\n\n// {_NOTE} calls the code above as Coze would.\n"
        f"{prefix}function main({{ {names} }}) {{\n"
        f"    const _given = {'await ' * waits}coze_main({{ params: {{ {names} }} }});\n"
        f"    return {{ {picked} }};\n}}\n"
    )
