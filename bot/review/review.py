"""Combines the built-in checks and the reviewer model into one verdict."""

from dataclasses import dataclass

from ringi.bot.cards.text import shorten
from ringi.bot.requests.proposal import Proposal
from ringi.bot.review.findings import Finding, Protected
from ringi.bot.review.masking import mask
from ringi.bot.review.reviewer import Reviewer
from ringi.bot.review.shell import analyse
from ringi.bot.review.verdict import Decision, Layer, Risk, Verdict

_QUOTE_UNITS = 300
_MAX_WARNINGS = 8


@dataclass(frozen=True)
class Review:
    protected: Protected
    reviewer: Reviewer | None

    def without_model(self, proposal: Proposal) -> tuple[Verdict, bool]:
        """The verdict as far as code can tell, and whether the model still has a say."""
        findings, read_only = self._check(proposal)

        def verdict(decision: Decision, layer: Layer, reason: str) -> Verdict:
            return Verdict(verdict=decision, layer=layer, reason=reason, warnings=_warnings(findings))

        for finding in findings:
            if finding.decision:
                return verdict(finding.decision, "builtin", mask(finding.reason)), False
        if read_only:
            return verdict("allow", "read_only", "It only reads."), False
        reason = "It is not provably read-only, and no reviewer model is set up."
        return verdict("ask", "default", reason), self.reviewer is not None

    def in_full(self, proposal: Proposal) -> Verdict:
        verdict, needs_model = self.without_model(proposal)
        if not (needs_model and self.reviewer):
            return verdict
        opinion, use = self.reviewer.judge(proposal)
        return Verdict(
            verdict=opinion.verdict,
            layer="reviewer",
            reason=opinion.reason,
            warnings=verdict.warnings,
            model_use=use,
        )

    def _check(self, proposal: Proposal) -> tuple[list[Finding], bool]:
        """Findings, the gravest first, and whether the action provably only reads."""
        action = proposal.action
        if action.kind != "shell":
            return [], False
        cwd = action.input.get("cwd")
        analysis = analyse(str(action.input["command"]), str(cwd) if cwd else None, self.protected)
        gravity = {"deny": 0, "ask": 1, None: 2}
        return sorted(analysis.findings, key=lambda finding: gravity[finding.decision]), analysis.read_only


def _warnings(findings: list[Finding]) -> tuple[Risk, ...]:
    risks = (
        Risk(kind=found.risk, detail=mask(found.reason), quote=shorten(mask(found.quote), _QUOTE_UNITS))
        for found in findings
        if found.risk
    )
    return tuple(dict.fromkeys(risks))[:_MAX_WARNINGS]
