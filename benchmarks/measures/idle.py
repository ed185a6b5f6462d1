"""What the processes cost with nothing to do, as hosted Redis charges for each command."""

import time
from collections.abc import Iterator

from benchmarks.deployment import deployed
from benchmarks.harness import Site
from benchmarks.rows import Row
from benchmarks.usage import cpu_seconds

SECONDS = 6


def measure(site: Site) -> Iterator[Row]:
    redis = site.core().store.redis
    with deployed(site, RINGI_REVIEWER_MODEL="unused", RINGI_BOT_MODEL="unused") as ringi:
        running = {"web": ringi.web, "chat": ringi.chat, "worker": ringi.worker}
        time.sleep(2)

        def commands_a_second() -> float:
            before = redis.info("stats")["total_commands_processed"]
            time.sleep(SECONDS)
            return float(redis.info("stats")["total_commands_processed"] - before - 1) / SECONDS

        cpu = sum(cpu_seconds(process.pid) for process in running.values())
        together = commands_a_second()
        cpu = sum(cpu_seconds(process.pid) for process in running.values()) - cpu
        ringi.chat.kill()
        ringi.web.kill()
        worker = commands_a_second()
        assert ringi.worker.poll() is None
    figure = f"{together:.0f} ({worker:.0f} the worker's), and {cpu / SECONDS:.1%} of a core"
    yield Row("Redis commands a second from web, chat and worker at rest", figure, "none", True)
