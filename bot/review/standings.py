"""Looks up what bears on a proposal."""

from dataclasses import dataclass

from ringi.bot.access.access import Access
from ringi.bot.requests.proposal import Proposal
from ringi.bot.requests.request import Request
from ringi.bot.review.layers import Standing
from ringi.bot.store.policies import Policies
from ringi.bot.store.transaction import Transaction
from ringi.config.settings import Settings


@dataclass(frozen=True)
class Standings:
    settings: Settings
    policies: Policies
    access: Access

    @property
    def has_hooks(self) -> bool:
        return False

    def hook_seconds(self, proposal: Proposal) -> float:
        """The longest that the hooks before this action may take. Zero when none matches."""
        return 0

    def with_hooks(self, request: Request) -> Standing:
        """Runs the hooks, so it belongs in a worker."""
        return self.of(request.proposal)

    def of(self, proposal: Proposal, transaction: Transaction | None = None) -> Standing:
        """With a transaction, that commits only if the requester's policy is still the same."""
        policy = self.policies.load(proposal.requester, transaction)
        return Standing(
            policy, denied_before=self.policies.was_denied(proposal), strictness=str(policy.tightened)
        )
