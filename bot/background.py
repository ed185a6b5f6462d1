"""What features ask of a worker process."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ringi.bot.store.connection import Store
from ringi.bot.store.tasks import Tasks


@dataclass(frozen=True)
class Chore:
    """Run again and again by every worker process, so it must be safe in several at once."""

    name: str
    run: Callable[[], object]
    rest: float


@dataclass(frozen=True)
class Background:
    store: Store
    chores: list[Chore] = field(default_factory=list)
    tasks: dict[str, Tasks] = field(default_factory=dict)

    def repeat(self, name: str, run: Callable[[], object], rest: float) -> None:
        self.chores.append(Chore(name, run, rest))

    def queue(self, name: str, handle: Callable[[str], object], threads: int) -> Tasks:
        self.tasks[name] = Tasks(self.store, name, handle, threads)
        return self.tasks[name]
