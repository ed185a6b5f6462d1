"""Ringi: the approval gate for AI agents, in chat."""

from importlib import import_module

# Names load on first use, so that importing a submodule costs nothing more. So would `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ringi.client.approval import Approval, current
    from ringi.client.batches import batch, batch_async
    from ringi.client.clients import AsyncClient, Client
    from ringi.client.decorator import gate
    from ringi.client.errors import (
        Cancelled,
        ClaimedElsewhere,
        Denied,
        DeniedByCheck,
        DeniedByPerson,
        DeniedByReviewer,
        Expired,
        GateUnreachable,
        LimitReached,
        NotApproved,
        Rejected,
        Stopped,
        TimedOut,
        Undeliverable,
    )
    from ringi.client.options import acting_for, using
    from ringi.client.outcomes import Outcome
    from ringi.client.request import Request
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'ringi' has no attribute {name!r}")
        return getattr(import_module(f"ringi.client.{_MODULES.get(name, 'errors')}"), name)

    def __dir__():
        return __all__


_MODULES = {
    "Approval": "approval",
    "AsyncClient": "clients",
    "Client": "clients",
    "Outcome": "outcomes",
    "Request": "request",
    "acting_for": "options",
    "batch": "batches",
    "batch_async": "batches",
    "current": "approval",
    "gate": "decorator",
    "using": "options",
}

__all__ = [
    "Approval",
    "AsyncClient",
    "Cancelled",
    "ClaimedElsewhere",
    "Client",
    "Denied",
    "DeniedByCheck",
    "DeniedByPerson",
    "DeniedByReviewer",
    "Expired",
    "GateUnreachable",
    "LimitReached",
    "NotApproved",
    "Outcome",
    "Rejected",
    "Request",
    "Stopped",
    "TimedOut",
    "Undeliverable",
    "acting_for",
    "batch",
    "batch_async",
    "current",
    "gate",
    "using",
]
