"""The connection to Redis, its key space and its clock."""

from typing import Any

import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

from ringi.bot.store.transaction import COMMIT_SCRIPT, Transaction

_OPTIONS: dict[str, Any] = {"socket_timeout": 15, "socket_connect_timeout": 3, "socket_keepalive": True}
_POOL_SIZE = 256


class Store:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._options = {k: v for k, v in _OPTIONS.items() if k != "socket_keepalive" or "unix:" not in url}
        self.prefix = prefix
        self.changes_channel = self.key("changes")
        # redis-py types each reply as sync or async, which no caller can use; replies are parsed at once.
        self.redis: Any = self.connect(decode_responses=True)
        self.binary: Any = self.connect(decode_responses=False)  # RQ reads bytes.
        self._commit = self.redis.register_script(COMMIT_SCRIPT)

    def connect(self, decode_responses: bool) -> redis.Redis:
        # No retries here: a write resent after a lost reply would run twice.
        pool = redis.BlockingConnectionPool.from_url(
            self._url,
            max_connections=_POOL_SIZE,
            timeout=10,
            retry=Retry(NoBackoff(), 0),
            decode_responses=decode_responses,
            **self._options,
        )
        return redis.Redis.from_pool(pool)

    def async_redis(self) -> redis.asyncio.Redis:
        client: redis.asyncio.Redis = redis.asyncio.from_url(
            self._url, decode_responses=True, **self._options
        )
        return client

    def key(self, *parts: str) -> str:
        return ":".join((self.prefix, *parts))

    def now(self) -> float:
        """Redis's clock, which is the one that every process shares."""
        return seconds(self.redis.time())

    def transaction(self) -> Transaction:
        return Transaction(self.redis, self._commit)

    def close(self) -> None:
        self.redis.close()
        self.binary.close()


def seconds(time_reply: tuple[int, int]) -> float:
    return time_reply[0] + time_reply[1] / 1e6
