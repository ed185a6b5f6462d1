"""What a person may do, and what each kind of action takes."""

from typing import Literal, get_args

from ringi.bot.requests.proposal import Action
from ringi.bot.review.assessment import Assessment

Permission = Literal["chat", "read", "write", "exec", "manage"]
EVERY_PERMISSION: frozenset[Permission] = frozenset(get_args(Permission))


def needed(action: Action, assessment: Assessment) -> Permission:
    if action.kind in ("shell", "computer"):
        return "exec"
    return "read" if assessment.read_only else "write"
