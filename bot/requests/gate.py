"""The gate: everything that an agent, a person or a worker can do to a request."""

import logging
import secrets
from dataclasses import dataclass, replace

from ringi.bot.access.access import DEFAULT_AGENT, Access
from ringi.bot.access.identity import platform_of
from ringi.bot.errors import Conflict, Forbidden, Invalid, NotFound
from ringi.bot.requests import transitions
from ringi.bot.requests.audit import Event
from ringi.bot.requests.proposal import Proposal, fingerprint
from ringi.bot.requests.request import Request, Result, State
from ringi.bot.requests.states import Change, amend
from ringi.bot.requests.updater import Step, Updater
from ringi.bot.review.review import Review
from ringi.bot.store.connection import Store
from ringi.bot.store.jobs import JobQueue
from ringi.bot.store.ledger import Ledger
from ringi.bot.store.preferences import Preferences
from ringi.bot.store.transaction import Transaction
from ringi.config.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gate:
    settings: Settings
    store: Store
    ledger: Ledger
    updater: Updater
    access: Access
    preferences: Preferences
    review: Review
    reviews: JobQueue

    # What agents do. An `agent` of None is Ringi itself, which sees every request.

    def propose(
        self, proposal: Proposal, agent: str = DEFAULT_AGENT, idempotency_key: str | None = None
    ) -> Request:
        self._check(proposal, agent)
        while True:
            transaction = self.store.transaction()
            request_id = new_request_id()
            if idempotency_key is not None:
                key = self.store.key("idempotency", fingerprint([agent, idempotency_key])[:32])
                content = fingerprint(proposal.model_dump(mode="json", exclude_defaults=True))
                if first := self.store.redis.hgetall(key):
                    if first["content"] != content:
                        raise Conflict("This Idempotency-Key was already used for a different proposal.")
                    return self.get(first["id"])
                transaction.expect(key, "id", None)
                transaction.add("HSET", key, "id", request_id, "content", content)
            request = self.stage_new(transaction, request_id, proposal, agent)
            if transaction.commit():
                return request

    def get(self, request_id: str, agent: str | None = None) -> Request:
        return _seen_by(self.updater.current(request_id), agent)

    def events(self, request_id: str, agent: str | None = None) -> list[Event]:
        return self.ledger.events(self.get(request_id, agent).id)

    def claim(
        self, request_id: str, digest: str, claim_id: str | None = None, agent: str | None = None
    ) -> Request:
        winner = claim_id or secrets.token_hex(16)

        def step(request: Request, now: float) -> Change | None:
            if request.state is State.APPROVED and not self.access.admits(request.requester):
                return transitions.cancelled(request, "ringi", "Its requester no longer has access.", now)
            return transitions.claimed(
                request, digest, winner, _actor(request), now, self.settings.claim_lease
            )

        request = self._as_agent(request_id, agent, step)
        if request.state is not State.EXECUTING:
            raise Conflict(request.reason, request.state)
        return request

    def heartbeat(self, request_id: str, claim_id: str | None = None, agent: str | None = None) -> Request:
        lease = self.settings.claim_lease
        return self._as_agent(request_id, agent, lambda r, now: transitions.renewed(r, claim_id, now, lease))

    def report(
        self, request_id: str, result: Result, claim_id: str | None = None, agent: str | None = None
    ) -> Request:
        return self._as_agent(
            request_id, agent, lambda r, now: transitions.reported(r, result, claim_id, _actor(r), now)
        )

    def cancel(self, request_id: str, agent: str | None = None) -> Request:
        why = "The agent withdrew it."
        return self._as_agent(request_id, agent, lambda r, now: transitions.cancelled(r, _actor(r), why, now))

    # What people do, under the identity that their platform authenticated.

    def answer(
        self, request_id: str, person: str, allow: bool, note: str | None = None, confirmed: bool = False
    ) -> Request:
        return self.as_requester(
            request_id,
            person,
            lambda r, now: transitions.answered(r, person, allow, note, confirmed, now, self.settings),
        )

    def look(self, request_id: str, person: str) -> Request:
        return self.as_requester(request_id, person, lambda _request, _now: None)

    def as_requester(self, request_id: str, person: str, step: Step) -> Request:
        """Applies a step for the requester. Anyone else is recorded and refused."""

        def checked(request: Request, now: float) -> Change | None:
            if person != request.requester:
                return transitions.stranger_refused(request, person, now)
            self.access.require(person)
            return step(request, now)

        request = self.updater.apply(request_id, checked)
        if person != request.requester:
            raise Forbidden("Only the person who asked can open or answer this request.")
        return request

    # What workers do.

    def run_review(self, request_id: str) -> None:
        with self.reviews.lease(request_id).held() as mine:
            if mine and (request := self.get(request_id)).state is State.REVIEWING:
                verdict = self.review.in_full(request.proposal)
                self.updater.apply(
                    request_id, lambda r, now: transitions.reviewed(r, verdict, now, self.settings)
                )

    def requeue_lost_reviews(self, older_than: float) -> None:
        for request_id in self.reviews.lost(self.ledger.reviewing_ids(older_than)):
            log.warning("The review of %s was lost with its worker. Queueing it again.", request_id)
            self.reviews.enqueue(request_id)

    def stage_new(self, transaction: Transaction, request_id: str, proposal: Proposal, agent: str) -> Request:
        verdict, needs_model = self.review.without_model(proposal)
        private = proposal.delivery == "private" or self.preferences.is_on(
            "private_delivery", proposal.requester
        )
        now = self.store.now()
        first = transitions.proposed(request_id, proposal, agent, private, now, self.settings)
        if needs_model:
            transaction.alongside(lambda pipeline: self.reviews.enqueue(request_id, pipeline))
            # The warnings found so far reach the card even if no worker ever finishes the review.
            warned = amend(first.request, now, warnings=verdict.warnings)
            return self.updater.stage(transaction, None, replace(first, request=warned))
        decided = transitions.reviewed(first.request, verdict, now, self.settings)
        return self.updater.stage(transaction, None, first, *filter(None, [decided]))

    def _check(self, proposal: Proposal, agent: str) -> None:
        self.access.require(proposal.requester)
        if proposal.conversation and platform_of(proposal.conversation) != platform_of(proposal.requester):
            raise Invalid(
                f"conversation: {proposal.requester} could not answer in {proposal.conversation}. "
                "Name a conversation on the requester's platform, or none."
            )

    def _as_agent(self, request_id: str, agent: str | None, step: Step) -> Request:
        return self.updater.apply(request_id, lambda request, now: step(_seen_by(request, agent), now))


def new_request_id() -> str:
    return f"req_{secrets.token_hex(10)}"


def _seen_by(request: Request, agent: str | None) -> Request:
    if agent not in (None, request.agent):
        raise NotFound(f"There is no request {request.id!r}.")
    return request


def _actor(request: Request) -> str:
    return f"agent:{request.agent}"
