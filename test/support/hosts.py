"""A loopback HTTP host that echoes each request, with `?status=`, or redirects it to `?to=`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(dict(self.headers))
        query = parse_qs(urlsplit(self.path).query)
        onward = query.get("to")
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        body = json.dumps({"path": self.path, "headers": dict(self.headers), "sent": sent})
        self.send_response(302 if onward else int(query.get("status", [200])[0]))
        self.send_header(*(("location", onward[0]) if onward else ("content-type", "text/plain")))
        self.end_headers()
        self.wfile.write(body.encode() + b"\xff" * self.path.startswith("/raw"))

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def echo_host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
