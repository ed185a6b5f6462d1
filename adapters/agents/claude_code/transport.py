"""Takes the client's steps with the standard library, which loads far quicker than httpx."""

import http.client
import time
from contextlib import closing
from typing import cast
from urllib.parse import urlsplit

from ringi.client.steps import Call, Flow, NoReply, Outcome, Reply, Sleep

CONNECT_SECONDS = 3


def drive(flow: Flow[Outcome]) -> Outcome:
    """An interruption goes into the flow, which tidies up."""
    reply: Reply | None = None
    error: BaseException | None = None
    while True:
        try:
            step = flow.throw(error) if error else flow.send(reply)
        except StopIteration as end:
            return cast(Outcome, end.value)
        reply, error = None, None
        try:
            if isinstance(step, Sleep):
                time.sleep(step.seconds)
            else:
                reply = _send(step)
        except BaseException as raised:
            error = raised


def _send(call: Call) -> Reply:
    connected = False
    try:
        url = urlsplit(call.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        host = url.netloc.rpartition("@")[2]
        with closing(kind(host, timeout=min(call.timeout, CONNECT_SECONDS))) as connection:
            connection.connect()
            connected = True
            connection.sock.settimeout(call.timeout)
            path = f"{url.path}?{url.query}" if url.query else url.path
            connection.request(call.method, path, call.body, call.headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NoReply(getattr(error, "strerror", None) or str(error), sent=connected) from None
