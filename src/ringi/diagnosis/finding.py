"""One result of one check. Whatever is wrong comes with its fix."""

import re
from typing import Literal, NamedTuple

Level = Literal["ok", "skip", "warn", "fail"]


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str | None = None


def ok(text: str) -> Finding:
    return Finding("ok", text)


def skip(text: str) -> Finding:
    """Not set up, or not checked."""
    return Finding("skip", text)


def warn(text: str, fix: str) -> Finding:
    return Finding("warn", text, fix)


def fail(text: str, fix: str) -> Finding:
    return Finding("fail", text, fix)


def refused(message: object) -> Finding:
    """From one of Ringi's own messages, which give the cause and then the fix."""
    cause, *rest = re.split(r"[.;] (?=\S)", str(message).rstrip("."), maxsplit=1)
    fix = rest[0] if rest else "Correct that, and run `ringi doctor` again"
    return fail(f"{cause}.", f"{fix[0].upper()}{fix[1:]}.")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
