"""The functions that RQ runs. Each takes an id, and finds the rest in Redis."""

from contextvars import ContextVar

from ringi.bot.core import Core

current_core: ContextVar[Core] = ContextVar("current_core")


def review(request_id: str) -> None:
    current_core.get().gate.intake.run_review(request_id)


def task(queue: str, subject: str) -> None:
    current_core.get().background.tasks[queue].run(subject)
