"""Joining the cluster at RAY_ADDRESS, or starting one that stays on this machine."""

import logging
import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from .....common.errors import InfrastructureError, InputError, require
from .....common.settings import setting

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name it holds on every system: Ray does not look for its own address by way of
    # a public one. A local cluster stays on loopback, and a joined one gives the driver its node's.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_STORE_BYTES = 128 * 2**20  # Messages are small. Ray's default is a third of the memory.


def require_ray() -> None:
    """Ray reads its settings as it is imported, so this looks for it without importing it."""
    if find_spec("ray") is None:
        require("ray", extra="ray")


@contextmanager
def cluster(local_cpus: int) -> Iterator[Any]:
    """The `ray` module, connected."""
    address = setting("RAY_ADDRESS") or "local"
    settings = dict(_SETTINGS)
    options: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    if address == "local":
        # The token keeps this machine's other users from running code in the cluster.
        settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        options |= {"num_cpus": local_cpus, "num_gpus": 0, "resources": {"TPU": 0}}
        options |= {"include_dashboard": False, "object_store_memory": _STORE_BYTES}
    elif address != "auto":
        _require_reachable(address)
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, settings))
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news among our results.
        ray = require("ray", extra="ray")
        stack.callback(ray.shutdown)
        # Ray has no setting for either. It records the command line, which can hold a database's
        # password. And with the dashboard and usage statistics off, it still starts a process
        # that asks the clouds' metadata addresses where it is.
        with (
            patch("ray._private.utils.get_entrypoint_name", return_value="trellis optimize"),
            patch("ray._private.node.Node.start_api_server"),
        ):
            try:
                ray.init(address, **options)
            except Exception as error:  # Ray raises plain Exception, among others.
                cause = str(error).strip().partition("\n")[0]
                doing = "start Ray" if address == "local" else f"join the Ray cluster at {address}"
                raise InfrastructureError(f"cannot {doing}: {cause}") from error
        yield ray


def _require_reachable(address: str) -> None:
    """Ray itself would try a dead address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.path or "@" in address:
        raise InputError("RAY_ADDRESS must be auto, or the head's HOST:PORT, such as head:6379")
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        cause = error.strerror or "no answer"
        raise InfrastructureError(f"cannot join the Ray cluster at {address}: {cause}") from error
