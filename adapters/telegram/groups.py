"""Finds out who is a member of a group. Anyone who can see a public group can press its buttons."""

import asyncio
import logging
from collections.abc import Collection

from telegram import Bot, ChatMember, ChatMemberRestricted
from telegram.error import TelegramError

from ringi.adapters.telegram.errors import translate

log = logging.getLogger(__name__)

_PATIENCE = 2
_MEMBERS = (ChatMember.OWNER, ChatMember.ADMINISTRATOR, ChatMember.MEMBER)


async def space_of(bot: Bot, chat: int, user: int, admitted: Collection[str]) -> str | None:
    """None unless the group is admitted, and Telegram says in time that they have joined it."""
    space = f"telegram:{chat}"
    if chat > 0 or space not in admitted:
        return None
    try:
        member = await asyncio.wait_for(bot.get_chat_member(chat, user), _PATIENCE)
    except (TelegramError, TimeoutError) as error:
        why = translate(error) if isinstance(error, TelegramError) else "too slow"
        log.warning("Could not check that telegram:%s is in %s: %s", user, space, why)
        return None
    joined = member.is_member if isinstance(member, ChatMemberRestricted) else member.status in _MEMBERS
    return space if joined else None
