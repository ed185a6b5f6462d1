"""Wakes a process's waiters from one subscription, so that none holds a thread or a connection."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import redis

from ringi.bot.core import Core

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 0.25
QUIET_SECONDS = 4


class Changes:
    """Use it only from the server's event loop."""

    def __init__(self, core: Core) -> None:
        self._store = core.store
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._subscribed = True  # So that a failure at the start is logged too.
        self.closing = False

    @contextmanager
    def watch(self, key: str) -> Iterator[asyncio.Event]:
        """An event, set whenever the request id or requester `key` may have changed.

        Clear it, then read, then wait: in that order no change is missed.
        """
        changed = asyncio.Event()
        watchers = self._watchers.setdefault(key, set())
        watchers.add(changed)
        try:
            yield changed
        finally:
            watchers.remove(changed)
            if not watchers:
                del self._watchers[key]

    def close(self) -> None:
        self.closing = True
        self._wake(list(self._watchers))

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        listener = asyncio.create_task(self._keep_listening())
        try:
            yield
        finally:
            self.close()
            listener.cancel()
            await asyncio.wait([listener])

    def _wake(self, keys: list[str]) -> None:
        for key in keys:
            for changed in self._watchers.get(key, ()):
                changed.set()

    async def _keep_listening(self) -> None:
        while not self.closing:
            try:
                await self._listen()
            except (redis.RedisError, OSError) as error:
                if self._subscribed:
                    log.warning("Lost the subscription to Redis (%s); reconnecting.", type(error).__name__)
                self._subscribed = False
                await asyncio.sleep(RECONNECT_SECONDS)

    async def _listen(self) -> None:
        async with self._store.async_redis() as client, client.pubsub() as subscription:
            await subscription.subscribe(self._store.changes_channel)
            pinged = False
            while not self.closing:
                message = await subscription.get_message(timeout=QUIET_SECONDS)
                if message is None:
                    # A connection that a firewall dropped looks just like a quiet one.
                    if pinged:
                        raise redis.TimeoutError
                    await subscription.ping()
                elif message["type"] == "subscribe":
                    # Whatever was published before this moment was missed.
                    self._subscribed = True
                    self._wake(list(self._watchers))
                elif message["type"] == "message":
                    self._wake(message["data"].split())
                pinged = message is None
