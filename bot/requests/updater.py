"""Applies transitions to stored requests, always after whatever the clock has done to them."""

from collections.abc import Callable

from ringi.bot.access.identity import PLATFORM_NAMES
from ringi.bot.requests import transitions
from ringi.bot.requests.request import Request, State
from ringi.bot.requests.states import Change
from ringi.bot.store.connection import Store
from ringi.bot.store.ledger import Ledger
from ringi.bot.store.outbox import Outbox
from ringi.bot.store.transaction import Transaction
from ringi.config.settings import Settings

Step = Callable[[Request, float], Change | list[Change] | None]


class Updater:
    def __init__(self, settings: Settings, store: Store, ledger: Ledger) -> None:
        self._settings = settings
        self._store = store
        self._ledger = ledger

    def current(self, request_id: str) -> Request:
        """The request as it truly is, even when the sweep is late."""
        return self.apply(request_id, lambda _request, _now: None)

    def apply(self, request_id: str, step: Step) -> Request:
        """Runs `step` on the latest state until its change commits. It may run more than once."""
        while True:
            request, now = self._ledger.load(request_id)
            transaction = self._store.transaction()
            if lapse := transitions.lapsed(request, now, self._settings):
                self.stage(transaction, request, lapse)
                transaction.commit()
                continue
            changes = step(request, now)
            if changes is None:
                return request
            if request.deadline is not None:
                transaction.before(request.deadline)
            after = self.stage(transaction, request, *(changes if isinstance(changes, list) else [changes]))
            if transaction.commit():
                return after

    def stage(self, transaction: Transaction, before: Request | None, *changes: Change) -> Request:
        after = changes[-1].request
        newly_asked = after.state is State.PENDING and (before is None or before.state is State.REVIEWING)
        if newly_asked and not self._is_reachable(after.platform):
            why = f"{PLATFORM_NAMES[after.platform]} is not configured"
            changes += tuple(filter(None, [transitions.undeliverable(after, why, after.updated_at)]))
        for change in changes:
            if change.also:
                change.also(transaction)
        return self._ledger.stage(transaction, before, changes)

    def _is_reachable(self, platform: str) -> bool:
        return (
            platform in ("web", *self._settings.chat_platforms) or Outbox(self._store, platform).is_served()
        )
