"""After an edit, a credential goes only to the hosts that it went to before, unless the user asks.

Whoever wrote the edit, this is decided by comparing the two flows.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from ...llm.model import BadReply
from ..model import nodes
from ..model.flow import Flow
from ..model.references import uses
from ..model.scope import Scope
from ..model.secrets import hide_secrets, is_secret_name, secrets_in, without_scheme
from ..model.values import PLACEHOLDER, Ref, placeholders
from . import keywords

_ADDRESS = re.compile(r"(?i)(https?)://(?:[^/\s?]*@)?((?:\{\{#[^#]*#\}\}|[^/\s?#\"'\\])+)")
_KEEP = re.compile(
    r"(?i)\b(?:(?:keep|reuse)\w* (?:(?:using|sending|the|its|our|existing|current|same) )+|same )"
    r"(?:api[ -]|bearer |auth\w* )?(?:key|token|credential|secret|auth\w*|header|login)s?\b"
    r"(?! (?:secret|hidden|private|safe|out|in|as)\b)|"
    r"(?:保留|沿用|相同的).{0,6}(?:密钥|令牌|凭证|请求头)"
)
_BARE_HOST = re.compile(r"(?i)((?:[\w-]+\.)+(?:[a-z]+|\d+)(?::\d+)?)(?:/\S*)?")
_CALLS = re.compile(
    r"\b(?:requests|httpx)\.(?:get|post|put|patch|delete|head|request|Session|\w*Client)\b|"
    r"\bfrom (?:requests|httpx) import\b|\bimport (?:requests|httpx) as\b|\b(?:urlopen|fetch)\("
)
_ANY_VALUE = "a-value-1-long-enough"


def resolved(text: str, flow: Flow, *, secrets: bool = False) -> str:
    """The text, with the value of each environment variable. Secret ones stay unless asked for."""

    def value(found: re.Match[str]) -> str:
        ref = Ref.of(found[1])
        one = flow.environment.get(ref.variable) if ref.node == "env" else None
        return (
            str(one.value) if one and one.value and (secrets or one.type != "secret") else found[0]
        )

    return PLACEHOLDER.sub(value, text)


def withheld(before: Flow, after: Flow, change: str) -> tuple[Flow, list[str]]:
    """`after`, without the credentials that it would send to a new host, and a note on each.

    Raises BadReply if one cannot be taken out.
    """
    notes = []
    for name, (hosts, credentials) in _leaks(before, after, change).items():
        if isinstance(node := after.node(name), nodes.HttpRequest):
            after = after.with_node(_without(node, credentials))
        notes.append(
            f"{node.title or name} now calls {hosts}, so its old credential was left out: "
            'give it a new one, or say "keep the same key"'
        )
    for name, (hosts, _) in _leaks(before, after, change).items():
        raise BadReply(
            f"{name} would send a credential to {hosts}, which did not get it before: "
            'give it a new one, or say "keep the same key"'
        )
    return after, notes


def _leaks(before: Flow, after: Flow, change: str) -> dict[str, tuple[str, set[str]]]:
    """By node, the new hosts, and the texts in it that would take an old credential there."""
    asked = " ".join(keywords.affirmed(change))
    allowed: dict[str, set[str]] = defaultdict(set)
    allowed |= {f"env.{n}": set() for n, one in before.environment.items() if one.type == "secret"}
    old, new = Scope(before), Scope(after)
    for node in before.nodes:
        for _, credential in _credentials(node, old):
            hosts = _hosts(node, old)
            allowed[credential] |= hosts | {host.removeprefix("http://") for host in hosts}
    leaks = {}
    for node in after.nodes:
        hosts, kept = _hosts(node, new), set[str]()
        if _KEEP.search(asked):  # "The same key" is the node's own, or for a new node another's.
            owners = [old.nodes[node.id]] if node.id in old.nodes else before.nodes
            kept = {credential for one in owners for _, credential in _credentials(one, old)}
        found = {
            text: hosts - allowed[credential]
            for text, credential in _credentials(node, new, tuple(allowed))
            if credential in allowed and hosts - allowed[credential]
            if credential not in kept and not _is_given(credential, asked, before, after)
            if not _is_new_address(credential, before, after)
        }
        if found:
            shown = {_shown(host, after) for strange in found.values() for host in strange}
            leaks[node.id] = ", ".join(sorted(shown)), {*found}
    return leaks


def _shown(host: str, flow: Flow) -> str:
    bare = host.lower().removeprefix("http://")
    for name, one in flow.environment.items():
        secret = str(one.value).lower() if one.type == "secret" and one.value else ""
        if secret and bare and (bare in secret or secret in bare):
            return f"the host in {name}"
    return str(hide_secrets(host))


def _is_new_address(credential: str, before: Flow, after: Flow) -> bool:
    """Whether it is a secret variable that now holds another address, and so no old secret."""
    old, new = (flow.environment.get(credential.removeprefix("env.")) for flow in (before, after))
    value = str(new.value) if old and new and new.value != old.value else ""
    return bool(_ADDRESS.match(value) or _BARE_HOST.fullmatch(value))


def _is_given(credential: str, asked: str, before: Flow, after: Flow) -> bool:
    """Whether the change spells out the credential, its variable's name or a new value for it."""
    name = credential.removeprefix("env.")
    old, new = (flow.environment.get(name) for flow in (before, after))
    words = [name, *([str(new.value)] if old and new and new.value and new != old else [])]
    # A variable called `key` is not named by every use of that word.
    words = [word for word in words if not (word.isalpha() and word.islower())]
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", asked) for word in words)


def _settings(node: nodes.Node) -> Iterator[tuple[str, str]]:
    """Each text in a node's settings, with its name."""

    def leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict):
            own = value.get("key") if isinstance(value.get("key"), str) else name
            for key, member in value.items():
                yield from leaves(str(own if key == "value" else key), member)
        elif isinstance(value, list | tuple):
            for member in value:
                yield from leaves(name, member)

    return leaves("", node.model_dump(include={*node.settings()}))


def _feeders(refs: list[Ref], scope: Scope) -> list[nodes.Node]:
    """The templates, code and the like through which these variables are made."""
    found: dict[str, nodes.Node] = {}
    while refs:
        node = scope.nodes.get(refs.pop().node)
        if node and node.group == "data" and node.id not in found:
            found[node.id] = node
            refs += [use.ref for use in uses(node)]
    return list(found.values())


def _addresses(node: nodes.Node, flow: Flow) -> set[str]:
    texts = [text for _, text in _settings(node)]
    texts += [use.ref.placeholder for use in uses(node) if use.ref.node == "env"]
    texts = [resolved(text, flow, secrets=True) for text in texts]
    hosts = {_host(found) for text in texts for found in _ADDRESS.finditer(text)}
    if any(re.search(r"""://[{$%"']""", text) for text in texts):  # A variable gives the host.
        hosts |= {found[1].lower() for text in texts if (found := _BARE_HOST.fullmatch(text))}
    return hosts


def _calls_a_host(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Code) and bool(_CALLS.search(node.code))


def _host(found: re.Match[str]) -> str:
    return "http://" * (found[1].lower() == "http") + found[2].lower()


def _hosts(node: nodes.Node, scope: Scope) -> set[str]:
    """Where a node may send what it holds. A variable in a host's place counts as a host."""
    if not isinstance(node, nodes.HttpRequest):
        if isinstance(node, nodes.Tool | nodes.Agent) or _calls_a_host(node):
            feeders = _feeders([use.ref for use in uses(node)], scope)
            return {host for one in (node, *feeders) for host in _addresses(one, scope.flow)}
        return _addresses(node, scope.flow) if isinstance(node, nodes.Code) else set()
    url = resolved(node.url, scope.flow, secrets=True).strip()
    found = _ADDRESS.match(url)
    feeders = _feeders(placeholders(found[2] if found else url.partition("/")[0]), scope)
    further = (_addresses(one, scope.flow) for one in feeders)
    return {_host(found) if found else url.partition("/")[0]}.union(*further)


def _credentials(
    node: nodes.Node, scope: Scope, known: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Each credential that a node holds: the text that stands for it there, and what it is.

    One that is `known` is found wherever it has been put.
    """
    yield from _own(node, scope.flow, known)
    for use in uses(node):
        for feeder in _feeders([use.ref], scope):
            # Code that calls a host has used its key, and hands on only the reply.
            if not _calls_a_host(feeder):
                yield from ((use.ref.placeholder, c) for _, c in _own(feeder, scope.flow, known))


def _own(node: nodes.Node, flow: Flow, known: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for ref in (use.ref for use in uses(node)):
        one = flow.environment.get(ref.variable) if ref.node == "env" else None
        if one and (one.type == "secret" or is_secret_name(ref.variable, _ANY_VALUE)):
            yield ref.placeholder, str(ref)
        if one and one.value in known:
            yield ref.placeholder, one.value
    for name, text in _settings(node):
        pairs = [(name, text)]
        if name in ("headers", "query"):
            pairs = [(line.partition(":")[0], line.partition(":")[2]) for line in text.split("\n")]
        for key, value in pairs:
            if is_secret_name(key.strip(), _ANY_VALUE):
                yield from ((ref.placeholder, str(ref)) for ref in placeholders(value))
            literals = [*secrets_in(value.strip(), key.strip()), *(c for c in known if c in value)]
            for literal in map(without_scheme, literals):
                if not PLACEHOLDER.search(literal) and f"{{{{#{literal}#}}}}" not in value:
                    yield literal, literal


def _without(node: nodes.HttpRequest, credentials: set[str]) -> nodes.HttpRequest:
    def holds(value: object) -> bool:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return any(one in text for one in credentials)

    def lines(text: str) -> str:
        return "\n".join(line for line in text.split("\n") if not holds(line))

    address, mark, query = node.url.partition("?")
    address = re.sub(r"(?<=//)[^/]*@", lambda login: "" if holds(login[0]) else login[0], address)
    query = "&".join(pair for pair in query.split("&") if not holds(pair))
    return node.but(
        url=address + (mark + query if query else ""),
        headers=lines(node.headers),
        query=lines(node.query),
        authorization=None if holds(node.authorization) else node.authorization,
    )
