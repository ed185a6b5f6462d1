"""Makes a platform's messages match a request: where its card goes, and what to do when it cannot."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from ringi.bot.cards import card, details, wording
from ringi.bot.cards.ports import MessageGone, Messenger, Place, Posted, RouteClosed
from ringi.bot.cards.view import View
from ringi.bot.requests import transitions
from ringi.bot.requests.gate import Gate
from ringi.bot.requests.proposal import fingerprint
from ringi.bot.requests.request import Card, Request, State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Delivery:
    gate: Gate
    messenger: Messenger

    def deliver(self, item: str, again: bool) -> None:
        """Handles one outbox item. Raises `TryLater` when it should be tried again."""
        kind, _, subject = item.partition(":")
        if kind == "card":
            self._sync(self.gate.get(subject), again)
        elif kind == "remind":
            self._remind(subject.split(","), again)

    def _sync(self, request: Request, again: bool) -> None:
        for posted in request.cards:
            self._edit(request, posted)
        only_shared = request.cards and not any(posted.private for posted in request.cards)
        if request.state is State.EXPIRED and request.offer and only_shared:
            # Rules are saved only in private, so the offer of an expired shared card goes by DM.
            with suppress(RouteClosed):
                self._post(request, None, again)
        refused_unseen = request.state is State.DENIED and request.asked_at is None
        if not (request.state.is_open or refused_unseen):
            return
        if not request.cards:
            self._post_first(request, again)
        elif request.state.is_open and all(posted.role == "pointer" for posted in request.cards):
            try:
                self._post(request, None, again)
            except RouteClosed as closed:
                log.info("The card of %s stays a pointer: %s", request.id, closed)

    def _post_first(self, request: Request, again: bool) -> None:
        conversation = request.proposal.conversation
        routes = [None, conversation] if request.private else [conversation, None]
        causes = []
        for route in dict.fromkeys(routes):
            try:
                return self._post(request, route, again)
            except RouteClosed as closed:
                causes.append(f"{route or 'their DM'}: {str(closed).rstrip('.')}")
        why = wording.line("; ".join(causes), 400)
        log.warning("The card of %s could not be delivered: %s", request.id, why)
        self.gate.updater.apply(request.id, lambda latest, now: transitions.undeliverable(latest, why, now))
        return None

    def _post(self, request: Request, route: str | None, again: bool) -> None:
        place = self.messenger.locate(request.requester, route)
        draft = Card(
            conversation=place.conversation,
            message_id="",
            private=place.private,
            role="pointer" if request.private and not place.private else "card",
        )
        key = _message_key(request.id, place.conversation, request.cards_lost)
        sent = self.messenger.post(place, self._view(request, draft), key, again)
        posted = draft.model_copy(
            update={"conversation": sent.place.conversation, "message_id": sent.message_id}
        )
        # A message found from an earlier attempt may show an earlier state.
        self.gate.updater.apply(
            request.id, lambda latest, now: transitions.posted(latest, posted, now, again)
        )

    def _edit(self, request: Request, posted: Card) -> None:
        message = Posted(Place(posted.conversation, posted.private), posted.message_id)
        try:
            self.messenger.edit(message, self._view(request, posted))
        except MessageGone:
            self.gate.updater.apply(request.id, lambda latest, now: transitions.unposted(latest, posted, now))
        except RouteClosed as closed:
            log.warning("The card of %s can no longer be updated: %s", request.id, closed)

    def _view(self, request: Request, posted: Card) -> View:
        if posted.role == "pointer":
            return card.pointer(request)
        hidden = not posted.private and self.gate.preferences.is_on("hide_previews", posted.conversation)
        return card.card(request, private=posted.private, preview=not hidden)

    def _remind(self, request_ids: list[str], again: bool) -> None:
        requests, _ = self.gate.ledger.load_many(request_ids)
        if not (waiting := [request for request in requests if request.state is State.PENDING]):
            return
        heading = "a card is" if len(waiting) == 1 else f"{len(waiting)} cards are"
        view = details.listing(f"Reminder: {heading} waiting for you", waiting, len(waiting))
        try:
            place = self.messenger.locate(waiting[0].requester, None)
            self.messenger.post(place, view, _message_key("remind", *request_ids), again)
        except RouteClosed as closed:
            log.info("No reminder for %s: %s", waiting[0].requester, closed)


def _message_key(*parts: object) -> str:
    return fingerprint(parts)[:24]
