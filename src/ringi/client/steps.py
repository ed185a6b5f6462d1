"""The client's logic is written once, as generators that yield these steps for a driver to take."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar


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
