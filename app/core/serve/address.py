"""Where the server listens, and whether it may do so with no token."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address

from ..common.errors import InputError


def is_loopback(host: str) -> bool:
    """Told from the text, since whoever owns any other name can point it at loopback."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def listen(host: str, port: int, token: str | None) -> socket.socket:
    host = host.strip("[]")
    if token is not None and not (token.isascii() and token.isprintable() and " " not in token):
        raise InputError("the token must be printable ASCII, with no spaces")
    if not token and not is_loopback(host):
        raise InputError(
            f"--host {host} can be reached from other machines, so it needs a token: "
            "set TRELLIS_TOKEN"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        number = error.errno or 0  # A name that does not resolve has a negative one.
        cause = os.strerror(number) if number > 0 else "there is no such host"
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
