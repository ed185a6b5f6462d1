"""RQ queues. A job carries one id; the truth about it is in the store."""

from typing import Any

from rq import Queue
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from ringi.bot.store.connection import Store
from ringi.bot.store.lease import Lease


class JobQueue:
    def __init__(self, store: Store, name: str, function: str, *arguments: str) -> None:
        self._store = store
        self._name = name
        self._function = function
        self._arguments = arguments  # They come before the subject.
        self.rq = Queue(
            f"{store.prefix}.{name}",
            connection=store.binary,
            serializer=JSONSerializer,
            death_penalty_class=TimerDeathPenalty,
        )

    def enqueue(self, subject: str, pipeline: Any = None) -> None:
        # RQ's timer cannot interrupt a blocking call, so jobs keep their own deadlines.
        self.rq.enqueue_call(
            self._function,
            args=(*self._arguments, subject),
            job_id=self._job_id(subject),
            timeout=-1,
            result_ttl=0,
            failure_ttl=3600,
            pipeline=pipeline,
        )

    def lease(self, subject: str) -> Lease:
        """Held by the worker that is running the job."""
        return Lease(self._store, f"{self._name}:{subject}")

    def lost(self, subjects: list[str]) -> list[str]:
        """Those whose job is neither waiting nor running."""
        waiting = set(self.rq.get_job_ids()) if subjects else set()
        return [s for s in subjects if self._job_id(s) not in waiting and not self.lease(s).is_taken()]

    def _job_id(self, subject: str) -> str:
        return f"{self._name}-{subject}"
