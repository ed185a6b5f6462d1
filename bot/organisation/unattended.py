"""Where nobody can answer, a question is a refusal."""

from ringi.bot.review.verdict import Verdict


def unanswerable(verdict: Verdict) -> Verdict:
    if verdict.verdict != "ask":
        return verdict
    reason = f"It needs approval, and nobody can answer here. {verdict.reason}"
    return verdict.model_copy(
        update={"verdict": "deny", "layer": "unattended", "reason": reason, "offer": ()}
    )
