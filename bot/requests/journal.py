"""One log line for each change of state, once it is committed. It holds nothing of the input."""

import logging
from functools import partial

from ringi.bot.requests.request import Request
from ringi.bot.store.transaction import Transaction

log = logging.getLogger("ringi.transitions")


def log_transition(transaction: Transaction, before: Request | None, after: Request) -> None:
    if not (before and before.state is after.state) and log.isEnabledFor(logging.INFO):
        transaction.afterwards(partial(_write, before, after))


def _write(before: Request | None, after: Request) -> None:
    was = before.state if before else "new"
    fields = {"from": was, "to": after.state, "agent": after.agent, "requester": after.requester}
    text = f"{was} -> {after.state}"
    if after.verdict and not (before and before.verdict):
        fields |= {"verdict": after.verdict.verdict, "layer": after.verdict.layer}
        text += f" ({after.verdict.verdict}, by {after.verdict.layer})"
    log.info(text, extra={"request_id": after.id, "transition": fields})
