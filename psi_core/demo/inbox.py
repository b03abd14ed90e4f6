"""A webhook on loopback that stands in for the team's chat."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import Any


@contextmanager
def inbox(receive: Callable[[dict[str, Any]], None]) -> Iterator[dict[str, str]]:
    """Passes each message to `receive`, and gives the variable that the demo's monitors send to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            receive(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"PSI_DEMO_WEBHOOK": f"json://127.0.0.1:{server.server_port}/demo"}
        finally:
            server.shutdown()
