"""An RQ worker that lives in a thread, so that one process can wait on many model calls."""

import logging
from collections.abc import Callable
from typing import Any

from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.registry import BaseRegistry
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

# RQ builds registries deep inside its maintenance, and their default penalty needs the main thread.
BaseRegistry.death_penalty_class = TimerDeathPenalty  # type: ignore[assignment]


class ThreadWorker(SimpleWorker):
    death_penalty_class = TimerDeathPenalty
    max_connection_wait_time = 1.0

    def __init__(self, queue: Queue, should_leave: Callable[[], bool]) -> None:
        self._should_leave = should_leave
        # A TTL of 16 s gives RQ's shortest dequeue timeout, 1 s, and dead registrations soon vanish.
        super().__init__(
            [queue],
            connection=queue.connection,
            serializer=JSONSerializer,
            worker_ttl=16,
            log_job_description=False,
        )

    def bootstrap(self, *_args: Any, **_kwargs: Any) -> None:
        """Registers, without the pubsub thread and the log handlers of a stand-alone worker."""
        self.register_birth()  # type: ignore[no-untyped-call]

    def heartbeat(self, *args: Any, **kwargs: Any) -> None:
        # RQ calls this before each wait for a job: the one place to leave its endless dequeue loop.
        if not args and not kwargs and self._should_leave():
            raise StopRequested
        super().heartbeat(*args, **kwargs)

    def _install_signal_handlers(self) -> None:
        """Signals belong to the main thread."""

    def _set_ip_address(self, connection: Any) -> None:
        """Hosted Redis often forbids CLIENT LIST, and the address is only for dashboards."""
        self.ip_address = "unknown"


logging.getLogger("rq.worker").setLevel(logging.WARNING)
