"""A request, as the gate last described it."""

from typing import Any, NamedTuple

UNDECIDED = ("reviewing", "pending", "paused")


class Request(NamedTuple):
    id: str
    state: str
    digest: str
    action: dict[str, Any]
    reason: str
    fields: dict[str, Any]
    """Everything that the API returned."""

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Request":
        reason = fields.get("reason") or ""
        return cls(fields["id"], fields["state"], fields["digest"], fields["action"], reason, fields)

    def __repr__(self) -> str:
        # The input may hold secrets, and a repr ends up in logs.
        return f"Request(id={self.id!r}, state={self.state!r})"
