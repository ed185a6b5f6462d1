"""Short runs of `make chaos`. Each is one test, as xdist would build a shared rig in every worker."""

import copy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.chaos import checker

pytestmark = pytest.mark.timeout(600)


def test_a_seeded_storm_breaks_no_promise_and_doctored_evidence_is_caught(tmp_path):
    from benchmarks.chaos.scenarios import storm

    with ExitStack() as endings:
        outcome = storm(tmp_path, endings, seed=1, requests=24, copies=1)
    assert outcome.failures == []
    assert len(outcome.faults) == 26

    for doctor, point in DOCTORED.items():
        evidence = copy.deepcopy(outcome.evidence)
        doctor(evidence)
        assert point in {finding.point for finding in checker.check(evidence)}, doctor.__name__


def test_the_checker_catches_faults_built_into_the_running_product(tmp_path):
    from benchmarks.chaos.scenarios import planted

    plants = ("strangers_answer", "claims_are_not_saved", "denials_are_not_saved")
    with ExitStack() as endings:
        outcome = planted(tmp_path, endings, seed=1, plants=plants)
    assert outcome.failures == []
    assert {"ran unapproved", "ran twice", "lost", "unsettled"} <= {found.point for found in outcome.findings}


def test_the_checker_loads_nothing_of_the_product():
    program = "import sys, benchmarks.chaos.checker; sys.exit('ringi' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2]).returncode == 0


def _first(evidence, what):
    return next(entry for entry in evidence["journal"] if entry["what"] == what)


def _that_ran(evidence):
    return evidence["requests"][_first(evidence, "ran")["request"]]


def repeat_a_run(evidence):
    evidence["journal"].append(_first(evidence, "ran"))


def run_other_input(evidence):
    _first(evidence, "ran")["input"] = {"text": "something else"}


def remove_every_approval(evidence):
    evidence["journal"] = [
        entry for entry in evidence["journal"] if entry["what"] not in ("click", "verdict")
    ]


def forget_a_request(evidence):
    evidence["requests"][_first(evidence, "heard")["request"]] = None


def call_a_run_denied(evidence):
    _that_ran(evidence)["state"] = "denied"


def leave_one_open(evidence):
    _that_ran(evidence)["state"] = "pending"


def leave_buttons_on_a_card(evidence):
    next(cards for cards in evidence["cards"].values() if cards)[0]["buttons"] += ["Allow once", "Deny"]


def change_an_actor(evidence):
    _that_ran(evidence)["events"][1]["actor"] = "web:mallory"


def fail_the_audit(evidence):
    evidence["verify"] = (1, "req_1: event 2 was edited")


DOCTORED = {
    repeat_a_run: "ran twice",
    run_other_input: "ran unapproved",
    remove_every_approval: "ran unapproved",
    forget_a_request: "lost",
    call_a_run_denied: "misreported",
    leave_one_open: "unsettled",
    leave_buttons_on_a_card: "stale card",
    change_an_actor: "broken chain",
    fail_the_audit: "broken chain",
}
