"""Real processes, which come back after they die, as on a hosting platform."""

import socket
import subprocess
import threading
import time

from tests.support.waiting import until

PATIENCE = 90
_RESTART_SECONDS = 0.5


class Process:
    def __init__(self, name, command, ready, folder, env=None):
        """It is up once it has printed `ready`."""
        self.name, self.command, self.log = name, command, folder / f"{name}.log"
        self.wanted = True  # While False, it stays dead.
        self.prepare = None  # Runs in the child, before the program.
        self.crashes = 0  # The times it ended by itself after it was up.
        self._ready = ready
        # In a session of its own, as a deployed one is. Linux shares the cores between sessions.
        self._options = {"cwd": folder, "env": env, "stdin": subprocess.DEVNULL, "start_new_session": True}
        self.popen, self._from, self._killed = None, 0, False

    def start(self):
        self.crashes += bool(self.popen and not self._killed and self._ready in self.output())
        with self.log.open("ab") as log:
            self._from, self._killed = log.tell(), False
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, preexec_fn=self.prepare, **self._options
            )

    def output(self):
        """Since its latest start."""
        with self.log.open("rb") as log:
            log.seek(self._from)
            return log.read().decode(errors="replace")

    def is_up(self):
        return self.popen.poll() is None and self._ready in self.output()

    def wait_until_up(self):
        until(self.is_up, PATIENCE, f"{self.name} to start; see {self.log}")

    def kill(self):
        popen, self._killed = self.popen, True
        popen.kill()
        popen.wait()


class Supervisor:
    def __init__(self):
        self.processes = []
        self._ports = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def add(self, process):
        process.start()
        self.processes.append(process)
        return process

    def reserve_port(self):
        """Bound here and never listened on, so that nothing else gets it while its server is dead."""
        self._ports.append(holder := socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def close(self):
        self._closing.set()
        self._thread.join()
        for process in self.processes:
            process.kill()
        for holder in self._ports:
            holder.close()

    def _watch(self):
        dead_since = {}
        while not self._closing.wait(0.1):
            for process in list(self.processes):
                if not process.wanted or process.popen.poll() is None:
                    continue
                if time.monotonic() - dead_since.setdefault(process, time.monotonic()) > _RESTART_SECONDS:
                    del dead_since[process]
                    process.start()
