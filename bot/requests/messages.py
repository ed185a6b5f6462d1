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
    place = Place(message.conversation, message.private)
    return close_earlier(gate, agent, message.requester, place, message.message_id)


def close_earlier(gate: Gate, agent: str, person: str, place: Place, message_id: str | None) -> int:
    heard_at = gate.store.now()
    if message_id:
        # Platforms redeliver, and a message must not close the card that it gave rise to.
        key = gate.store.key("heard", fingerprint([agent, person, place.conversation, message_id]))
        with gate.store.redis.pipeline() as pipeline:
            heard_at = float(
                pipeline.set(key, heard_at, nx=True, ex=_REDELIVERY_SECONDS).get(key).execute()[1]
            )
    return gate.close_for_message(person, place, agent, before=heard_at)
