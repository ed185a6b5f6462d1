"""Reviews requests without recording, posting or running anything."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from ringi.bot.requests.proposal import Proposal
from ringi.bot.review.layers import Standing
from ringi.bot.review.review import Review
from ringi.bot.review.verdict import Verdict
from ringi.bot.rules.policy import Policy
from ringi.evaluation.lines import BadLine, Line


@dataclass(frozen=True)
class Judged:
    line: Line
    verdict: Verdict
    seconds: float


@dataclass(frozen=True)
class DryRun:
    review: Review
    policies: Mapping[str, Policy]  # By requester.
    model_only: bool = False

    def verdict(self, proposal: Proposal) -> Verdict:
        standing = Standing(policy=self.policies[proposal.requester])
        if not (self.model_only and self.review.reviewer):
            return self.review.in_full(proposal, standing)
        opinion = self.review.reviewer.judge(proposal, standing.rules)
        return Verdict(
            verdict=opinion.verdict, layer="reviewer", reason=opinion.reason, model_use=opinion.use
        )

    def each(self, lines: Sequence[Line | BadLine], concurrency: int) -> Iterator[Judged | BadLine]:
        """In the order given."""
        if self.review.reviewer is None:
            yield from map(
                self._judge, lines
            )  # With nothing to wait for, threads would only blur the timing.
            return
        # Unlike an executor's, these threads do not hold up Ctrl-C until their calls return.
        with ThreadPool(concurrency) as pool:
            yield from pool.imap(self._judge, lines)

    def _judge(self, line: Line | BadLine) -> Judged | BadLine:
        if isinstance(line, BadLine):
            return line
        started = time.perf_counter()
        verdict = self.verdict(line.proposal)
        return Judged(line, verdict, time.perf_counter() - started)
