"""What a person should hear on saving a rule."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from ringi.bot.rules.matching import ANY_ARGUMENTS
from ringi.bot.rules.rule import Exact, Rule

# Plain rules come in any language, so this is a best effort.
_SWEEPING = re.compile(
    r"\b(everything|anything|whatever|never ask|(all|any|every) (\w+ )?(actions?|commands?|tools?|requests?)"
    r"|alles|tout|todo|tudo|tutto|всё|все)\b|すべて|全て|全部|何でも|なんでも|所有|一切|모든|전부",
    re.IGNORECASE,
)
_RUNS_ANYTHING = re.compile(
    r"(\S*/)?((ba|z|da)?sh|python[\d.]*|node|ruby|perl|npx|uvx|git|docker|ssh)( -[ce])?"
)


def advice(rule: Rule, has_model: bool) -> Iterator[str]:
    if not (rule.exact or has_model):
        effect = "has no effect" if rule.kind == "allow" else "makes every action ask, even reads"
        yield f"No reviewer model is set up to read plain language, so this rule {effect}. Try an exact rule."
    if rule.kind == "allow" and (_is_broad(rule.exact) if rule.exact else _SWEEPING.search(rule.text)):
        yield "This rule is very broad: much will run without asking. Name a target, command or folder."
    if rule.kind != "allow" and rule.exact and _is_compound(rule.exact.command or ""):
        yield "This joins several commands, so it stops only that very line. Add a rule for each command."


def _is_compound(command: str) -> bool:
    words = shlex.shlex(command, posix=False, punctuation_chars=";&|")
    words.whitespace_split = True
    with suppress(ValueError):
        return any(not word.strip(";&|") for word in words)
    return False


def _is_broad(exact: Exact) -> bool:
    if exact.command:
        open_ended = exact.command.endswith(ANY_ARGUMENTS)
        return open_ended and bool(_RUNS_ANYTHING.fullmatch(exact.command.removesuffix(ANY_ARGUMENTS)))
    named_target = exact.target and all(re.search(r"\w", re.sub(r"^\w+://", "", one)) for one in exact.target)
    return not (named_target or (exact.tool and (exact.folder or "/").count("/") > 1))
