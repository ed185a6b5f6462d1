"""Each person's policy, and the actions that they have denied."""

from ringi.bot.access.access import Access
from ringi.bot.requests.proposal import Proposal, fingerprint
from ringi.bot.rules.policy import Policy
from ringi.bot.store.connection import Store, seconds
from ringi.bot.store.transaction import Transaction


class Policies:
    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access

    def load(self, person: str, transaction: Transaction | None = None) -> Policy:
        """With a transaction, that commits only if the policy is still this one."""
        key = self._store.key("policy", person)
        with self._store.redis.pipeline(transaction=False) as pipeline:
            (stored, revision), now = pipeline.hmget(key, "policy", "revision").time().execute()
        if transaction:
            transaction.expect(key, "revision", revision)
        return Policy.model_validate_json(stored).at(seconds(now)) if stored else Policy()

    def stage(self, transaction: Transaction, person: str, policy: Policy) -> None:
        key = self._store.key("policy", person)
        transaction.add("HSET", key, "policy", policy.model_dump_json())
        transaction.add("HINCRBY", key, "revision", 1)

    def was_denied(self, proposal: Proposal) -> bool:
        return bool(self._store.redis.sismember(*self._denial(proposal)))

    def stage_answer(self, transaction: Transaction, proposal: Proposal, allowed: bool) -> None:
        transaction.add("SREM" if allowed else "SADD", *self._denial(proposal))

    def _denial(self, proposal: Proposal) -> tuple[str, str]:
        # An agent's labels and spacing are no part of what the person refused.
        action = proposal.action
        command = str(action.input["command"]).split() if action.kind == "shell" else None
        same = (proposal.conversation, command or (action.tool.casefold(), action.input))
        return self._store.key("denied", proposal.requester), fingerprint(same)[:24]
