"""Chores: commands that test, lint, build or commit a project, and name nothing outside it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ringi.bot.review.assessment import Assessment
from ringi.bot.review.paths import resolve
from ringi.bot.review.shell import Part
from ringi.bot.rules.matching import inside, runs
from ringi.bot.rules.offers import prefix_of

_MESSAGE_OPTION = re.compile(r"-[a-z]*m|--message")
_OPTION = re.compile(r"^-[A-Za-z](?=[/~.])")


def is_chore(assessment: Assessment, folders: Sequence[str]) -> bool:
    parts = assessment.parts
    if not (parts and assessment.understood) or assessment.findings or assessment.effects - {"long_running"}:
        return False
    known = all(prefix_of(run[-1]) and not any(part.writes for part in run) for run in runs(parts))
    return known and any(all(_stays_in(folder, part) for part in parts) for folder in folders)


def _stays_in(folder: str, part: Part) -> bool:
    commits = prefix_of(part) == ["git", "commit"]
    operands = [
        word
        for before, word in pairwise(part.argv)
        if not (commits and _MESSAGE_OPTION.fullmatch(before.text))
    ]
    return inside(part.cwd, folder) and all(
        (word.literal or word.glob) and inside(resolve(spelt, part.cwd), folder)
        for word in operands
        for spelt in _OPTION.sub("", word.text).split("=")
    )
