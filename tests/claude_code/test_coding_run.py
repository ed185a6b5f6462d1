"""How often a day's coding asks. With `-s`, this prints the cards."""

import re
from pathlib import Path

from ringi.adapters.agents.claude_code.event import Event
from ringi.adapters.agents.claude_code.gating import proposal_of
from ringi.adapters.agents.claude_code.tools import BOOKKEEPING
from ringi.bot.requests.proposal import Proposal
from tests.claude_code.support import PROJECT, always_allow, append, called, event, returned, said

FIELDS = {"Bash": "command", "Glob": "pattern", "Grep": "pattern", "WebSearch": "query", "TodoWrite": "todos"}


def steps():
    """Each step's tool, input and result."""
    files = {}
    for step in re.split(r"(?m)^@ ", Path(__file__).with_name("coding_run.txt").read_text())[1:]:
        head, _, body = step.rstrip("\n").partition("\n")
        tool, _, argument = head.partition(" ")
        path = f"{PROJECT}/{argument}"
        if tool == "Read":
            yield tool, {"file_path": path}, files.setdefault(path, body)
        elif tool == "Write":
            files[path] = body
            yield tool, {"file_path": path, "content": body}, f"File created successfully at: {path}"
        elif tool == "Edit":
            old, new = body.split(" ==> ")
            files[path] = files.get(path, old).replace(old, new, 1)
            given = {"file_path": path, "old_string": old, "new_string": new, "replace_all": False}
            yield tool, given, f"The file {path} has been updated."
        elif tool == "WebFetch":
            yield tool, {"url": argument, "prompt": "What are the rules?"}, body
        else:
            yield tool, {FIELDS.get(tool, "text"): argument.replace("\\n", "\n")}, body


def test_two_hundred_calls_bring_at_most_ten_cards(core, tmp_path):
    core.rulebook.trust("web:owner", PROJECT, True)
    transcript = tmp_path / "session.jsonl"
    calls, cards = 0, []
    for tool, given, result in steps():
        if tool == "user":
            append(transcript, said(given["text"]))
            continue
        calls += 1
        append(transcript, called(f"toolu_{calls}", tool, given))
        if tool not in BOOKKEEPING:
            call = Event(event(tool, given, transcript_path=str(transcript)))
            request = core.gate.propose(Proposal.model_validate(proposal_of(call, "web:owner")))
            if request.state == "pending":
                cards.append(given.get("command", tool))
                print(f"{cards[-1][:70]!r}: {request.verdict.reason} {request.offer}")
                if request.offer:
                    always_allow(core, request)
                else:
                    core.gate.answer(request.id, "web:owner", allow=True)
            assert core.gate.claim(request.id, request.digest).state == "executing"
        append(transcript, returned(f"toolu_{calls}", result))
    print(f"{len(cards)} cards for {calls} calls")
    assert calls == 200
    assert len(cards) <= 10
    assert any(command.startswith("git push") for command in cards)
