"""`ringi run`: one command through the gate."""

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

import typer

import ringi

NOT_APPROVED = 77
GATE_UNREACHABLE = 69
CANNOT_EXECUTE = 126
NOT_FOUND = 127
SIGNALLED = 128


class _Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The command and its arguments.")],
    requester: Annotated[
        str | None, typer.Option(metavar="ID", help="Who is asked. Default: RINGI_REQUESTER, or web:owner.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Where the card goes. Default: the requester's DM.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Withdraw the request after this long.")
    ] = None,
    purpose: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, shown on the card.")] = None,
) -> None:
    """Run a command once it is approved, and exit with its code.

    Exits 77 if it was not approved, and 69 if the gate is unreachable.
    """
    try:
        folder = Path.cwd()
    except FileNotFoundError:
        _say("The current folder has been deleted. Change to another.")
        raise typer.Exit(NOT_APPROVED) from None
    _on_signals(_interrupt)
    try:
        client = ringi.Client(requester=requester)
        with client.approval(
            "shell",
            {"command": shlex.join(command), "cwd": str(folder)},
            kind="shell",
            origin="chat",
            conversation=conversation,
            purpose=purpose,
            timeout=timeout,
            on_wait=lambda request: _announce(request, client.requester),
        ) as approval:
            code = _execute(command, approval.input)
            approval.ok, approval.evidence = code == 0, {"exit_code": code}
            _on_signals(_interrupt)
    except ringi.NotApproved as refusal:
        _say(str(refusal))
        code = GATE_UNREACHABLE if isinstance(refusal, ringi.GateUnreachable) else NOT_APPROVED
    except _Interrupted as interrupted:
        _say(f"Stopped by {interrupted}.")
        code = SIGNALLED + interrupted.number
    raise typer.Exit(code)


def _execute(proposed: list[str], approved: dict[str, Any]) -> int:
    words = proposed
    if approved["command"] != shlex.join(proposed):
        _say("Running the command as the requester revised it.")
        words = ["/bin/sh", "-c", approved["command"]]
    # A signal that comes while the child is starting must not leave it running unwatched.
    early: list[int] = []
    _on_signals(lambda number, _: early.append(number))
    try:
        # Descriptors stay open, as under `env` or `time`: the caller may have passed <(…).
        child = subprocess.Popen(words, cwd=approved.get("cwd"), close_fds=False)
    except OSError as error:
        hint = " For shell syntax, use: ringi run -- sh -c '…'" if set(words[0]) & set(" |;=") else ""
        _say(f"Cannot run {error.filename or words[0]!r}: {error.strerror}.{hint}")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE

    def forward(number: int, _: FrameType | None) -> None:
        # A terminal has sent its Ctrl-C to the child too, and some programs take a second one as "abort".
        if number != signal.SIGINT or not _in_foreground():
            child.send_signal(number)

    _on_signals(forward)
    for number in early:
        child.send_signal(number)
    code = child.wait()
    return code if code >= 0 else SIGNALLED - code


def _in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _on_signals(handler: Callable[[int, FrameType | None], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, handler)


def _interrupt(number: int, _: FrameType | None) -> None:
    raise _Interrupted(number)


def _announce(request: "ringi.Request", requester: str) -> None:
    if request.state != "reviewing":
        where = "in the web inbox (`ringi login`)" if requester.startswith("web:") else "in chat"
        _say(f"Waiting for {requester} to answer request {request.id} {where}. Ctrl-C withdraws it.")
        if request.reason:
            _say(request.reason)


def _say(text: str) -> None:
    # A reason can quote a model or the input, neither of which may steer the terminal.
    typer.echo("ringi: " + "".join(each if each.isprintable() else " " for each in text), err=True)
