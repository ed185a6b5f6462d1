"""A bot's report that someone has written to it again."""

from pydantic import Field

from ringi.bot.access.identity import platform_of
from ringi.bot.cards.ports import Place
from ringi.bot.errors import Invalid
from ringi.bot.requests.gate import Gate
from ringi.bot.requests.proposal import Conversation, Name, Part, Person, fingerprint

_REDELIVERY_SECONDS = 86_400


class NewMessage(Part):
    requester: Person
    conversation: Conversation
    private: bool = Field(False, description="It is their DM, so requests with no conversation close too.")
    message_id: Name | None = Field(None, description="A repeat spares requests made since the first report.")


def close_outdated(gate: Gate, agent: str, message: NewMessage) -> int:
    gate.access.require_agent(agent, message.requester)
    if platform_of(message.conversation) != platform_of(message.requester):
        raise Invalid("conversation: name a conversation on the requester's platform.")
    heard_at = gate.store.now()
    if message.message_id:
        # Platforms redeliver, and a message must not close the card that it gave rise to.
        name = fingerprint([agent, message.requester, message.conversation, message.message_id])
        key = gate.store.key("heard", name)
        with gate.store.redis.pipeline() as pipeline:
            heard_at = float(
                pipeline.set(key, heard_at, nx=True, ex=_REDELIVERY_SECONDS).get(key).execute()[1]
            )
    place = Place(message.conversation, message.private)
    return gate.close_for_message(message.requester, place, agent, before=heard_at)
