"""Two agent processes. Executors of one job race across them, and start over when theirs is killed."""

import json
import subprocess
import sys
import threading
from collections import defaultdict
from itertools import count
from pathlib import Path

from benchmarks.chaos.journal import follow


class Agents:
    def __init__(self, folder, env, journal):
        self._options = {"cwd": folder, "env": env, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._journal = journal
        self._numbers = count()
        self._lock = threading.Lock()
        self._working = {}  # By executor: its order, and the event of its end.
        self.asked = defaultdict(dict)  # By job: when each version that got a card expires, oldest first.
        self._processes = [self._start(), self._start()]

    def order(self, **order):
        """Returns an event, which is set once the executor has ended."""
        with self._lock:
            order["executor"], ended = next(self._numbers), threading.Event()
            self._working[order["executor"]] = order, ended
            self._send(order)
        return ended

    def kill(self, which):
        with self._lock:
            self._end(*self._processes[which])
            self._processes[which] = self._start()
            for order, _ in list(self._working.values()):
                if order["executor"] % 2 == which:
                    self._send(order)

    def close(self):
        for process in self._processes:
            self._end(*process)

    def _start(self):
        program = Path(__file__).with_name("agent.py")
        process = subprocess.Popen(
            [sys.executable, "-P", program], text=True, start_new_session=True, **self._options
        )
        return process, follow(process.stdout, self._read)

    def _end(self, process, reader):
        process.kill()
        process.wait()
        reader.join()
        process.stdin.close()

    def _send(self, order):
        print(json.dumps(order), file=self._processes[order["executor"] % 2][0].stdin, flush=True)

    def _read(self, entry):
        self._journal.entries.append(entry)
        if entry["what"] == "ended":
            self._working.pop(entry["executor"])[1].set()
        elif entry.get("state") == "pending" and "expires_at" in entry:
            self.asked[entry["job"]].setdefault(entry["request"], entry["expires_at"])
