"""The client's logic is written once, as generators that yield these steps for a driver to take."""

import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar, cast


class Call(NamedTuple):
    """Answered with a Reply, or with NoReply raised at the yield."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    timeout: float


class Sleep(NamedTuple):
    seconds: float


class Reply(NamedTuple):
    status: int
    body: bytes


class NoReply(Exception):
    def __init__(self, cause: str, *, sent: bool) -> None:
        super().__init__(cause)
        self.sent = sent  # Whether the gate may have acted on the call.


Outcome = TypeVar("Outcome")
Flow = Generator[Call | Sleep, Any, Outcome]


def take_steps(
    flow: Flow[Outcome], send: Callable[[Call], Reply], error: BaseException | None = None
) -> Outcome:
    """Blocks until the flow ends. An interruption goes into the flow, which tidies up."""
    reply = None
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
                reply = send(step)
        except BaseException as raised:
            error = raised
