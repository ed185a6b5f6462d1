"""The parts that a proposal of high impact should state."""

from collections.abc import Iterable

from ringi.bot.requests.proposal import Part, Proposal
from ringi.bot.review.verdict import Risk

_HIGH_IMPACT = {"irreversible", "security", "spends", "production"}


def missing_parts(proposal: Proposal, warnings: Iterable[Risk]) -> list[str]:
    """By their field names. Empty for an action whose impact is not high."""
    if not any(risk.kind in _HIGH_IMPACT for risk in warnings):
        return []
    parts = {
        "target": proposal.action.target,
        "scope": proposal.scope,
        "success_check": proposal.success_check,
        "stop_condition": proposal.stop_condition,
    }
    return [name for name, part in parts.items() if _is_blank(part)]


def _is_blank(part: str | Part | None) -> bool:
    if isinstance(part, Part):
        return not any(str(value).strip() for value in part.model_dump(exclude_defaults=True).values())
    return not (part and part.strip())
