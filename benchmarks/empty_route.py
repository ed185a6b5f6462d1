"""The least that a durable HTTP service can do, in both of FastAPI's styles."""

import os

import redis
import redis.asyncio
from fastapi import FastAPI

app = FastAPI()
blocking = redis.from_url(os.environ["REDIS_URL"])
awaited = redis.asyncio.from_url(os.environ["REDIS_URL"])


@app.post("/def")
def write_in_a_thread() -> int:
    return int(blocking.incr("writes"))


@app.post("/async-def")
async def write_on_the_loop() -> int:
    return int(await awaited.incr("writes"))
