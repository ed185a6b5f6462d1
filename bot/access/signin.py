"""One-time sign-in links, and the browser sessions that they start. Redis holds only their hashes."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field

from ringi.bot.store.connection import Store
from ringi.config.settings import Settings

LINK_SECONDS = 3600
SESSION_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Session:
    person: str
    token: str = field(repr=False)

    @property
    def csrf(self) -> str:
        """Proves that a form came from this session's own page. It does not reveal the token."""
        return hmac.new(self.token.encode(), b"csrf", hashlib.sha256).hexdigest()


class SignIn:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def link(self, person: str) -> str:
        """An address that signs `person` in, once, within `LINK_SECONDS`."""
        return f"{self._settings.base_url}/signin/{self._issue('link', person, LINK_SECONDS)}"

    def invited(self, link_token: str) -> str | None:
        """Whom a link would sign in. Looking does not use it up."""
        person: str | None = self._store.redis.get(self._key("link", link_token))
        return person

    def redeem(self, link_token: str) -> Session | None:
        person = self._store.redis.getdel(self._key("link", link_token))
        return Session(person, self._issue("session", person, SESSION_SECONDS)) if person else None

    def session(self, token: str) -> Session | None:
        person = self._store.redis.get(self._key("session", token))
        return Session(person, token) if person else None

    def end(self, session: Session) -> None:
        self._store.redis.delete(self._key("session", session.token))
        self._store.redis.publish(self._store.changes_channel, session.person)  # Other tabs clear at once.

    def end_all(self, person: str) -> None:
        """Their sessions and unused links, which must not work for whoever is given the name next."""
        issued = self._store.key("signins-of", person)
        self._store.redis.delete(issued, *self._store.redis.smembers(issued))
        self._store.redis.publish(self._store.changes_channel, person)

    def _issue(self, kind: str, person: str, seconds: int) -> str:
        token = secrets.token_urlsafe(24)
        key, issued = self._key(kind, token), self._store.key("signins-of", person)
        with self._store.redis.pipeline() as pipeline:
            pipeline.set(key, person, ex=seconds).sadd(issued, key).expire(issued, SESSION_SECONDS).execute()
        return token

    def _key(self, kind: str, token: str) -> str:
        return self._store.key("signin", kind, hashlib.sha256(token.encode()).hexdigest())
