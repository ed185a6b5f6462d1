"""Runs a tool's asynchronous work under its deadline and its stop."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Interrupted(Exception):
    """The message says why the work was stopped."""


def run_until(work: Coroutine[Any, Any, T], stop: threading.Event, seconds: float) -> T:
    async def supervise() -> T:
        task = asyncio.create_task(work)
        deadline = asyncio.get_running_loop().time() + seconds
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            if stop.is_set():
                raise Interrupted("The turn was stopped.")
            if asyncio.get_running_loop().time() >= deadline:
                raise Interrupted(f"It took longer than {seconds:g} s.")
        return task.result()

    return asyncio.run(supervise())  # On its way out, this cancels the task and lets it clean up.
