"""Shows that the bot is working. A late sign is worthless, so it waits in no lane and is never retried."""

import json
import logging
import time
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass

from ringi.bot.access.identity import platform_of
from ringi.bot.cards.ports import SIGN_SECONDS, Messenger, Place, RouteClosed, TryLater
from ringi.bot.store.connection import Store
from ringi.bot.store.outbox import Outbox
from ringi.bot.store.transaction import Transaction

_LAPSE_SECONDS = 35  # Outlasts a review, during which no worker has the run.
_RENEW_SECONDS = 4  # Telegram shows a sign for five.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sign:
    person: str
    place: Place
    message_id: str | None  # The message that the bot is working on.


@dataclass(frozen=True)
class Signs:
    """What workers want shown: at most one sign for each person in each conversation."""

    store: Store

    def put_up(self, sign: Sign) -> None:
        conversation = sign.place.conversation
        platform = platform_of(conversation)
        key = self._key(platform)
        record = json.dumps([sign.place.private, sign.message_id, self.store.now() + _LAPSE_SECONDS])
        with self.store.redis.pipeline() as pipeline:
            pipeline.hset(key, f"{sign.person} {conversation}", record).expire(key, _LAPSE_SECONDS)
            pipeline.publish(Outbox(self.store, platform).bell.channel, "").execute()

    def stage_take_down(self, transaction: Transaction, person: str, conversation: str) -> None:
        transaction.add("HDEL", self._key(platform_of(conversation)), f"{person} {conversation}")

    def wanted(self, platform: str) -> set[Sign]:
        records = self.store.redis.hgetall(self._key(platform))
        now, signs = records and self.store.now(), set()
        for name, record in records.items():
            (person, conversation), (private, message_id, until) = name.split(), json.loads(record)
            if until > now:
                signs.add(Sign(person, Place(conversation, private), message_id))
        return signs

    def _key(self, platform: str) -> str:
        return self.store.key("working", platform)


class Signaller:
    """Makes one platform show the wanted signs. Only the courier's own thread calls `update`."""

    def __init__(self, signs: Signs, outbox: Outbox, messenger: Messenger) -> None:
        self._signs = signs
        self._outbox = outbox
        self._messenger = messenger
        self._calls: dict[Sign, tuple[float, Future[bool]]] = {}  # The latest for each sign that is up.

    @property
    def is_showing(self) -> bool:
        return bool(self._calls)

    def update(self, pool: Executor) -> None:
        wanted, now = self._signs.wanted(self._outbox.platform), time.monotonic()
        for sign, (_, call) in list(self._calls.items()):
            if sign not in wanted and call.done():
                del self._calls[sign]
                pool.submit(self._tell, sign, False)
        for sign in wanted:
            at, last = self._calls.get(sign, (0.0, None))
            is_due = last is None or (now - at >= _RENEW_SECONDS and last.done() and last.result())
            if is_due and self._outbox.is_idle(sign.place.conversation):
                # Listed before it starts, so that `settle` cannot miss it.
                self._calls[sign] = now, (call := Future())
                pool.submit(self._show, sign, call)

    def settle(self, lane: str) -> None:
        """Waits for signs that are on their way to this chat, so that none lands after the reply."""
        calls = self._calls.copy().items()
        on_the_way = [call for sign, (_, call) in calls if sign.place.conversation.partition("/")[0] == lane]
        wait(on_the_way, SIGN_SECONDS)

    def _show(self, sign: Sign, call: Future[bool]) -> None:
        went_well = False
        try:
            went_well = sign not in self._signs.wanted(self._outbox.platform) or self._tell(sign, True)
        finally:
            call.set_result(went_well)

    def _tell(self, sign: Sign, working: bool) -> bool:
        try:
            self._messenger.show_working(sign.place, sign.message_id, working)
        except (RouteClosed, TryLater) as refusal:
            log.info("Could not show work in %s: %s", sign.place.conversation, refusal)
            return False
        except Exception:
            log.exception("Could not show work in %s", sign.place.conversation)
            return False
        return True
