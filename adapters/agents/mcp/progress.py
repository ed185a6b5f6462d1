"""One call's progress: Ringi's while it waits, then the server's. The protocol wants it always to grow."""

import anyio
from mcp import ServerSession

from ringi.client.request import Request

TICK_SECONDS = 2


class Progress:
    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._ticks = 0
        self._last = -1.0
        self._waiting_for: str | None = "Ringi is reviewing this call."
        self._changed = anyio.Event()

    def on_wait(self, request: Request) -> None:
        if request.state != "reviewing":
            self._waiting_for = f"Waiting for {request.fields['requester']} to answer request {request.id}."
            self._changed.set()

    def stop_waiting(self) -> None:
        self._waiting_for = None

    async def tick(self) -> None:
        while True:
            with anyio.move_on_after(TICK_SECONDS):
                await self._changed.wait()
            self._changed = anyio.Event()
            if self._waiting_for is None:
                return
            self._ticks += 1
            await self._send(self._ticks - 1, None, self._waiting_for)

    async def forward(self, progress: float, total: float | None, message: str | None) -> None:
        await self._send(self._ticks + progress, None if total is None else self._ticks + total, message)

    async def _send(self, progress: float, total: float | None, message: str | None) -> None:
        if progress > self._last:
            self._last = progress
            await self._session.report_progress(progress, total, message)
