"""The one detector of secrets. Flows often hold a key outside any secret variable, so a text is
a secret if its name says so (`api_key: ...`) or its shape does (`Bearer ...`, `sk-...`)."""

import re
from collections.abc import Iterator
from typing import Any

from .values import PLACEHOLDER

HIDDEN = "[secret]"
SHORTEST = 4
"""A shorter text is too likely to turn up by chance."""

_SECRET_NAME = re.compile(
    r"(authorization|auth|cookie|[-_]key|apikey|token|secret|password|credentials?|signature)$",
    re.I,
)
_FIELD_KEY = re.compile(
    r"(?i)(?:^|[-_])(?:sort|order|group|partition|foreign|field|column)[-_]key$"
)
_ACCESS_KEY = re.compile(r"(?i)(?:api|app|access|auth|client|private|secret)[-_]key$")
_SHORTEST_KEY = 16
_NAMED = (
    re.compile(r"""[?&](?P<name>[\w-]+)=(?P<value>[^&\s"'\\]+)"""),  # In a URL.
    re.compile(  # At the start of a form's body.
        r"""(?:^|["'])(?P<name>[\w-]+)=(?P<value>[^&\s"'\\{]+)(?=[&"']|\s*$)"""
    ),
    re.compile(r"""["'](?P<name>[\w-]+)["']\s*:\s*["'](?P<value>[^"'\n]+)"""),  # In JSON or code.
    re.compile(r"""\b(?P<name>\w+) *= *["'](?P<value>[^"'\n]+)"""),  # In an assignment.
    re.compile(  # In Dify's lists of headers and parameters.
        r"^ *(?P<name>[\w-]+) *: *(?P<value>(?:(?i:bearer|basic|token) +)?\S+) *\r?$", re.M
    ),
)
_SHAPED = (
    re.compile(r"\b(?:Bearer|Basic) +((?=[\w.~+/=-]*[\d=])[\w.~+/=-]{8,})", re.A),
    re.compile(r"://([^/\s:@]{0,200}:([^/\s@]{1,200}))@"),  # A login, and its password.
    re.compile(r"\b(sk-[\w-]{8,})", re.A),
    re.compile(r"(eyJ[\w-]{5,4000}+(?:\.{1,2}[\w-]+){2,4})", re.A),  # A JSON Web Token.
    re.compile(  # The prefixes of Dify, Coze, GitHub, GitLab, Hugging Face and Slack.
        r"\b((?:sk|app|dataset|[ps]at|gh[opsu]|github_pat|glpat|hf|xox[abp])[-_]"
        r"(?=[\w-]*(?:\d|[A-Z][a-z]*[A-Z]))[\w-]{20,})",
        re.A,
    ),
)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
# These settings hold ids and checksums, which look as random as a key does.
_ID_NAME = re.compile(r"(?:(?:^|_)(?i:ids?|identifier|icon|icon_url|uri|datasets)|I[Dd]s?)$")


def is_secret_name(name: str, value: str) -> bool:
    """Whether a setting, header or parameter of this name holds a secret."""
    if PLACEHOLDER.fullmatch(without_scheme(value)):
        return False
    if name.lower() == "key":  # As often the name of a field as a key to an API.
        return len(value) >= _SHORTEST_KEY and bool(re.search(r"\d", value))
    return len(value) >= SHORTEST and name != "order_key" and bool(_SECRET_NAME.search(name))


def names_a_field(name: str, value: str = "") -> bool:
    """Whether this is a key as in `SORT_KEY: date`, whose value is an ordinary word elsewhere."""
    is_key = name.lower().endswith(("_key", "-key")) and not _ACCESS_KEY.search(name)
    return bool(_FIELD_KEY.search(name)) or (is_key and value.isalpha() and len(value) < 8)


def without_scheme(value: str) -> str:
    return re.sub(r"(?i)^(?:bearer|basic|token)\s+", "", value.strip())


def secrets_in(text: str, name: str = "") -> list[str]:
    """The secrets in a text, which is the value of the setting `name`.

    >>> secrets_in("https://example.com/?q=cats&api_key=hunter2")
    ['hunter2']
    """
    return list(dict.fromkeys(without_scheme(text[start:end]) for start, end in _spans(text, name)))


def hide_secrets(value: Any, name: str = "") -> Any:
    """A text or plain data, with `HIDDEN` in place of each secret."""
    if isinstance(value, dict):
        return {k: hide_secrets(v, name if k == "value" else str(k)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [hide_secrets(member, name) for member in value]
    if not isinstance(value, str):
        return value
    parts, done = [], 0
    for start, end in sorted(_spans(value, name)):
        if start >= done:
            parts += [value[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*parts, value[done:]])


def _spans(text: str, name: str) -> Iterator[tuple[int, int]]:
    if is_secret_name(name, text):
        yield 0, len(text)
    for found in (found for pattern in _NAMED for found in pattern.finditer(text)):
        if is_secret_name(found["name"], found["value"]):
            yield found.span("value")
    for found in (found for pattern in _SHAPED for found in pattern.finditer(text)):
        yield from found.regs[1:]
    for found in () if _ID_NAME.search(name) else _LONG_RUN.finditer(text):
        # Letters and digits alternate in a key, and not in a name or a number.
        if len(re.findall(r"\d+", found[0])) >= 3:
            yield found.span()
