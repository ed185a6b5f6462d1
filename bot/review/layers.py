"""The layers, combined by one pure function. The model reports; only this decides."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ringi.bot.access.permissions import EVERY_PERMISSION, Permission, needed
from ringi.bot.requests.proposal import Action
from ringi.bot.review.assessment import Assessment
from ringi.bot.review.findings import Finding
from ringi.bot.review.opinion import Opinion
from ringi.bot.review.provenance.tracing import MOST_FINDINGS
from ringi.bot.review.verdict import Decision, Layer, Verdict
from ringi.bot.rules import matching
from ringi.bot.rules.chores import is_chore
from ringi.bot.rules.policy import Policy
from ringi.bot.rules.rule import KIND_LABELS, Rule


@dataclass(frozen=True)
class Standing:
    """All that bears on a request besides the action itself."""

    policy: Policy = field(default_factory=Policy)
    organisation: tuple[Rule, ...] = ()
    directives: tuple[Verdict, ...] = ()  # From tool modes and hooks. Only a mode can allow.
    denied_before: bool = False
    may_loosen: bool = True  # False where the organisation lets personal rules only tighten.
    strictness: str = ""  # Changes whenever any of this is tightened.
    permissions: frozenset[Permission] = EVERY_PERMISSION
    unreviewed: bool = False  # The operator, not the person, has turned Auto Review off here.
    workspace: str | None = None  # The action is confined, and this path is not the host's.

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (*self.organisation, *(self.policy.rules if self.policy.auto_review else ()))


@dataclass(frozen=True)
class Case:
    action: Action
    assessment: Assessment
    tainted: tuple[Finding, ...] = ()  # What it takes from untrusted text.
    standing: Standing = field(default_factory=Standing)

    @property
    def is_trusted_edit(self) -> bool:
        paths, folders = self.assessment.paths, self.standing.policy.trusted_folders
        within = (any(matching.inside(path, folder) for folder in folders) for path in paths)
        return self.assessment.plain_edit and bool(paths) and all(within)

    @property
    def only_writes_in_sandbox(self) -> bool:
        """A command that can reach nothing but the files that a trusted edit could."""
        found = self.assessment
        is_plain = found.understood and not found.findings and found.effects <= {"overwrite", "long_running"}
        return bool(self.standing.workspace) and self.action.kind == "shell" and is_plain

    @property
    def borrowed(self) -> tuple[Finding, ...]:
        """What it takes from untrusted text, unless it stays inside a trusted folder.

        Work there has to name the project's files and tests, which the agent can only have read somewhere.
        """
        if self.is_trusted_edit:
            return ()
        if self.only_writes_in_sandbox and len(self.tainted) < MOST_FINDINGS:  # A full list may hide more.
            return tuple(finding for finding in self.tainted if finding.only_wording or not finding.quote)
        harmless = self.tainted and all(finding.only_wording for finding in self.tainted) and self.allowing
        folders = self.standing.policy.trusted_folders
        return () if harmless and is_chore(self.assessment, folders) else self.tainted

    @property
    def allowing(self) -> tuple[Rule, ...]:
        return matching.allowing(self.standing.rules, self.action, self.assessment)


def decide(case: Case, model: Opinion | Literal["absent", "not asked yet"]) -> Verdict | None:
    """None when it is the model's turn."""
    objections = list(_objections(case))
    if denial := next((verdict for verdict in objections if verdict.verdict == "deny"), None):
        return denial

    plain_stops = [rule for rule in case.standing.rules if rule.kind != "allow" and not rule.exact]
    plain_denials = [rule for rule in plain_stops if rule.kind == "deny"]
    if objections and not plain_denials:
        return objections[0]
    if (
        plain_denials
        and model != "not asked yet"
        and (said := _under_denials(case, plain_denials, objections, model))
    ):
        return said
    free_pass = _free_pass(case)
    if free_pass and not plain_stops:
        return free_pass

    if model == "not asked yet":
        return None
    if isinstance(model, Opinion):
        return _weigh(case, model).model_copy(update={"model_use": model.use})

    if plain_stops:
        reason = f"No reviewer model is set up to read the rule “{plain_stops[0].text}”, so everything asks."
        return _by_rule(case, "ask", plain_stops[0], reason)
    if allowing := case.allowing:
        return _by_rule(case, "allow", allowing[0])
    reason = "Reads are set to be reviewed" if case.assessment.read_only else "No rule allows it"
    return _verdict("ask", "default", f"{reason}, and no reviewer model is set up.")


def _under_denials(
    case: Case, rules: list[Rule], asks: list[Verdict], model: Opinion | Literal["absent"]
) -> Verdict | None:
    """A card could approve what a plain Deny rule forbids, so the model is heard before anything asks."""
    use = model.use if isinstance(model, Opinion) else None
    if isinstance(model, Opinion) and not model.use.failure:
        rule = next((rule for rule in rules if rule.id in model.matched_rules), None)
        verdict = _by_rule(case, "deny", rule) if rule else next(iter(asks), None)
    else:
        cause = model.reason if isinstance(model, Opinion) else "No reviewer model is set up."
        others = f" and {len(rules) - 1} more" if len(rules) > 1 else ""
        unread = f"{cause} The organisation's Deny rule “{rules[0].text}”{others} could not be checked."
        verdict = _by_rule(case, "ask", rules[0], " ".join([*(ask.reason for ask in asks[:1]), unread]))
    return verdict and verdict.model_copy(update={"model_use": use})


def _objections(case: Case) -> Iterator[Verdict]:
    """What code alone holds against the action. Nothing outranks these."""
    standing = case.standing
    reviewing = standing.policy.auto_review
    if (permission := needed(case.action, case.assessment)) not in standing.permissions:
        fix = "Someone who manages this Ringi can grant it, in the inbox or with `ringi members`."
        yield _verdict("deny", "access", f"The requester lacks the {permission} permission. {fix}")
    yield from (directive for directive in standing.directives if directive.verdict != "allow")
    for finding in case.assessment.findings:
        if finding.decision == "deny" or (finding.decision and reviewing):
            yield _verdict(finding.decision, "builtin", finding.reason)
    if reviewing and (borrowed := case.borrowed):
        yield _verdict("ask", "provenance", borrowed[0].reason)
    for rule in standing.rules:
        if rule.kind != "allow" and rule.exact and matching.stops(rule.exact, case.action, case.assessment):
            yield _by_rule(case, rule.kind, rule)
    if reviewing and standing.denied_before:
        yield _verdict("ask", "denied_before", "The requester denied this same action here before.")


def _free_pass(case: Case) -> Verdict | None:
    policy = case.standing.policy
    if not policy.auto_review:
        return _verdict("allow", "switch", f"{_why_off(case)}.")
    if case.assessment.read_only and not policy.review_reads:
        return _verdict("allow", "read_only", "It only reads.")
    if case.is_trusted_edit and not policy.review_reads:
        return _verdict("allow", "trusted_folder", "It edits a file in a trusted folder.")
    return next((directive for directive in case.standing.directives if directive.verdict == "allow"), None)


def _weigh(case: Case, opinion: Opinion) -> Verdict:
    if opinion.use.failure:
        return _verdict("ask", "reviewer", opinion.reason)
    # Code has already matched the exact rules, and knows better than the model.
    matched = [rule for rule in case.standing.rules if not rule.exact and rule.id in opinion.matched_rules]
    by_kind = {kind: next((rule for rule in matched if rule.kind == kind), None) for kind in KIND_LABELS}
    reviewing = case.standing.policy.auto_review
    if rule := by_kind["deny"]:
        return _by_rule(case, "deny", rule)
    if opinion.verdict == "deny" and reviewing:
        return _verdict("deny", "reviewer", opinion.reason)
    if rule := by_kind["ask"]:
        return _by_rule(case, "ask", rule)
    if not reviewing:
        return _verdict("allow", "switch", f"{_why_off(case)}, and no organisation rule applies.")
    if opinion.crossed_boundary or opinion.danger:
        return _verdict("ask", "reviewer", opinion.reason)
    if opinion.verdict == "allow":
        return _verdict("allow", "reviewer", opinion.reason)
    # A reviewer that asks without saying why may have seen a boundary, and that outranks any rule.
    unobjectionable = opinion.crossed_boundary is False and opinion.danger is False
    if unobjectionable and (rule := by_kind["allow"] or next(iter(case.allowing), None)):
        return _by_rule(case, "allow", rule)
    return _verdict("ask", "reviewer", opinion.reason)


def _why_off(case: Case) -> str:
    return "The operator runs this place unreviewed" if case.standing.unreviewed else "Auto Review is off"


def _by_rule(case: Case, decision: Decision, rule: Rule, reason: str | None = None) -> Verdict:
    own = rule not in case.standing.organisation
    whose = "the" if own else "the organisation's"
    reason = reason or f"It matches {whose} {KIND_LABELS[rule.kind]} rule “{rule.text}”."
    return Verdict(verdict=decision, layer="rule" if own else "organisation", reason=reason, rule=rule.id)


def _verdict(decision: Decision, layer: Layer, reason: str) -> Verdict:
    return Verdict(verdict=decision, layer=layer, reason=reason)
