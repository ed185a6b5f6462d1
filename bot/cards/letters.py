"""Messages that are not cards. They share the outbox, and so its order, retries and restarts."""

import json
import secrets
from dataclasses import dataclass

from ringi.bot.access.identity import platform_of
from ringi.bot.cards.stored import dump_view, load_view
from ringi.bot.cards.view import View
from ringi.bot.store.connection import Store
from ringi.bot.store.outbox import Outbox
from ringi.bot.store.transaction import Transaction

_KEPT_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Letter:
    person: str
    conversation: str | None  # None is their DM.
    view: View


@dataclass(frozen=True)
class Letters:
    store: Store

    def send(self, letter: Letter) -> None:
        transaction = self.store.transaction()
        self.stage(transaction, letter)
        transaction.commit()

    def stage(self, transaction: Transaction, letter: Letter) -> None:
        """For Slack, Discord and Telegram. The inbox has no messages to post."""
        name = secrets.token_hex(12)
        record = json.dumps([letter.person, letter.conversation, dump_view(letter.view.fit())])
        transaction.add("SET", self._key(name), record, "EX", _KEPT_SECONDS)
        outbox = Outbox(self.store, platform_of(letter.person))
        outbox.add(transaction, letter.conversation or letter.person, f"letter:{name}", self.store.now())

    def read(self, name: str) -> Letter | None:
        if (record := self.store.redis.get(self._key(name))) is None:
            return None
        person, conversation, view = json.loads(record)
        return Letter(person, conversation, load_view(view))

    def discard(self, name: str) -> None:
        self.store.redis.delete(self._key(name))

    def _key(self, name: str) -> str:
        return self.store.key("letter", name)
