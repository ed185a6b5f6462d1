"""RQ's default worker, which forks for each job. As RQ advises, it imports what jobs need beforehand."""

import os
from functools import cache

from openai import OpenAI
from redis import Redis
from rq import Worker

QUEUE = "stock"


def ask_model(case: str) -> str:
    messages = [{"role": "user", "content": case}]
    return _client().chat.completions.create(model="stand-in", messages=messages).choices[0].message.content


@cache
def _client() -> OpenAI:
    return OpenAI(api_key="none")


def main() -> None:
    _ = _client().chat.completions  # The SDK imports these on first use.
    Worker([QUEUE], connection=Redis.from_url(os.environ["REDIS_URL"])).work()
