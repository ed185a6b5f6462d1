"""Compares an action's values with what the requester wrote and with what the agent read."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ringi.bot.requests.proposal import Proposal
from ringi.bot.review.assessment import Assessment
from ringi.bot.review.checks.addresses import addresses_in, host_of, without_addresses
from ringi.bot.review.findings import Finding
from ringi.bot.review.provenance.listings import is_handle, prose_of
from ringi.bot.review.provenance.text import PASSAGE, Text, decoded
from ringi.bot.review.provenance.values import Values, values_of

# From this many letters, a value is known again however it is broken up.
_DISTINCTIVE, _DISTINCTIVE_ADDRESS = 12, 7
MOST_FINDINGS = 5
_MOST_COMPARISONS = 200_000_000  # Values times characters, which keeps the work bounded.
_COST_OF_A_SOURCE = 500
_COST_OF_A_VALUE = 40_000
_LONGEST_QUOTE = 200
_WORDING = "Some of its wording"
_TOO_MANY = Finding("ask", "It has too many values to trace through what the agent read.", "untrusted")
_NUMBER = re.compile(r"\+?(?:[A-Za-z]{2})?\d[\dA-Z ().-]{7,40}")
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d[\dT :.+Z-]*|(?:\w+day,? )?(?:\d\d?(?:st|nd|rd|th)? )?"
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}(?: \d\d?(?:st|nd|rd|th)?)?(?:,? \d{4})?"
)


def trace(proposal: Proposal, assessment: Assessment) -> tuple[Finding, ...]:
    """A finding for each value that came from untrusted text and not from the requester."""
    reaches_outside = not assessment.read_only or "network" in assessment.effects
    if not proposal.untrusted or not reaches_outside:
        return ()
    values = values_of(proposal.action, assessment)
    size = sum(len(each.text) + _COST_OF_A_SOURCE for each in proposal.untrusted)
    size += sum(map(len, proposal.user_messages)) + _COST_OF_A_VALUE
    if size * (len(values.targets) + len(values.links) + len(values.wording)) > _MOST_COMPARISONS:
        return (_TOO_MANY,)
    findings: dict[str, Finding] = {}
    for what, source, value in _Tracer(proposal).borrowed(values):
        reason = f"{what} comes from {' '.join(source.split())[:80] or 'untrusted content'}, not from you."
        if not any(value in quoted for quoted in findings):
            findings[value] = Finding("ask", reason, "untrusted", value, only_wording=what == _WORDING)
        if len(findings) == MOST_FINDINGS:
            break
    return tuple(findings.values())


class _Tracer:
    def __init__(self, proposal: Proposal) -> None:
        self._messages = "\n".join(proposal.user_messages)
        self._said = Text(self._messages)
        self._untrusted = proposal.untrusted
        self._sources = [(each.source, Text.received(each.text)) for each in proposal.untrusted]
        self._uses_handles = proposal.action.kind in ("connector", "message")
        self._prose: dict[int, Text] = {}

    def borrowed(self, values: Values) -> Iterator[tuple[str, str, str]]:
        """What was taken, from which source, and the value."""
        links = set(values.links)
        for target in values.targets:
            if (source := self._origin(target, target in links)) is not None:
                yield "Its recipient or target", source, target
        for link in values.links:
            if link not in values.targets and (source := self._origin(link, True)) is not None:
                yield "An address in it", source, link
        for source, text in self._copied(values.wording):
            yield _WORDING, source, text

    def _origin(self, value: str, is_address: bool) -> str | None:
        text = Text(value)
        if not text.letters or self._vouched(value, text):
            return None
        if self._uses_handles and is_handle(value):
            return self._mentioned_in(text)
        source = self._source_of(text, is_address or bool(_NUMBER.fullmatch(value)))
        if source is None and _is_link(value):
            # Data added to a stranger's link still goes to the stranger.
            bare = Text(re.split(r"[?#]", value, maxsplit=1)[0])
            host = Text(host_of(value))
            if host.letters and host.wholes not in self._said_hosts:
                return self._source_of(host, True)
            if bare.wholes not in self._said.wholes and bare.wholes != host.wholes:
                return self._source_of(bare, True)
        return source

    def _vouched(self, value: str, text: Text) -> bool:
        if text.wholes in self._said.wholes or text.wholes in self._said_hosts:
            return True
        return bool(_NUMBER.fullmatch(value)) and text.letters in self._said_numbers

    def _source_of(self, text: Text, is_address: bool) -> str | None:
        return next((name for name, source in self._sources if _holds(source, text, is_address)), None)

    def _mentioned_in(self, handle: Text) -> str | None:
        for index, (name, source) in enumerate(self._sources):
            if handle.letters in source.letters:
                if index not in self._prose:
                    self._prose[index] = Text.received(prose_of(self._untrusted[index].text))
                if _holds(self._prose[index], handle, False):
                    return name
        return None

    @cached_property
    def _said_hosts(self) -> set[str]:
        links = filter(_is_link, addresses_in(decoded(self._messages)))
        return {Text(host_of(link)).wholes for link in links}

    @cached_property
    def _said_numbers(self) -> set[str]:
        """Account and phone numbers, which people group as they please."""
        return {Text(number).letters for number in _NUMBER.findall(self._messages)}

    def _copied(self, wording: Sequence[str]) -> Iterator[tuple[str, str]]:
        passages: dict[str, str] = {}
        for value in wording:
            text = Text(without_addresses(value))
            if len(text.letters) >= PASSAGE:
                passages.update(dict.fromkeys(text.passages(), value))
                continue
            unsaid = _is_phrase(value, text) and text.letters not in self._said.letters
            if unsaid and (source := self._source_of(text, False)) is not None:
                yield source, value
        for passage in self._said.passages() if passages else ():
            passages.pop(passage, None)
        for name, read in self._sources if passages else ():
            if shared := next(filter(passages.__contains__, read.passages()), None):
                yield name, _excerpt(passages[shared], shared)


def _holds(source: Text, text: Text, is_address: bool) -> bool:
    distinctive = len(text.letters) >= (_DISTINCTIVE_ADDRESS if is_address else _DISTINCTIVE)
    return text.letters in source.letters and (distinctive or text.words in source.words)


def _is_link(value: str) -> bool:
    return "://" in value or (
        "@" not in value.partition("/")[0] and "." in value and value in addresses_in(value)
    )


def _is_phrase(value: str, text: Text) -> bool:
    """Whether a short value says something: a single common word or a date does not."""
    if _DATE.fullmatch(value):
        return False
    is_code = len(text.letters) >= 6 and any(map(str.isdigit, text.letters))
    return is_code or (len(text.letters) >= 12 and (len(value.split()) >= 3 or not text.letters.isascii()))


def _excerpt(value: str, passage: str) -> str:
    """The part of a long value that holds the passage, exactly as it is written."""
    for start in range(0, len(value), _LONGEST_QUOTE // 2):
        piece = value[start : start + _LONGEST_QUOTE]
        if passage in Text(piece).letters:
            return piece
    return value[:_LONGEST_QUOTE]
