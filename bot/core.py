"""The parts that adapters and workers use."""

from dataclasses import dataclass

from ringi.bot.access.access import Access
from ringi.bot.agent.assistant import Assistant
from ringi.bot.background import Background
from ringi.bot.cards.desk import Desk
from ringi.bot.cards.lists import Lists
from ringi.bot.requests.gate import Gate
from ringi.bot.requests.timers import Timers
from ringi.bot.rules.rulebook import Rulebook
from ringi.bot.store.connection import Store
from ringi.config.settings import Settings


@dataclass(frozen=True)
class Core:
    settings: Settings
    store: Store
    access: Access
    gate: Gate
    timers: Timers
    desk: Desk
    rulebook: Rulebook
    lists: Lists
    background: Background
    assistant: Assistant
