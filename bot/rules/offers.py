"""The narrowest rules that would let an action pass: this action in this scope, never a whole tool."""

import posixpath
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path

from ringi.bot.cards.text import visible
from ringi.bot.errors import Invalid
from ringi.bot.requests.proposal import Action
from ringi.bot.review.assessment import Assessment
from ringi.bot.review.masking import mask
from ringi.bot.review.shell import Part
from ringi.bot.rules import matching
from ringi.bot.rules.rule import Exact, Rule, write_rule

_MOST_RULES = 3
_LONGEST_RULE = 200  # It must show in full on the card.
_SHALLOWEST_FOLDER = 3  # `/home/ann/project` is a scope; `/home/ann` is not.
_PREFIXES = [
    prefix.split()
    for prefix in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["prefixes"]
]


def candidates(action: Action, assessment: Assessment, rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """Empty when no narrow rule can be written. The layers decide whether these would take effect."""
    exacts = (
        _for_shell(action, assessment, rules) if action.kind == "shell" else _for_tool(action, assessment)
    )
    lines = list(dict.fromkeys(exact.text for exact in exacts))
    showable = all(len(line) <= _LONGEST_RULE and visible(mask(line)) == line for line in lines)
    if not showable or len(lines) > _MOST_RULES:
        return ()
    try:
        return tuple(write_rule(f"offer{number}", "allow", line) for number, line in enumerate(lines))
    except Invalid:
        return ()


def _for_tool(action: Action, assessment: Assessment) -> list[Exact]:
    # A routine's name says nothing of what it will be told to do, so a rule about one is never narrow.
    if "*" in action.tool or not assessment.targets or action.kind == "routine":
        return []
    folders = {posixpath.dirname(path) for path in assessment.paths}
    if assessment.plain_edit and len(folders) == 1:
        folder = folders.pop()
        if folder.startswith("/") and folder.count("/") >= _SHALLOWEST_FOLDER:
            return [Exact(tool=action.tool, folder=folder)]
    if any("*" in target or "," in target for target in assessment.targets):
        return []
    return [Exact(tool=action.tool, target=tuple(dict.fromkeys(assessment.targets)))]


def _for_shell(action: Action, assessment: Assessment, rules: Sequence[Rule]) -> list[Exact]:
    needed = matching.uncovered(rules, action, assessment)
    cwd = action.input.get("cwd")
    if not assessment.understood or (cwd and any(run[-1].cwd is None for run in needed)):
        return []
    by_part = [(_pattern(run), run[-1].cwd) for run in needed]
    if all(command for command, _ in by_part):
        return [Exact(command=command, folder=folder) for command, folder in by_part]
    # A variable or a redirect is allowed only as part of this very command line.
    words = [word for part in assessment.parts for word in (*part.argv, *part.writes)]
    words += [value for part in assessment.parts for _, value in part.assignments]
    line = str(action.input["command"]).strip()
    if line.endswith(matching.ANY_ARGUMENTS) or not all(word.literal for word in words):
        return []
    return [Exact(command=line, folder=str(cwd) if cwd else None)]


def _pattern(run: tuple[Part, ...]) -> str | None:
    if any(part.assignments or part.writes or not part.argv for part in run):
        return None
    argv, inner, prefix = run[0].argv, run[-1].argv, prefix_of(run[-1])
    fixed = argv[: len(argv) - len(inner) + len(prefix)] if prefix else argv
    if not all(word.literal for word in fixed):
        return None
    return shlex.join(word.text for word in fixed) + (matching.ANY_ARGUMENTS if prefix else "")


def prefix_of(part: Part) -> list[str] | None:
    """The entry of offers.toml that the command starts with."""
    words = [word.text for word in part.argv]
    program = [*map(posixpath.basename, words[:1]), *words[1:]]
    return next((prefix for prefix in _PREFIXES if _starts_with(program, prefix)), None)


def _starts_with(words: list[str], prefix: list[str]) -> bool:
    pairs = zip(words, prefix, strict=False)
    fits = all(word == wanted or (wanted == "?" and not word.startswith("-")) for word, wanted in pairs)
    return fits and len(words) >= len(prefix)
