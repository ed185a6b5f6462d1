"""Changes to a policy, as pure functions."""

import re
from dataclasses import dataclass

from ringi.bot.errors import Invalid
from ringi.bot.rules.policy import MAX_RULES, Policy
from ringi.bot.rules.rule import KIND_LABELS, Rule, RuleKind, absolute_folder, write_rule

_MAX_FOLDERS = 50


@dataclass(frozen=True)
class Edit:
    policy: Policy
    rules: tuple[Rule, ...] = ()  # Those added, rewritten or removed.
    dropped: tuple[Rule, ...] = ()  # Those that made room.


def add(policy: Policy, kind: RuleKind, lines: tuple[str, ...], ends_at: float | None, evict: bool) -> Edit:
    _require_on(policy)
    if kind == "deny":
        raise Invalid("A personal rule is Ask first or Allow. Only an organisation's rules deny.")
    rules, written, saved = list(policy.rules), policy.rules_written, []
    for line in lines:
        rule = write_rule(f"r{written + 1}", kind, line, ends_at)
        twin = next((old for old in rules if _same(old, rule)), None)
        if twin and (twin.ends_at is None or (ends_at and twin.ends_at >= ends_at)):
            saved.append(twin)
            continue
        rules = [*(old for old in rules if old is not twin), rule]
        saved.append(rule)
        written += 1
    of_kind = [rule for rule in rules if rule.kind == kind]
    dropped = tuple(rule for rule in of_kind if rule not in saved)[: max(len(of_kind) - MAX_RULES, 0)]
    if dropped and not evict:
        raise Invalid(f"You can have at most {MAX_RULES} {KIND_LABELS[kind]} rules. Remove one first.")
    kept = tuple(rule for rule in rules if rule not in dropped)
    tighter = bool(dropped) or (kind == "ask" and kept != policy.rules)
    return Edit(_changed(policy, tighter, rules=kept, rules_written=written), tuple(saved), dropped)


def rewrite(policy: Policy, rule_id: str, line: str) -> Edit:
    old = find(policy, rule_id)
    new = write_rule(old.id, old.kind, line, old.ends_at)
    rules = tuple(new if rule is old else rule for rule in policy.rules)
    return Edit(_changed(policy, new != old, rules=rules), (new,))


def remove(policy: Policy, rule_id: str) -> Edit:
    old = find(policy, rule_id)
    rules = tuple(rule for rule in policy.rules if rule is not old)
    return Edit(_changed(policy, old.kind == "allow", rules=rules), (old,))


def switch(policy: Policy, auto_review: bool | None, review_reads: bool | None) -> Edit:
    wanted = {"auto_review": auto_review, "review_reads": review_reads}
    flipped = {name: on for name, on in wanted.items() if on not in (None, getattr(policy, name))}
    return Edit(_changed(policy, any(flipped.values()), **flipped))


def trust(policy: Policy, folder: str, on: bool) -> Edit:
    folder = absolute_folder(folder)
    folders = policy.trusted_folders
    if not on:
        if folder not in folders:
            raise Invalid(f"{folder} is not one of your trusted folders.")
        return Edit(_changed(policy, True, trusted_folders=tuple(old for old in folders if old != folder)))
    if folder == "/":
        raise Invalid("Trust a project's folder, not the whole disk.")
    folders = tuple(dict.fromkeys((*folders, folder)))
    if len(folders) > _MAX_FOLDERS:
        raise Invalid(f"You can trust at most {_MAX_FOLDERS} folders. Remove one first.")
    return Edit(_changed(policy, False, trusted_folders=folders))


def find(policy: Policy, rule_id: str) -> Rule:
    if re.fullmatch(r"o\d{1,3}", rule_id.strip().lower()):
        raise Invalid(f"{rule_id.strip()} is your organisation's rule. Only its operator can change it.")
    _require_on(policy)
    wanted = "r" + rule_id.strip().lower().removeprefix("r")
    if rule := next((rule for rule in policy.rules if rule.id == wanted), None):
        return rule
    raise Invalid(f"You have no rule {rule_id[:20]}. It may have been removed, or have ended.")


def _same(one: Rule, other: Rule) -> bool:
    return one.kind == other.kind and (one.exact or one.text) == (other.exact or other.text)


def _require_on(policy: Policy) -> None:
    if not policy.auto_review:
        raise Invalid("Auto Review is off, so your rules are hidden and unused. Turn it on first.")


def _changed(policy: Policy, tighter: bool, **fields: object) -> Policy:
    return policy.model_copy(update=fields | {"tightened": policy.tightened + tighter})
