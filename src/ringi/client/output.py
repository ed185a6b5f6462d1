"""Passes a command's output on unchanged, and looks in it for a text."""

import fcntl
import os
import select
import termios
import threading
import tty
from contextlib import suppress

_CHUNK = 1 << 16
_MOST_BUFFERED = 1 << 20  # What a pipe can hold once its writer has ended.


class OutputWatch:
    """Stands between a command and this process's standard output and error."""

    def __init__(self, wanted: str) -> None:
        self.found = False
        self._wanted = wanted.encode()
        self._ended, self._end = os.pipe()
        self._relays: list[threading.Thread] = []
        self._terminals: dict[int, int] = {}
        self.stdout = self._channel(1)
        # One channel for one destination keeps the two streams in their order.
        self.stderr = self.stdout if os.path.sameopenfile(1, 2) else self._channel(2)

    def start(self) -> None:
        """Once the command holds its ends, or has failed to start."""
        for end in {self.stdout, self.stderr}:
            os.close(end)
        for relay in self._relays:
            relay.start()

    def resize(self) -> None:
        for source, destination in list(self._terminals.items()):
            with suppress(OSError):
                fcntl.ioctl(
                    source, termios.TIOCSWINSZ, fcntl.ioctl(destination, termios.TIOCGWINSZ, bytes(8))
                )

    def finish(self) -> None:
        """Passes on what is left, without waiting for anything that the command left running."""
        os.close(self._end)
        for relay in self._relays:
            relay.join()
        os.close(self._ended)

    def _channel(self, destination: int) -> int:
        if os.isatty(destination):
            # The command still sees a terminal. It is raw, as the real one translates line ends.
            source, end = os.openpty()
            tty.setraw(end)
            self._terminals[source] = destination
            self.resize()
        else:
            source, end = os.pipe()
        self._relays.append(threading.Thread(target=self._relay, args=(source, destination), daemon=True))
        return end

    def _relay(self, source: int, destination: int) -> None:
        tail, allowance = b"", _MOST_BUFFERED
        # A terminal ends with EIO. When the reader has gone, closing `source` tells the command so.
        with suppress(OSError):
            while allowance > 0:
                ready = select.select([source, self._ended], [], [])[0]
                if source not in ready or not (chunk := os.read(source, _CHUNK)):
                    break
                allowance -= len(chunk) if self._ended in ready else 0
                tail = tail[-len(self._wanted) :] + chunk
                self.found = self.found or self._wanted in tail
                _write(destination, chunk)
        self._terminals.pop(source, None)
        os.close(source)


def _write(destination: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(destination, data) :]
        except BlockingIOError:
            select.select([], [destination], [])
