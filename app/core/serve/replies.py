"""JSON requests and responses, with errors in the shape that OpenAI's clients read."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.responses import Response

from .questions import Refusal

M = TypeVar("M", bound=BaseModel)

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def parse(kind: type[M], body: bytes) -> M:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:3])) or "the body"
        raise Refusal(400, "invalid_request", f"{place}: {first['msg']}") from error


def reply(body: dict[str, Any], status: int = 200) -> Response:
    # ASCII, since a model can write half of a surrogate pair, which UTF-8 cannot hold.
    return Response(json.dumps(body), status, _HEADERS.get(status), "application/json")


def refuse(refusal: Refusal) -> Response:
    return reply(error_body(refusal), refusal.status)


def error_body(refusal: Refusal) -> dict[str, Any]:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    error = {"message": str(refusal), "type": kind, "param": None, "code": refusal.code}
    return {"error": error | ({"id": refusal.id} if refusal.id else {})}
