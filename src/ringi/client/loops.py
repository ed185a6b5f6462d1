"""The event loops on which an attached bot receives its clicks."""

import asyncio
from weakref import WeakSet

from ringi.client.errors import Rejected

CLICK_LOOPS: "WeakSet[asyncio.AbstractEventLoop]" = WeakSet()


def refuse_to_block_clicks() -> None:
    if asyncio._get_running_loop() in CLICK_LOOPS:
        raise Rejected(
            "This call would block the bot's event loop, so the click could never arrive. "
            "Make the gated function `async def`, or call it through asyncio.to_thread."
        )
