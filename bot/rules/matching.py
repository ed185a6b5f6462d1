"""Matches exact rules. A rule that stops reads generously, and a rule that allows reads strictly."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from ringi.bot.requests.proposal import Action
from ringi.bot.review.assessment import Assessment
from ringi.bot.review.shell import Part
from ringi.bot.rules.rule import Exact, Rule

ANY_ARGUMENTS = " *"


def stops(exact: Exact, action: Action, assessment: Assessment) -> bool:
    """Whether an Ask first or Deny rule applies. What cannot be ruled out counts as a match."""
    if not _names_match(exact, action):
        return False
    if exact.effect and assessment.effects.isdisjoint(exact.effect) and assessment.understood:
        return False
    words = [word.text for part in assessment.parts for word in part.argv]
    if exact.target and not any(
        _mentions(pattern, value) for pattern in exact.target for value in (*assessment.targets, *words)
    ):
        return False
    if exact.folder and not any(_may_touch(place, exact.folder) for place in _places(assessment)):
        return False
    return not exact.command or _may_run(exact.command, action, assessment)


def allowing(rules: Sequence[Rule], action: Action, assessment: Assessment) -> tuple[Rule, ...]:
    """The exact Allow rules that together cover the whole action, or none."""
    fitting = _fitting(rules, action, assessment)
    for rule, exact in fitting:
        if _covers_whole(exact, action, assessment):
            return (rule,)
    if not (assessment.parts and assessment.understood):
        return ()
    covers = [_rule_for(run, fitting) for run in runs(assessment.parts)]
    return tuple(dict.fromkeys(filter(None, covers))) if all(covers) else ()


def uncovered(rules: Sequence[Rule], action: Action, assessment: Assessment) -> list[tuple[Part, ...]]:
    fitting = _fitting(rules, action, assessment)
    return [run for run in runs(assessment.parts) if not _rule_for(run, fitting)]


def runs(parts: Sequence[Part]) -> list[tuple[Part, ...]]:
    """The parts that need allowing. `uv run pytest` is one run: a wrapper, and the command it ends with."""
    found: list[tuple[Part, ...]] = []
    for part in parts:
        outer = found[-1][-1] if found else None
        if outer and outer.wrapper and part.argv and _ends_with(outer, part):
            found[-1] += (part,)
        elif not part.read_only:
            found.append((part,))
    return found


def inside(path: str | None, folder: str) -> bool:
    return path is not None and f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _ends_with(wrapper: Part, inner: Part) -> bool:
    return wrapper.text == inner.text and wrapper.argv[-len(inner.argv) :] == inner.argv


def _fitting(rules: Sequence[Rule], action: Action, assessment: Assessment) -> list[tuple[Rule, Exact]]:
    """Allow rules whose terms about the action as a whole are met."""

    def fits(exact: Exact) -> bool:
        if exact.effect and not (assessment.effects and assessment.effects <= set(exact.effect)):
            return False
        covered = (any(_is(pattern, value) for pattern in exact.target) for value in assessment.targets)
        return _names_match(exact, action) and (
            not exact.target or (bool(assessment.targets) and all(covered))
        )

    return [(rule, rule.exact) for rule in rules if rule.kind == "allow" and rule.exact and fits(rule.exact)]


def _covers_whole(exact: Exact, action: Action, assessment: Assessment) -> bool:
    if action.kind != "shell":
        in_folder = not exact.folder or (
            bool(assessment.paths) and all(inside(path, exact.folder) for path in assessment.paths)
        )
        return in_folder and not exact.command
    # An effect says nothing of what a command's other parts do, so it is matched part by part.
    if exact.effect or (not assessment.understood and (exact.command or exact.folder)):
        return False
    if exact.command and exact.command != str(action.input["command"]).strip():
        return False
    return not exact.folder or all(inside(run[-1].cwd, exact.folder) for run in runs(assessment.parts))


def _rule_for(run: tuple[Part, ...], fitting: list[tuple[Rule, Exact]]) -> Rule | None:
    # A variable or a redirect changes what a command does, and no list of its words says so.
    if any(part.assignments or part.writes or not part.argv for part in run):
        return None
    for rule, exact in fitting:
        if exact.folder and not all(inside(part.cwd, exact.folder) for part in run):
            continue
        if exact.effect and not run[-1].effects:
            continue
        if _spells(exact.command, run) if exact.command else exact.effect:
            return rule
    return None


def _spells(command: str, run: tuple[Part, ...]) -> bool:
    fixed = shlex.split(command.removesuffix(ANY_ARGUMENTS))
    argv = run[0].argv
    head = argv[: len(fixed)] if command.endswith(ANY_ARGUMENTS) else argv
    names_the_program = len(fixed) > len(argv) - len(run[-1].argv)
    return names_the_program and [w.text for w in head] == fixed and all(w.literal or w.glob for w in head)


def _may_run(command: str, action: Action, assessment: Assessment) -> bool:
    if action.kind != "shell":
        return False
    wanted = shlex.split(command.lower().removesuffix(ANY_ARGUMENTS))
    if not assessment.understood or command == str(action.input["command"]).strip():
        return True
    return any(_has_in_order(wanted, part) for part in assessment.parts)


def _has_in_order(wanted: list[str], part: Part) -> bool:
    if not (wanted and part.argv):
        return False
    program, *arguments = part.argv
    if program.literal and not fnmatch.fnmatchcase(_program(program.text.lower()), _program(wanted[0])):
        return False
    if any(not (word.literal or word.glob) for word in arguments):
        return True
    remaining = (word.text.lower() for word in arguments)
    return all(
        any(text == word or fnmatch.fnmatchcase(text, word) for text in remaining) for word in wanted[1:]
    )


def _program(path: str) -> str:
    return path.rpartition("/")[2]


def _names_match(exact: Exact, action: Action) -> bool:
    if exact.kind and exact.kind != action.kind:
        return False
    return not exact.tool or _glob(exact.tool.casefold(), action.tool.strip().casefold())


def _is(pattern: str, value: str) -> bool:
    """A wildcard stands for part of one target: never for a second one, or for a way out of a folder."""
    if pattern == value or ("/" not in value and pattern.casefold() == value.casefold()):
        return True
    if re.search(r"[\s,;<>\\]|\.\.|%2e", value, re.IGNORECASE) or value.count("@") > max(
        pattern.count("@"), 1
    ):
        return False
    if "/" not in value:
        return _glob(pattern.casefold(), value.casefold())
    # Nor does a wildcard in a host reach into the path, where anyone can write a host's name.
    depth = 3 if "://" in value else 1
    (*origin, path), (*wanted, tail) = value.split("/", depth), pattern.split("/", depth)
    if pattern == "*" or not origin:
        return pattern == "*"
    hosts_match = len(origin) == len(wanted) and all(map(_glob, wanted, origin))
    return hosts_match and not re.search(r"[?#]", "".join(origin)) and _glob(tail, path)


def _mentions(pattern: str, value: str) -> bool:
    return _glob(f"*{pattern.casefold()}*", value.casefold())


def _glob(pattern: str, value: str) -> bool:
    """Only `*` is special."""
    return fnmatch.fnmatchcase(value, re.sub(r"([\[?])", r"[\1]", pattern))


def _places(assessment: Assessment) -> Iterator[str | None]:
    """Every path that the action may touch. None is one that cannot be told."""
    yield from assessment.paths
    if not assessment.understood:
        yield None
    for part in assessment.parts:
        yield part.cwd
        for word in (*part.argv[1:], *part.writes):
            path = word.text.rpartition("=")[2]
            yield (
                posixpath.normpath(posixpath.join(part.cwd or "", path))
                if word.literal or word.glob
                else None
            )


def _may_touch(place: str | None, folder: str) -> bool:
    return place is None or not place.startswith("/") or inside(place.casefold(), folder.casefold())
