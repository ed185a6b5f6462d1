"""Holds the desk's reply between a form's POST and the next page, so that a reload repeats nothing."""

import json
import secrets
from dataclasses import asdict
from typing import get_args

from ringi.bot.cards.view import Block, Button, Prompt, Reply, View
from ringi.bot.store.connection import Store

KEPT_SECONDS = 3600
_BLOCKS = {kind.__name__: kind for kind in get_args(Block)}


class Replies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def keep(self, person: str, reply: Reply) -> str:
        name = secrets.token_hex(8)
        # Blocks of different kinds have the same fields.
        kinds = [type(block).__name__ for block in reply.view.blocks] if reply.view else []
        record = json.dumps({**asdict(reply), "kinds": kinds})
        self._store.redis.set(self._store.key("reply", person, name), record, ex=KEPT_SECONDS)
        return name

    def read(self, person: str, name: str) -> Reply:
        """Empty once it has lapsed. A notice is about one moment, so it is read only once."""
        key = self._store.key("reply", person, name)
        stored = self._store.redis.get(key)
        if stored is None:
            return Reply()
        record = json.loads(stored)
        if view := record["view"]:
            blocks = zip(record["kinds"], view["blocks"], strict=True)
            view["blocks"] = tuple(_BLOCKS[kind](**fields) for kind, fields in blocks)
            view["buttons"] = tuple(Button(**fields) for fields in view["buttons"])
            return Reply(view=View(**view))
        if record["prompt"]:
            return Reply(record["notice"], prompt=Prompt(**record["prompt"]))
        self._store.redis.delete(key)
        return Reply(notice=record["notice"])
