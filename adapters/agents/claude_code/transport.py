"""Takes the client's steps with the standard library, which loads far quicker than httpx."""

import socket
from contextlib import closing, suppress
from typing import Any
from urllib.parse import SplitResult, urlsplit

from ringi.client.steps import Call, Flow, NoReply, Outcome, Reply, take_steps

CONNECT_SECONDS = 3
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


def drive(flow: Flow[Outcome]) -> Outcome:
    return take_steps(flow, _send)


def _send(call: Call) -> Reply:
    connected = False
    try:
        url = urlsplit(call.url)
        path = f"{url.path}?{url.query}" if url.query else url.path
        if url.scheme != "http" or url.hostname not in _THIS_MACHINE:
            return _send_far(call, url, path)
        # Loading http.client, or the codec for a host given as text, takes longer than the gate's verdict.
        address: Any = (url.hostname.encode(), url.port or 80)
        with socket.create_connection(address, min(call.timeout, CONNECT_SECONDS)) as connection:
            connected = True
            connection.settimeout(call.timeout)
            body = call.body or b""
            headers = call.headers | {"Host": url.netloc, "Content-Length": str(len(body))}
            # In HTTP/1.0 a reply has no chunks, and ends with the connection.
            lines = [f"{call.method} {path} HTTP/1.0", *(f"{name}: {text}" for name, text in headers.items())]
            with suppress(ConnectionError):  # The gate may refuse, and say why, before it has read the body.
                connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            reply = b""
            with suppress(ConnectionResetError):
                while more := connection.recv(1 << 20):
                    reply += more
        head, _, content = reply.partition(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1."):
            raise NoReply("no HTTP reply came", sent=True)
        return Reply(int(head[9:12]), content)
    except (OSError, ValueError) as error:
        raise NoReply(getattr(error, "strerror", None) or str(error), sent=connected) from None


def _send_far(call: Call, url: SplitResult, path: str) -> Reply:
    import http.client

    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connected = False
    try:
        with closing(kind(url.netloc.rpartition("@")[2], timeout=CONNECT_SECONDS)) as connection:
            connection.connect()
            connected = True
            connection.sock.settimeout(call.timeout)
            connection.request(call.method, path, call.body, call.headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())
    except (OSError, http.client.HTTPException) as error:
        raise NoReply(getattr(error, "strerror", None) or str(error), sent=connected) from None
