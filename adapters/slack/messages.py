"""Reads Slack's message events."""

import re

from ringi.adapters.slack.api import place_at
from ringi.adapters.slack.blocks import Json
from ringi.bot.cards.ports import Actor, Message

_WRITTEN = {None, "file_share", "thread_broadcast"}  # Other subtypes are edits, joins and the like.
_LINK = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def read_message(event: Json, own_user: str | None) -> Message | None:
    """What a person said to the bot, or None if the event is anything else."""
    if event.get("subtype") not in _WRITTEN or event.get("bot_id") or event.get("edited"):
        return None
    if event.get("user") in (None, own_user, "USLACKBOT"):
        return None
    text, mentions = re.subn(rf"<@{own_user}(\|[^<>]*)?> ?", "", event.get("text") or "")
    private = event["channel"].startswith("D")
    if event["type"] == "app_mention":
        addressed = not private
    else:
        # A mention in a channel arrives as both kinds of event.
        replied = own_user is not None and event.get("parent_user_id") == own_user
        addressed = private or (replied and not mentions)
    if not addressed:
        return None
    actor = Actor(f"slack:{event['user']}", place_at(event["channel"], thread_of(event), private))
    # A forwarded message, like a link preview, is an attachment.
    quoted = "\n".join(filter(None, (item.get("text") for item in event.get("attachments") or ())))
    return Message(actor, event["ts"], as_typed(text), quoted=as_typed(quoted))


def thread_of(message: Json) -> str | None:
    """A message that has replies names itself as the thread, yet stands in the channel."""
    thread: str | None = message.get("thread_ts")
    return None if thread == message.get("ts") else thread


def as_typed(text: str) -> str:
    """Undoes the links and escapes that Slack adds."""
    text = _LINK.sub(_unlink, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _unlink(match: re.Match[str]) -> str:
    target, label = match[1], match[2]
    if target[0] in "@#":
        return f"slack:{target[1:]}"
    if target[0] == "!":
        return label or f"@{target[1:]}"
    if label and target in (label, *(f"{scheme}{label}" for scheme in ("mailto:", "tel:", "http://"))):
        return label
    return f"{label} ({target})" if label else target
