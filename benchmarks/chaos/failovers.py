"""Sentinel replaces the primary under load. Afterwards every agent sends each of its jobs once more."""

import time
from itertools import pairwise

from benchmarks.chaos.play import judge, play_during
from benchmarks.chaos.processes import PATIENCE
from benchmarks.chaos.rig import Rig
from tests.support.waiting import until

_LAG_SECONDS = 3


def failover(folder, endings, seed, _requests):
    """The primary and one Sentinel are killed, with RINGI_REDIS_REPLICAS=1."""
    rig = Rig(folder, endings, seed, replicas=1)

    def trouble():
        rig.redis.sentinels[0].wanted = False
        rig.redis.sentinels[0].kill()
        rig.journal.faults["kill -9: sentinel"] += 1
        return _kill_primary(rig)

    return _fail_over(rig, trouble).require_no_findings()


def forced(folder, endings, seed, _requests):
    """SENTINEL FAILOVER deposes a live primary, with RINGI_REDIS_REPLICAS=1. Losses are expected."""
    rig = Rig(folder, endings, seed, replicas=1)

    def trouble():
        began = time.time()
        rig.redis.depose_primary()
        until(
            lambda: rig.redis.first.client.info("replication")["role"] != "master", PATIENCE, "its demotion"
        )
        return began

    return _despite_losses(_fail_over(rig, trouble))


def lag(folder, endings, seed, _requests):
    """The primary is killed 3 s ahead of its replicas, with RINGI_REDIS_REPLICAS=0. Losses are expected."""
    rig = Rig(folder, endings, seed, replicas=0)
    outcome = _fail_over(rig, lambda: _kill_primary(rig, _LAG_SECONDS))
    outcome.require(outcome.count("lost"), "nothing was lost, so the replicas cannot have lagged")
    return _despite_losses(outcome)


def _despite_losses(outcome):
    # A request that lost its claim can be withdrawn after it ran, which is a loss.
    ran = [found for found in outcome.findings if found.point == "ran unapproved"]
    unapproved = [found for found in ran if "never would" not in found.problem]
    outcome.require(not unapproved, f"even this must run nothing unapproved: {unapproved}")
    for point in ("unsettled", "broken chain"):
        outcome.require(not outcome.count(point), f"even this must leave nothing {point}")
    return outcome


def lag_with_wait(folder, endings, seed, _requests):
    """The same, with RINGI_REDIS_REPLICAS=1."""
    rig = Rig(folder, endings, seed, replicas=1)
    return _fail_over(rig, lambda: _kill_primary(rig, _LAG_SECONDS)).require_no_findings()


def _kill_primary(rig, lag=0):
    if lag:
        rig.redis.cut_replication()
        time.sleep(lag)
    killed_at = time.time()
    rig.redis.kill_primary()
    rig.journal.faults["kill -9: primary"] += 1
    return killed_at


def _fail_over(rig, trouble):
    told, began = play_during(rig, trouble)
    for start in range(0, len(told), 16):
        for ended in [telling.execute(timeout=2) for telling in told[start : start + 16]]:
            ended.wait()
    rig.journal.faults["failover: promotions"] += bool(rig.redis.promoted())
    outcome = judge(rig, patience=20)
    times = [began, *sorted(run["at"] for run in rig.journal.all("ran") if began < run["at"] < began + 30)]
    outcome.require(len(times) > 1, "nothing ran in the 30 s after the failover began")
    pause = max((after - before for before, after in pairwise(times)), default=0)
    outcome.notes.append(f"The longest time without an action running was {pause:.1f} s.")
    return outcome
