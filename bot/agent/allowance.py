"""How many tokens each person has used today, by UTC. Linked identities share one allowance."""

from dataclasses import dataclass

from ringi.bot.requests.gate import Gate

_DAY = 86_400


@dataclass(frozen=True)
class Allowance:
    gate: Gate

    def is_spent(self, person: str) -> bool:
        return int(self.gate.store.redis.get(self._key(person)) or 0) >= self.gate.settings.bot_daily_tokens

    def spend(self, person: str, tokens: int) -> None:
        key = self._key(person)
        with self.gate.store.redis.pipeline() as pipeline:
            pipeline.incrby(key, tokens).expire(key, 2 * _DAY).execute()

    def _key(self, person: str) -> str:
        day = int(self.gate.store.now() // _DAY)
        return self.gate.store.key("tokens", str(day), self.gate.access.account(person) or person)
