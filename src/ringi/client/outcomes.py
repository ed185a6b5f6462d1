"""How a request ended, as context for an agent's next proposal."""

from typing import Any, NamedTuple, TypedDict

MOST_ON_A_PAGE = 100


class Filters(TypedDict, total=False):
    requester: str | None
    conversation: str | None
    tool: str | None
    parent: str | None
    batch: str | None


class Outcome(NamedTuple):
    id: str
    state: str
    reason: str
    tool: str
    target: str | None
    note: str | None
    changes: list[dict[str, str]]
    """What the requester edited: each field's `name`, and the difference as `text`."""
    evidence: Any
    cost: float | None
    unknowns: list[str]
    follow_up: str | None
    fields: dict[str, Any]
    """Everything that the API returned."""

    def __repr__(self) -> str:
        # Evidence may hold secrets, and a repr ends up in logs.
        return f"Outcome(id={self.id!r}, state={self.state!r})"


class Page(NamedTuple):
    outcomes: list[Outcome]
    next: str | None

    @classmethod
    def of(cls, page: dict[str, Any]) -> "Page":
        named = Outcome._fields[:-1]
        outcomes = [Outcome._make([*(each[name] for name in named), each]) for each in page["outcomes"]]
        return cls(outcomes, page["next"])
