"""Judges an executor's report against the proposal's success check."""

import json

from pydantic import JsonValue

from ringi.bot.requests.proposal import Proposal, SuccessCheck
from ringi.bot.requests.request import State
from ringi.bot.requests.result import Result


def judge(proposal: Proposal, result: Result) -> tuple[State, str]:
    """How it ended, and why."""
    if result.stopped:
        return State.STOPPED, "It was stopped before the end, and may have done part of its work."
    if not result.ok:
        return State.FAILED, "It ran and failed."
    if _is_empty(result.evidence):
        return State.ATTEMPTED, "It ran. The agent gave no evidence that it worked."
    check = proposal.success_check
    structured = check if isinstance(check, SuccessCheck) else SuccessCheck(text=check)
    if shortfall := _shortfall(structured, result.evidence):
        return State.ATTEMPTED, f"It ran, but {shortfall}."
    if structured.model_dump(exclude={"text"}, exclude_defaults=True):
        return State.VERIFIED, "It ran, and its evidence meets the success check."
    return State.VERIFIED, "It ran, and the agent reports success with evidence."


def _shortfall(check: SuccessCheck, evidence: JsonValue) -> str | None:
    fields = evidence if isinstance(evidence, dict) else {"output": evidence}
    if check.exit_code is not None and fields.get("exit_code") != check.exit_code:
        return f"the evidence does not show exit code {check.exit_code}"
    if check.exit_code is None and fields.get("exit_code") not in (None, 0):
        return "its exit code is not 0"
    output = fields.get("output", "")
    text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
    if check.output_contains is not None and check.output_contains not in text:
        return "its output lacks the expected text"
    if missing := [key for key in check.evidence if _is_empty(fields.get(key))]:
        return f"the evidence lacks {', '.join(missing)}"
    return None


def _is_empty(value: JsonValue) -> bool:
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return value is None or value == [] or (isinstance(value, str) and not value.strip())
