"""Looks up what bears on a proposal."""

from dataclasses import dataclass

from ringi.bot.requests.proposal import Proposal
from ringi.bot.review.layers import Standing
from ringi.bot.store.policies import Policies
from ringi.bot.store.transaction import Transaction


@dataclass(frozen=True)
class Standings:
    policies: Policies

    def of(self, proposal: Proposal, transaction: Transaction | None = None) -> Standing:
        """With a transaction, that commits only if the requester's policy is still the same."""
        policy = self.policies.load(proposal.requester, transaction)
        return Standing(
            policy, denied_before=self.policies.was_denied(proposal), strictness=str(policy.tightened)
        )
