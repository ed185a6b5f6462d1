"""What the model has read through the proxy, which the gate traces later actions against."""

from dataclasses import dataclass, field

from ringi.adapters.agents import texts

# Far below the API's limit on a body, and small enough to trace hundreds of values through.
MOST_CHARACTERS = 200_000
MOST_TEXTS = 100


@dataclass
class Reading:
    """The newest texts only: a proxy may outlive many conversations."""

    room: int = MOST_CHARACTERS
    _sources: dict[str, str] = field(default_factory=dict)  # By text, oldest first.

    def add(self, source: str, text: str) -> None:
        if not text.strip():
            return
        text = texts.ends(text, self.room)
        self._sources.pop(text, None)
        self._sources[text] = source
        if len(self._sources) > MOST_TEXTS:
            del self._sources[next(iter(self._sources))]

    def untrusted(self) -> list[dict[str, str]]:
        return texts.untrusted(self._sources, self.room)
