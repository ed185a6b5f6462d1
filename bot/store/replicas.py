"""Holds a reply back until replicas have what it rests on, so that a failover cannot take it back."""

from dataclasses import dataclass
from typing import Any

from redis import RedisError

_WAIT_MILLISECONDS = 1000


class Unreplicated(RedisError):
    """The primary has the change, and a failover could still lose it."""


@dataclass(frozen=True)
class Replicas:
    needed: int
    channel: str

    def execute(self, pipeline: Any) -> list[Any]:
        """The replies of a pipeline that is not a MULTI."""
        if not self.needed:
            return list(pipeline.execute())
        # WAIT covers only what came before this connection's last write. A PUBLISH counts as one, and
        # never touches the disk.
        *replies, _, copies = (
            pipeline.publish(self.channel, "").wait(self.needed, _WAIT_MILLISECONDS).execute()
        )
        if copies < self.needed:
            raise Unreplicated(f"{copies} replicas answered, and RINGI_REDIS_REPLICAS is {self.needed}")
        return list(replies)
