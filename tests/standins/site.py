"""A web site on loopback. Names are answered here, so no test looks one up or leaves the machine."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from ringi.config.bot import Fetch

HOST = "news.example.com"


class Site:
    def __init__(self):
        self.pages = {}  # Path to (status, headers, bytes).
        self.visits = []  # (Host header, path).
        self.names = {HOST: ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"], "localhost": ["127.0.0.1"]}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self._real, self._patch = socket.getaddrinfo, patch("socket.getaddrinfo", self._look_up)
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()
        self._server.shutdown()
        self._server.server_close()

    def settings(self):
        return {"fetch": Fetch(private=(HOST,))}

    def serve(self, path, body="", status=200, **headers):
        """Returns the page's URL."""
        headers = {"Content-Type": "text/html; charset=utf-8"} | {
            k.replace("_", "-").title(): v for k, v in headers.items()
        }
        self.pages[path] = status, headers, body if isinstance(body, bytes) else body.encode()
        return f"http://{HOST}:{self.port}{path}"

    def _look_up(self, host, *rest, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [entry for number in self.names[name] for entry in self._real(number, *rest, **options)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.site.visits.append((self.headers["Host"], self.path))
        status, headers, body = self.server.site.pages.get(self.path, (404, {}, b"No such page"))
        with suppress(ConnectionError):  # The caller has read enough.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        """Keeps test output clean."""
