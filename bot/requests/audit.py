"""Each request's events form a chain of HMACs, so an edit, a gap or a swap shows."""

import hmac

from pydantic import JsonValue

from ringi.bot.requests.proposal import canonical, fingerprint
from ringi.bot.requests.request import Record, Request, State


class Event(Record):
    seq: int
    at: float
    type: str
    actor: str
    state: State
    # The chain covers the detail through its hash, so the detail can be dropped and the chain still verify.
    detail: dict[str, JsonValue] | None
    detail_hash: str
    mac: str = ""


def next_event(
    secret: bytes, request: Request, type_: str, actor: str, detail: dict[str, JsonValue]
) -> Event:
    """The event that brought `request` about, chained to the one before."""
    event = Event(
        seq=request.event_count,
        at=request.updated_at,
        type=type_,
        actor=actor,
        state=request.state,
        detail=detail,
        detail_hash=fingerprint(detail),
    )
    return event.model_copy(update={"mac": _mac(secret, request, event, request.last_mac)})


def chain_fault(secret: bytes, request: Request, events: list[Event]) -> str | None:
    """What is wrong with a request's trail, if anything."""
    previous = ""
    for position, event in enumerate(events):
        if event.seq != position:
            return f"event {event.seq} stands where event {position} belongs: one was removed or moved"
        edited_detail = event.detail is not None and fingerprint(event.detail) != event.detail_hash
        if edited_detail or event.mac != _mac(secret, request, event, previous):
            return f"event {position} was edited, or signed with another secret key"
        previous = event.mac
    if not events or previous != request.last_mac or len(events) != request.event_count:
        return f"the trail has {len(events)} events and the request records {request.event_count}"
    if request.proposal.digest != request.digest:
        return "its proposal was edited: it no longer has the digest that the trail signs"
    if events[-1].state is not request.state:
        return f"the request is {request.state}, but its trail ends at {events[-1].state}"
    return None


def _mac(secret: bytes, request: Request, event: Event, previous: str) -> str:
    signed = [request.id, request.digest, previous, event.seq, event.at, event.type, event.actor]
    return hmac.new(secret, canonical([*signed, event.state, event.detail_hash]), "sha256").hexdigest()
