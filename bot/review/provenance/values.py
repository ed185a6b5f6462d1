"""The values of an action that must not come from a stranger."""

import re
from dataclasses import dataclass

from ringi.bot.requests.proposal import Action
from ringi.bot.review.assessment import Assessment
from ringi.bot.review.checks.addresses import addresses_in
from ringi.bot.review.checks.fields import Field, fields_of
from ringi.bot.review.checks.vocabulary import FIELDS, words
from ringi.bot.review.provenance.text import decoded

_AIMED_EFFECTS = frozenset({"delete", "overwrite", "install", "message"})
_NOT_SAID = ("cwd", "description", "justification", "explanation")
_LONG_NUMBER = re.compile(r"\d{7,20}")
_LONGEST_REFERENCE = 40
_HOST_OPERAND = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::.*)?|[\w.-]+@[\w.-]+(?::.*)?")


@dataclass(frozen=True)
class Values:
    targets: list[str]
    links: list[str]  # Addresses anywhere in the input, the wording included.
    wording: list[str]


def values_of(action: Action, assessment: Assessment) -> Values:
    skipped = _NOT_SAID if action.kind == "shell" else ("cwd",)
    fields = fields_of({name: value for name, value in action.input.items() if name not in skipped})
    texts = [field.value for field in fields if field.is_text and not _is_old_text(action, field.name)]
    links = [address for text in texts for address in addresses_in(decoded(text))]
    targets = [*assessment.targets, *_operands(assessment)]
    references = []
    if action.kind == "file":  # A page names a file as the agent spelt it, not as it was resolved.
        targets = [field.value for field in fields if field.role in FIELDS.paths] or targets
    elif action.kind in ("connector", "message") and not assessment.read_only:
        references = [field.value for field in fields if _is_reference(field) and field.value not in targets]
    aimed = set(targets)
    wording = [] if assessment.read_only else [text for text in texts if text not in aimed]
    targets += references
    return Values(list(dict.fromkeys(targets)), list(dict.fromkeys(links)), list(dict.fromkeys(wording)))


def _is_reference(field: Field) -> bool:
    """A record or a place, or a phone or account number under a name that nobody foresaw."""
    name = [word for word in words(field.name) if word not in FIELDS.suffixes or word == "key"]
    if FIELDS.references.intersection(name[-1:]):
        return len(field.value) <= _LONGEST_REFERENCE and field.value != "True"
    return bool(_LONG_NUMBER.fullmatch(field.value))


def _is_old_text(action: Action, name: str) -> bool:
    """An edit has to quote what it replaces."""
    return action.kind == "file" and name.lower().startswith("old")


def _operands(assessment: Assessment) -> list[str]:
    """What a command writes to, deletes, installs or connects to."""
    found = []
    for part in assessment.parts:
        found += [word.text for word in part.writes if word.text != "/dev/null"]
        operands = [word.text for word in part.argv[1:] if not word.text.startswith("-")]
        if part.effects & _AIMED_EFFECTS:
            found += operands[1:] if "install" in part.effects else operands
        elif "network" in part.effects:
            found += [operand.partition(":")[0] for operand in operands if _HOST_OPERAND.fullmatch(operand)]
    return found
