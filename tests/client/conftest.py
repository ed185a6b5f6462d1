import os
import queue

import pytest

import ringi


@pytest.fixture(autouse=True)
def no_settings_from_this_machine(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("RINGI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RINGI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RINGI_URL", "http://127.0.0.1:9")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def web(make_stack, monkeypatch):
    stack = make_stack(parts=("web",), claim_lease=2)
    monkeypatch.setenv("RINGI_URL", stack.url)
    monkeypatch.setenv("RINGI_API_KEY", stack.api_key)
    return stack


@pytest.fixture
def client(web):
    return ringi.Client()


@pytest.fixture
def asked():
    return queue.Queue()


@pytest.fixture
def allow(web, asked):
    """An `on_wait` that answers as the requester."""

    def answer(request):
        asked.put(request)
        web.gate.answer(request.id, "web:owner", True)

    return answer
