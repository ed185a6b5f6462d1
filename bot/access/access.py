"""Who may use this Ringi."""

import hmac

from ringi.bot.access.identity import LOCAL_OWNER, parse_person
from ringi.bot.access.permissions import EVERY_PERMISSION, Permission
from ringi.bot.cards.ports import Actor
from ringi.bot.errors import Forbidden
from ringi.bot.store.connection import Store
from ringi.bot.store.transaction import Transaction
from ringi.config.settings import Settings

DEFAULT_AGENT = "default"
BUILT_IN_BOT = "ringi-bot"


class Access:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._owners = {LOCAL_OWNER, *map(parse_person, settings.owners)}
        self._api_key = settings.api_key.get_secret_value().encode() if settings.api_key else None

    def meet(self, actor: Actor) -> None:
        """Called first with everyone who clicks, types or says anything."""

    def permissions(
        self, person: str, conversation: str | None = None, transaction: Transaction | None = None
    ) -> frozenset[Permission]:
        """With all that they imply. With a transaction, that commits only if they are still the same."""
        return EVERY_PERMISSION if person in self._owners else frozenset()

    def admits(self, person: str, conversation: str | None = None) -> bool:
        return person in self._owners

    def require(
        self,
        person: str,
        permission: Permission | None = None,
        conversation: str | None = None,
        transaction: Transaction | None = None,
    ) -> None:
        """Raises `Forbidden`. With no permission named, it is enough to be admitted."""
        if not self.admits(person):
            raise Forbidden(
                f"{person} has no access to this Ringi. Its operator can add them to RINGI_OWNERS."
            )

    def require_agent(self, agent: str, requester: str) -> None:
        """Raises `Forbidden` if the agent's key is bound to someone else."""

    def identities(self, person: str) -> tuple[str, ...]:
        """All that are linked to the same account, this one included."""
        return (person,)

    def authenticate(self, key: str) -> str | None:
        """The name of the agent that this key belongs to."""
        return DEFAULT_AGENT if self._api_key and hmac.compare_digest(key.encode(), self._api_key) else None
