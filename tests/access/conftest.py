import pytest

from ringi.bot.access.members import Members
from ringi.bot.cards.ports import Actor, Place


@pytest.fixture
def manage(core):
    return Members(core.gate, "web:owner")


def say(core, person, text, chat=None, space=None):
    """A command, in the person's DM unless a chat is named. Returns the reply's text."""
    reply = core.desk.command(Actor(person, Place(chat or person, private=not chat), space), text)
    return reply.view.as_text() if reply.view else reply.notice
