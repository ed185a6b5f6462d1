"""Who may use this Ringi."""

import hmac

from ringi.bot.access.identity import LOCAL_OWNER, parse_person
from ringi.bot.errors import Forbidden
from ringi.config.settings import Settings

DEFAULT_AGENT = "default"
BUILT_IN_BOT = "ringi-bot"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._owners = {LOCAL_OWNER, *map(parse_person, settings.owners)}
        self._api_key = settings.api_key.get_secret_value().encode() if settings.api_key else None

    def admits(self, person: str) -> bool:
        return person in self._owners

    def require(self, person: str) -> None:
        if not self.admits(person):
            raise Forbidden(
                f"{person} has no access to this Ringi. Its operator can add them to RINGI_OWNERS."
            )

    def authenticate(self, key: str) -> str | None:
        """The name of the agent that this key belongs to."""
        return DEFAULT_AGENT if self._api_key and hmac.compare_digest(key.encode(), self._api_key) else None
