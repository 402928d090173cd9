"""The HTTP node, in both directions."""

import re
from collections.abc import Iterable
from typing import Any

from ...model.nodes import HttpRequest
from ...model.values import PLACEHOLDER, Ref
from .read_state import ReadState
from .values import Data, Unmapped, named, typed
from .write_state import WriteState

_BODIES = {
    "JSON": "json",
    "RAW_TEXT": "raw-text",
    "FORM_DATA": "form-data",
    "FORM_URLENCODED": "x-www-form-urlencoded",
}
_OUTPUTS = {"body": "string", "statusCode": "integer", "headers": "string"}


def read_http(key: str, given: Data, reading: ReadState) -> HttpRequest:
    def fields(entries: Any) -> dict[str, str]:
        texts = {name: reading.text(key, slot) for name, slot in named(entries).items()}
        return {name: reading.template(key, text, {}) for name, text in texts.items()}

    headers, query = fields(given.get("headers")), fields(given.get("params"))
    auth, authorization = given.get("auth") or {}, None
    if auth.get("authOpen") and auth["authType"] == "BEARER_AUTH":
        token = fields(auth["authData"]["bearerTokenData"]).get("token", "")
        authorization = {"type": "api-key", "config": {"type": "bearer", "api_key": token}}
    elif auth.get("authOpen"):
        if auth["authType"] != "CUSTOM_AUTH":
            raise Unmapped(f"it signs in by {auth['authType']}")
        custom = auth["authData"]["customData"]
        name, value = fields(custom["data"]).values()
        (query if custom.get("addTo") == "query" else headers)[name] = value
    kind, body = (given.get("body") or {}).get("bodyType") or "EMPTY", None
    if kind != "EMPTY":
        if kind not in _BODIES:
            raise Unmapped("it uploads a file")
        data = given["body"]["bodyData"]
        if kind.startswith("FORM"):
            parts = fields(
                data["formData"]["data"] if kind == "FORM_DATA" else data["formURLEncoded"]
            )
        else:
            parts = {
                "": reading.template(key, data.get("json" if kind == "JSON" else "rawText"), {})
            }
        items = [{"key": name, "type": "text", "value": text} for name, text in parts.items()]
        body = {"type": _BODIES[kind], "data": items}
    reading.alias(key, "statusCode", "status_code")
    return HttpRequest(
        id=key,
        method=given["apiInfo"]["method"].lower(),
        url=reading.template(key, given["apiInfo"]["url"], {}),
        headers="\n".join(f"{name}:{value}" for name, value in headers.items()),
        query="\n".join(f"{name}:{value}" for name, value in query.items()),
        body=body,
        authorization=authorization,
        retries=(given.get("setting") or {}).get("retryTimes") or 0,
    )


def write_http(node: HttpRequest, writing: WriteState) -> Data:
    def inline(found: re.Match[str]) -> str:
        value = writing.slot(Ref.of(found[1]))["value"]
        if isinstance(value, dict) and "ref_node" in value:
            return f"{{{{block_output_{value['ref_node']}.{value['path']}}}}}"
        return writing.constant(node, Ref.of(found[1]))

    def fields(pairs: Iterable[tuple[str, ...]]) -> list[Data]:
        trimmed = ((name.strip(), value.strip()) for name, value in pairs)
        return [
            {"name": name, "input": writing.whole(node, text)} for name, text in trimmed if name
        ]

    headers, query = (
        [line.partition(":")[::2] for line in text.split("\n")]
        for text in (node.headers, node.query)
    )
    auth: Data = {"authOpen": False, "authType": "BEARER_AUTH", "authData": {}}
    if node.authorization and node.authorization.get("type") == "api-key":
        config = node.authorization.get("config") or {}
        secret = config.get("api_key") or ""
        if config.get("type") == "bearer":
            auth |= {"authOpen": True, "authData": {"bearerTokenData": fields([("token", secret)])}}
        else:
            scheme = "Basic " if config.get("type") == "basic" else ""
            headers.append((config.get("header") or "Authorization", scheme + secret))
    body = node.body or {}
    parts = body.get("data") or []
    parts = [{"value": parts}] if isinstance(parts, str) else parts
    texts = [(p.get("key") or "", p.get("value") or "") for p in parts if p.get("type") != "file"]
    if len(texts) < len(parts):
        writing.lose(node, "the files in its body are left out")
    if "files" in writing.wanted[node.id]:
        writing.lose(node, "Coze's node does not give files, which a later node reads")
    kind = next((theirs for theirs in _BODIES if _BODIES[theirs] == body.get("type")), "EMPTY")
    data: Data = {}
    if kind.startswith("FORM"):
        form = fields(texts)
        data = {"formData": {"data": form}} if kind == "FORM_DATA" else {"formURLEncoded": form}
    elif kind != "EMPTY":
        text = PLACEHOLDER.sub(inline, "".join(value for _, value in texts))
        data = {"json" if kind == "JSON" else "rawText": text}
    setting = writing.kept(node).get("setting") or {"timeout": 120}
    return {
        "apiInfo": {"method": node.method.upper(), "url": PLACEHOLDER.sub(inline, node.url)},
        "headers": fields(headers),
        "params": fields(query),
        "auth": auth,
        "body": {"bodyType": kind, "bodyData": data},
        "setting": setting | {"retryTimes": node.retries},
        "node_outputs": {name: typed(kind) for name, kind in _OUTPUTS.items()},
    }
