from types import SimpleNamespace

import pytest

from ringi.adapters.telegram.adapter import TelegramAdapter
from ringi.bot.cards.view import Button, Reply, View
from ringi.config.settings import Settings
from tests.standins.telegram.driver import Driver

CARD = View("Send the report", buttons=(Button("Go", "ringi:go"), Button("Stop", "ringi:stop")))


class ScriptedDesk:
    """Gives any reply, even one that the real desk has no use for yet, and records what it is told."""

    def __init__(self):
        self.reply = Reply("Done.")
        self.calls = []
        self.memory = {}
        self.on_click = lambda action: None

    def click(self, actor, action, message_id=None):
        self.on_click(action)
        return self._record("click", actor, action, message_id)

    def submit(self, *arguments):
        return self._record("submit", *arguments)

    def command(self, *arguments):
        return self._record("command", *arguments)

    def message(self, *arguments):
        return self._record("message", *arguments)

    def remember(self, key, value, seconds):
        self.memory[key] = value

    def recall(self, key):
        return self.memory.get(key)

    def _record(self, *call):
        self.calls.append(call)
        return self.reply


@pytest.fixture
def telegram():
    with Driver() as driver:
        yield driver
        assert driver.violations() == []


@pytest.fixture
def desk():
    return ScriptedDesk()


@pytest.fixture
def connect(telegram, desk):
    adapters = []

    def connect(**settings):
        core = SimpleNamespace(desk=desk, settings=Settings(**telegram.settings() | settings))
        adapters.append(TelegramAdapter(core))
        adapters[-1].start()
        return adapters[-1]

    yield connect
    for adapter in adapters:
        adapter.stop()


@pytest.fixture
def adapter(connect):
    return connect()


@pytest.fixture
def card(telegram, adapter):
    adapter.post(adapter.locate(telegram.alice, telegram.shared), CARD, "key", False)
    return telegram.messages(telegram.shared)[0]
