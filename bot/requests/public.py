"""A request as agents see it."""

from pydantic import BaseModel, Field

from ringi.bot.requests.proposal import Action
from ringi.bot.requests.request import Request, State
from ringi.bot.requests.result import Result
from ringi.bot.review.verdict import Decision, Risk


class PublicRequest(BaseModel):
    id: str
    state: State
    digest: str
    action: Action
    reason: str
    requester: str
    conversation: str | None
    verdict: Decision | None = Field(description="What the review said.")
    layer: str | None = Field(description="The layer that gave the verdict.")
    decided_by: str | None = Field(description="`requester`, or the layer that allowed or denied.")
    note: str | None = Field(description="What the requester wrote with their answer.")
    warnings: tuple[Risk, ...]
    created_at: float
    expires_at: float | None
    lease_seconds: float | None = Field(description="While executing: renew the claim within this long.")
    superseded_by: str | None
    result: Result | None

    @classmethod
    def of(cls, request: Request) -> "PublicRequest":
        verdict, answer = request.verdict, request.answer
        automatic = verdict.layer if verdict and verdict.verdict != "ask" else None
        lease_end = request.deadline if request.state is State.EXECUTING else None
        return cls(
            id=request.id,
            state=request.state,
            digest=request.digest,
            action=request.proposal.action,
            reason=request.reason,
            requester=request.requester,
            conversation=request.proposal.conversation,
            verdict=verdict.verdict if verdict else None,
            layer=verdict.layer if verdict else None,
            decided_by="requester" if answer else automatic,
            note=answer.note if answer else None,
            warnings=request.warnings,
            created_at=request.created_at,
            expires_at=request.expires_at,
            lease_seconds=round(lease_end - request.updated_at, 3) if lease_end else None,
            superseded_by=request.superseded_by,
            result=request.result,
        )
