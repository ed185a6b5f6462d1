"""A view as JSON, for one that waits in Redis to be shown."""

from dataclasses import asdict
from typing import Any, get_args

from ringi.bot.cards.view import Block, Button, View

_BLOCKS = {kind.__name__: kind for kind in get_args(Block)}


def dump_view(view: View) -> dict[str, Any]:
    # Blocks of different kinds have the same fields.
    return asdict(view) | {"blocks": [[type(block).__name__, asdict(block)] for block in view.blocks]}


def load_view(record: dict[str, Any]) -> View:
    blocks = tuple(_BLOCKS[kind](**fields) for kind, fields in record["blocks"])
    buttons = tuple(Button(**fields) for fields in record["buttons"])
    return View(record["title"], blocks, buttons, record["summary"], record["tone"])
