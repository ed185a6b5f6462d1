"""Each scenario runs one kind of trouble, and says what must hold afterwards."""

import random

from benchmarks.chaos import failovers, shortages
from benchmarks.chaos.plan import simple
from benchmarks.chaos.play import KILLED, judge, kill_plan, play
from benchmarks.chaos.rig import Rig

_BRIEF = 500
# Each fault of planted.py, the story that meets it, and what the checker must then find.
PLANTS = {
    "strangers_answer": (simple(1, "web", "leave it to a stranger"), "ran unapproved"),
    "claims_are_not_saved": (simple(2, "web", "allow", retried=True), "ran twice", "unsettled"),
    "denials_are_not_saved": (simple(3, "web", "deny"), "lost"),
    "events_are_not_chained": (simple(4, "web", "allow"), "broken chain"),
    "cards_are_not_edited": (simple(5, "slack", "deny"), "stale card"),
}


def storm(folder, endings, seed, requests, copies=2):
    """Kills, dropped replies, 429s, 500s and hangs, all at once."""
    rig = Rig(folder, endings, seed, brief=requests < _BRIEF, copies=copies)
    kills, chance = kill_plan(seed, requests), random.Random(seed)
    planned = rig.wires.planned | {f"kill -9: {kind}" for kind in KILLED}

    def going_on(started):
        if started and not started % _BRIEF:
            print(f"  {started:,} of {requests:,} begun", flush=True)
        if started in kills:
            rig.kill(kills[started], chance)
        return started < requests or (planned - rig.journal.faults.keys() and started < requests + 100)

    rig.wires.spoil()
    play(rig, min(requests // 2, 80), going_on)
    outcome = judge(rig).require_no_findings()
    missed = sorted(planned - outcome.faults.keys())
    outcome.require(not missed, f"these faults never landed: {', '.join(missed)}")
    return outcome


def planted(folder, endings, seed, _requests=None, plants=tuple(PLANTS)):
    """Ringi's own processes run with faults built in. The checker must find each."""
    plan = [PLANTS[name][0] for name in plants]
    platforms = {story.platform for story in plan}
    rig = Rig(folder, endings, seed, platforms=platforms, copies=1, plant=",".join(plants))
    play(rig, len(plan), lambda _: True, plan)
    outcome = judge(rig, patience=1)
    for name in plants:
        story, *points = PLANTS[name]
        found = {f.point: f.problem for f in outcome.findings if f.request in rig.agents.asked[story.job]}
        for point in points:
            outcome.require(point in found, f"the checker missed {name}: {point}")
            outcome.notes.append(f"{name}: {point}: {found.get(point)}")
    return outcome


SCENARIOS = {
    "storm": storm,
    "planted": planted,
    "disk": shortages.full_disk,
    "memory": shortages.no_memory,
    "failover": failovers.failover,
    "forced-failover": failovers.forced,
    "lag": failovers.lag,
    "lag-with-wait": failovers.lag_with_wait,
}
