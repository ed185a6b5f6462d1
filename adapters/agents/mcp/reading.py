"""What the model has read through the proxy, which the gate traces later actions against."""

from dataclasses import dataclass, field

# Far below the API's limit on a body, and small enough to trace hundreds of values through.
MOST_CHARACTERS = 200_000
MOST_TEXTS = 100
LONGEST_SOURCE = 200


@dataclass
class Reading:
    """The newest texts. None takes over half of the room, so one long result cannot push out all others."""

    room: int = MOST_CHARACTERS
    _sources: dict[str, str] = field(default_factory=dict)  # By text, oldest first.

    def add(self, source: str, text: str) -> None:
        if not text.strip():
            return
        if len(text) > self.room // 2:
            end = self.room // 4 - 1
            text = f"{text[:end]}\n{text[-end:]}"
        self._sources.pop(text, None)
        self._sources[text] = source[:LONGEST_SOURCE]
        while len(self._sources) > MOST_TEXTS or sum(map(len, self._sources)) > self.room:
            del self._sources[next(iter(self._sources))]

    def untrusted(self) -> list[dict[str, str]]:
        return [{"source": source, "text": text} for text, source in self._sources.items()]
