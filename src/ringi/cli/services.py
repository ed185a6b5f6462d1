"""Runs services until the process is told to stop."""

import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Protocol

from ringi.bot.core import Core
from ringi.cli.startup import open_core, shared_settings
from ringi.config.settings import Settings
from ringi.diagnosis.presence import Presence


class Service(Protocol):
    def start(self) -> object: ...

    def stop(self) -> object: ...


@contextmanager
def started(*services: Service) -> Iterator[None]:
    """Starts them in order, and stops them in reverse."""
    with ExitStack() as stack:
        for service in services:
            service.start()
            stack.callback(service.stop)
        yield


def stop_on_signals() -> None:
    """A stop signal unwinds the program as Ctrl-C does. Ctrl-C after that ends it at once."""

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Supervisors repeat these, to the process and then to its group.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, stop)


def wait_for_stop() -> None:
    # Short sleeps, as a signal that lands on another thread does not wake this one.
    while True:
        time.sleep(0.2)


def with_port(settings: Settings) -> Settings:
    """Turns port 0 into a free port, before any link is made from it."""
    if settings.port:
        return settings
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return settings.model_copy(update={"port": probe.getsockname()[1]})


def run_alone(command: str, service: Callable[[Core], Service], describe: Callable[[Settings], str]) -> None:
    """One line of the Procfile."""
    stop_on_signals()
    settings = with_port(shared_settings(command))
    with (
        suppress(KeyboardInterrupt),
        open_core(settings) as core,
        started(service(core), Presence(settings, core.store, (command,))),
    ):
        print(f"Ringi {command} is running. {describe(settings)}", flush=True)
        wait_for_stop()
