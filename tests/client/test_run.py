import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import until


@pytest.fixture
def start():
    processes = []

    def start(*arguments):
        command = [sys.executable, "-c", "from ringi.cli import main; main()", "run", *arguments]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


def card(process):
    return re.search(r"Waiting for web:owner to answer request (\w+)", process.stderr.readline())[1]


def test_an_allowed_command_runs_with_its_exact_words_and_code(web, start):
    process = start("--", "sh", "-c", 'printf %s "$0" | tee made; exit 3', "a $b; 'c'")
    request = web.gate.get(card(process))
    assert (request.proposal.origin, request.proposal.action.input["cwd"]) == ("chat", str(Path.cwd()))
    assert not Path("made").exists()
    web.gate.answer(request.id, "web:owner", True)
    assert (process.communicate()[0], process.returncode) == ("a $b; 'c'", 3)
    assert web.gate.get(request.id).result.evidence == {"exit_code": 3}


def test_a_denied_command_exits_77_with_the_note(web, start):
    process = start("--", "sh", "-c", "touch made; ./made")
    web.gate.answer(card(process), "web:owner", False, "Not today")
    assert process.wait() == 77
    assert "Not today" in process.stderr.read()
    assert not Path("made").exists()


@pytest.mark.parametrize("running", [False, True])
def test_sigterm_withdraws_the_card_or_reaches_the_command(web, start, running):
    process = start("--", sys.executable, "-c", "import time; open('made', 'w'); time.sleep(60)")
    id = card(process)
    if running:
        web.gate.answer(id, "web:owner", True)
        until(Path("made").exists)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    assert web.gate.get(id).state == ("failed" if running else "cancelled")


def test_an_unreachable_gate_exits_69(start):
    process = start("--", "touch", "made")
    assert process.wait() == 69
    assert process.stderr.read().startswith("ringi: Cannot reach the gate at 127.0.0.1:9")
    assert not Path("made").exists()
