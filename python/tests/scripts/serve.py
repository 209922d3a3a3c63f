"""Serves a folder by range on a port that it prints. Under /stalled/ it never answers; /moved/ redirects."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    # Connections stay open, so that a forked child inherits some.
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        name = Path(self.path).name
        if self.path.startswith("/stalled/"):
            threading.Event().wait()
        if self.path.startswith("/moved/"):
            return self.answer(302, {"Location": f"/{name}"})
        data = Path(sys.argv[1], name).read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = data[first : last + 1]
        self.answer(206, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(data)}", "ETag": '"1"'}, part)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
