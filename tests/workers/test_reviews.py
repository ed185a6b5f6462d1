"""Reviews through Redis and real RQ workers."""

import os
import subprocess
import sys

import pytest

from tests.standins.model import NAME, Model
from tests.support.waiting import until

ASKED = {"user_messages": ["Send the summary to finance@example.com"]}


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.mark.parametrize(
    ("verdict", "state"), [("allow", "approved"), ("deny", "denied"), ("ask", "pending")]
)
def test_the_reviewers_verdict_decides_and_is_recorded(make_stack, model, verdict, state):
    model.reply(verdict, "For this reason.")
    stack = make_stack(["worker"], **model.settings())
    request = stack.propose(**ASKED)
    assert request.state == "reviewing"

    request = stack.wait_for(request, state)

    assert "For this reason." in request.reason and request.verdict.layer == "reviewer"
    (event,) = [event for event in stack.gate.events(request.id) if event.type == "reviewed"]
    use = event.detail["model_use"]
    assert (use["model"], use["completion_tokens"]) == (NAME, 20) and use["seconds"] > 0


def test_a_hang_asks_at_the_deadline_and_a_late_allow_changes_nothing(make_stack, model):
    stack = make_stack(["worker"], reviewer_timeout=1, **model.hang().settings())
    hung = stack.wait_for(stack.propose(**ASKED), "pending")
    assert hung.reason == "The reviewer did not answer within 1 s."

    model.reply("allow").release()
    stack.restart(reviewer_timeout=30)
    stack.wait_for(stack.propose(**ASKED), "approved")
    assert stack.gate.get(hung.id).state == "pending"


def test_a_review_whose_worker_is_killed_is_decided_exactly_once(make_stack, model, tmp_path):
    model.hang(once=True).reply("allow")
    stack = make_stack([], **model.settings())
    settings = stack.settings
    environment = model.environment() | {
        "PATH": os.defpath,
        "RINGI_HOME": str(settings.home),
        "REDIS_URL": settings.redis_url.get_secret_value(),
        "RINGI_REDIS_PREFIX": settings.redis_prefix,
        "RINGI_SECRET_KEY": settings.secret_key.get_secret_value(),
        "RINGI_REVIEW_THREADS": "1",
    }
    request = stack.propose(**ASKED)
    with subprocess.Popen([sys.executable, "-m", "ringi", "worker"], env=environment, cwd=tmp_path) as worker:
        try:
            until(lambda: model.requests, timeout=90, what="the first call")
        finally:
            worker.kill()
    assert stack.gate.get(request.id).state == "reviewing"

    for _ in range(2):  # Two reconcilers race to recover it.
        make_stack(["worker"], redis_prefix=settings.redis_prefix, **model.settings())

    stack.wait_for(request, "approved")
    assert [event.type for event in stack.gate.events(request.id)] == ["proposed", "reviewed"]
    assert len(model.requests) == 2
