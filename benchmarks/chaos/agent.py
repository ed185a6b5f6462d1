"""An agent's process. Each line of input starts an executor on the real client; its output is their log."""

import json
import logging
import os
import sys
import threading
import time

import ringi


def log(order, what, **fields):
    """One write, which has left this process before anything else happens."""
    line = {"what": what, "at": time.time(), "job": order["job"], "executor": order["executor"], **fields}
    os.write(1, f"{json.dumps(line)}\n".encode())


def execute(client, order):
    def heard(request):
        log(order, "heard", request=request.id, state=request.state, expires_at=request.fields["expires_at"])

    options = order["options"] | {"idempotency_key": order["job"], "on_wait": heard}
    with client.approval(order["tool"], order["input"], **options) as approval:
        log(order, "ran", request=approval.request.id, input=approval.input)
        time.sleep(order["seconds"])
        approval.evidence = {"job": order["job"]}
    heard(approval.request)


def cancel(client, order):
    log(order, "heard", request=order["cancel"], state=client.cancel(order["cancel"]).state)


def serve(client, order):
    try:
        (cancel if "cancel" in order else execute)(client, order)
    except ringi.NotApproved as refusal:
        if refusal.request:
            log(order, "heard", request=refusal.request.id, state=refusal.request.state)
        log(order, "ended", refusal=type(refusal).__name__, message=str(refusal))
    except Exception as error:
        log(order, "ended", refusal="crash", message=repr(error))
    else:
        log(order, "ended", refusal=None)


if __name__ == "__main__":
    logging.basicConfig(filename="agents.log")
    shared = ringi.Client()
    for text in sys.stdin:
        threading.Thread(target=serve, args=(shared, json.loads(text)), daemon=True).start()
