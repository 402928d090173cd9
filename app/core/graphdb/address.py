"""Where a Neo4j server is, and who connects. The password is kept out of every message."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from ..common.errors import InputError
from ..common.settings import setting

_SCHEMES = {name + tls for name in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")}


@dataclass(frozen=True)
class Address:
    uri: str
    username: str
    password: str | None = field(repr=False)
    database: str | None

    @classmethod
    def parse(
        cls, uri: str, username: str | None, password: str | None, database: str | None
    ) -> Self:
        """Each part comes from its argument, or else the URI, or else its `GRAPH_DB_*` variable."""
        scheme, _, rest = uri.strip().partition("://")
        scheme = scheme.lower()
        if scheme not in _SCHEMES:
            raise InputError(f"{scheme}:// is not a Neo4j address: use bolt:// or neo4j://")
        # Split here, since a URL parser would take a password's / or # for the end of the host.
        credentials, _, place = rest.rpartition("@")
        user, _, secret = credentials.partition(":")
        try:
            parts = urlsplit(f"//{place}")
            host, port = parts.hostname, parts.port or setting("GRAPH_DB_PORT") or 7687
            if not host or not 0 < int(port) < 65536:
                raise ValueError
        except ValueError:
            raise InputError(
                f"the Neo4j address has no valid host and port: write {scheme}://HOST:PORT"
            ) from None
        return cls(
            f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}",
            username or unquote(user) or setting("GRAPH_DB_USERNAME") or "neo4j",
            password or unquote(secret) or setting("GRAPH_DB_PASSWORD"),
            database or unquote(parts.path.strip("/")) or setting("GRAPH_DB_NAME"),
        )
