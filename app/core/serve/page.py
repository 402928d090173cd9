"""The page at `/`. It is the same for every server, and asks for its data with the token."""

from dataclasses import asdict
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ..report.page import content_policy, style_and_script
from .guard import PAGE
from .replies import reply
from .suggestions import Introduction

_ASSETS = Path(__file__).parent / "assets"
_POLICY = "connect-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"


def routes(introduction: Introduction, *, keeps_feedback: bool) -> list[Route]:
    style, script = style_and_script(_ASSETS)
    html = (_ASSETS / "page.html").read_text("utf-8").format(style=style, script=script)
    headers = {
        "Content-Security-Policy": f"{content_policy(style, script)}; {_POLICY}",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }

    async def page(_: Request) -> Response:
        return HTMLResponse(html, headers=headers)

    async def about(_: Request) -> Response:
        return reply(asdict(introduction) | {"keeps_feedback": keeps_feedback})

    return [Route(PAGE, page), Route("/v1/about", about)]
