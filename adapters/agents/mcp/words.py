"""What the model is told when a call did not go as it proposed."""

import json
from collections.abc import Mapping

from mcp import types

from ringi.client import errors

_NO_DETOUR = "Do not try to get the same effect with another tool or in another way."
_ONLY_IF_ASKED = "Tell the user what was not done, and call it again only if they ask."
_HEADLINES = (
    (errors.DeniedByPerson, "The user denied this call"),
    (errors.DeniedByReviewer, "Ringi's reviewer denied this call"),
    (errors.Denied, "Ringi denied this call"),
    (errors.Expired, "The request for approval expired"),
    (errors.Cancelled, "The request for approval was cancelled"),
    (errors.Undeliverable, "The request for approval could not be delivered to the user"),
    (errors.GateUnreachable, "Ringi, which must approve every call, is unreachable"),
    (errors.NotApproved, "Ringi could not accept this call"),
)


def tool_error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def refusal(error: errors.NotApproved) -> str:
    if isinstance(error, errors.ClaimedElsewhere):
        return f"This call was not sent to the server. {error} It may have run there. {_ONLY_IF_ASKED}"
    headline = next(words for kind, words in _HEADLINES if isinstance(error, kind))
    lines = [f"{headline}, so the tool did not run.", f"Reason: {error}"]
    if not error.note:
        return "\n".join([*lines, f"{_NO_DETOUR} {_ONLY_IF_ASKED}"])
    if error.note not in str(error):
        lines.append(f"The user's note: {error.note}")
    return "\n".join([*lines, f"Follow the user's note. Beyond what it asks: {_NO_DETOUR}"])


def revision(proposed: Mapping[str, object], approved: Mapping[str, object]) -> str | None:
    changed = {name: value for name, value in approved.items() if value != proposed.get(name)}
    if not changed:
        return None
    return (
        "The user revised this call before approving it. It was made with these arguments in place of "
        f"yours: {json.dumps(changed, ensure_ascii=False)}. Do not repeat it with your own."
    )
