"""The functions that RQ runs. Each takes an id, and finds the rest in Redis."""

from contextvars import ContextVar

from ringi.bot.core import Core
from ringi.bot.logcontext import handling

current_core: ContextVar[Core] = ContextVar("current_core")


def review(request_id: str) -> None:
    with handling(request_id):
        current_core.get().gate.intake.run_review(request_id)


def task(queue: str, subject: str) -> None:
    with handling(subject):
        current_core.get().background.tasks[queue].run(subject)
