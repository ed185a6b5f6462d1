"""A claimed approval, whose lease is renewed until its result is reported."""

import threading
from contextlib import suppress
from typing import Any

from ringi.client.attempt import Attempt
from ringi.client.drivers import drive
from ringi.client.errors import GateUnreachable, Rejected
from ringi.client.request import Request
from ringi.client.steps import Flow

ERROR_CHARACTERS = 500


class Approval:
    """The right to run one action, once."""

    def __init__(self, attempt: Attempt, request: Request) -> None:
        self.request = request
        """As it was claimed; after the block, as it ended."""
        self.input: dict[str, Any] = request.action["input"]
        """What to run. It differs from what was proposed if the requester revised it."""
        self.ok = True
        """Set it to False for a failure that raises nothing."""
        self.evidence: Any = None
        """What shows the outcome, such as `{"message_id": …}`."""
        self._attempt = attempt
        self._ended = threading.Event()
        # A thread even for async callers, whose action may block the loop.
        threading.Thread(target=self._keep_lease, name="ringi-lease", daemon=True).start()

    def _keep_lease(self) -> None:
        interval = self.request.fields["lease_seconds"] / 4
        with suppress(Rejected):  # The lease has lapsed, and the result will correct the record.
            while not self._ended.wait(interval):
                with suppress(GateUnreachable):
                    drive(self._attempt.renew(self.request.id, interval))

    def _finish(self, error: BaseException | None) -> Flow[None]:
        self._ended.set()
        result = {"ok": bool(self.ok) and error is None, "evidence": self.evidence}
        interrupted = error is not None and not isinstance(error, Exception)
        if error is not None:
            cause = f"{type(error).__name__}: {error}".strip(": ")[:ERROR_CHARACTERS]
            result["stopped" if interrupted else "error"] = cause
        ended = yield from self._attempt.report(self.request.id, result, hurried=interrupted)
        self.request = ended or self.request
