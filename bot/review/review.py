"""Gathers what the layers need, and dresses their verdict with warnings and a rule to offer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ringi.bot.cards.text import head
from ringi.bot.requests.proposal import Proposal
from ringi.bot.review.checks import assess
from ringi.bot.review.findings import Finding, Protected
from ringi.bot.review.layers import Case, Standing, decide
from ringi.bot.review.masking import mask
from ringi.bot.review.opinion import Opinion
from ringi.bot.review.provenance import trace
from ringi.bot.review.reviewer import Reviewer
from ringi.bot.review.verdict import Risk, Verdict
from ringi.bot.rules import offers
from ringi.bot.rules.matching import inside

_QUOTE_UNITS = 300
_MAX_WARNINGS = 8
_GRAVITY = {"deny": 0, "ask": 1, None: 2}


@dataclass(frozen=True)
class Review:
    protected: Protected
    reviewer: Reviewer | None

    def case(self, proposal: Proposal, standing: Standing) -> Case:
        assessment = assess(proposal.action, _seen_from(standing.workspace, self.protected))
        return Case(proposal.action, assessment, trace(proposal, assessment), standing)

    def without_model(self, case: Case) -> Verdict | None:
        """None when the model has a say."""
        verdict = decide(case, "not asked yet" if self.reviewer else "absent")
        return verdict and _dress(case, verdict, None)

    def in_full(self, proposal: Proposal, standing: Standing) -> Verdict:
        case = self.case(proposal, standing)
        verdict = self.without_model(case)
        if verdict is None and self.reviewer:
            opinion = self.reviewer.judge(proposal, standing.rules, [rule.id for rule in case.allowing])
            verdict = decide(case, opinion)
            verdict = verdict and _dress(case, verdict, opinion)
        assert verdict, "the layers always decide once the model has spoken or is absent"
        return verdict


def _seen_from(workspace: str | None, protected: Protected) -> Protected:
    """Ringi's home may be `/data` on the host, which has nothing to do with `/data` in a sandbox."""
    if not workspace:
        return protected
    return replace(protected, paths=tuple(p for p in protected.paths if not inside(p, workspace)))


def warnings(case: Case) -> tuple[Risk, ...]:
    findings = (*case.borrowed, *case.assessment.findings)
    return tuple(dict.fromkeys(_risks(sorted(findings, key=lambda found: _GRAVITY[found.decision]))))


def _risks(findings: list[Finding]) -> Iterable[Risk]:
    risky = [(found.risk, found) for found in findings if found.risk]
    for kind, found in risky[:_MAX_WARNINGS]:
        quote = mask(found.quote)
        kept = head(quote, _QUOTE_UNITS)
        yield Risk(kind=kind, detail=mask(found.reason), quote=kept, hidden=len(quote) - len(kept))


def _dress(case: Case, verdict: Verdict, opinion: Opinion | None) -> Verdict:
    offer = _offer(case, opinion) if verdict.verdict == "ask" else ()
    dressing = {"warnings": warnings(case), "offer": offer, "strictness": case.standing.strictness}
    return verdict.model_copy(update={"reason": mask(verdict.reason), **dressing})


def _offer(case: Case, opinion: Opinion | None) -> tuple[str, ...]:
    """Narrow rules, but only if the same action would pass with them."""
    standing = case.standing
    rules = offers.candidates(case.action, case.assessment, standing.rules)
    if not rules or case.allowing or not standing.may_loosen:
        return ()
    policy = standing.policy.model_copy(update={"rules": (*standing.policy.rules, *rules)})
    # Allowing the action also lifts an earlier denial of it.
    hopeful = replace(case, standing=replace(standing, policy=policy, denied_before=False))
    if opinion:
        silent = {flag: False for flag in ("crossed_boundary", "danger") if getattr(opinion, flag) is None}
        opinion = opinion.model_copy(update=silent)
    then = decide(hopeful, opinion or "absent")
    takes_effect = then is not None and (then.verdict, then.layer) == ("allow", "rule")
    return tuple(rule.text for rule in rules) if takes_effect else ()
