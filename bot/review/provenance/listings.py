"""Tells the names and ids that a service lists from those that somebody wrote in a sentence.

An agent learns a channel's name or a file's id from a listing, and the requester cannot be expected to
spell it. This never applies to a mail address, a URL, a path or an account number.
"""

import json
import re
from contextlib import suppress

from pydantic import JsonValue

from ringi.bot.review.checks.addresses import addresses_in
from ringi.bot.review.provenance.text import decoded

_HANDLE = r"[\w#-]{1,64}+"
_KEY = (
    r"(?:[a-z]{1,30}I[dD]|(?i:(?:\w{0,30}_)?id_?|key|(?:user_?)?name|user|author|sender|recipient|channel))"
)
_IS_HANDLE, _IS_KEY = re.compile(_HANDLE), re.compile(_KEY)
_ACCOUNT = re.compile(r"(?:[A-Za-z]{2})?\d[\dA-Z-]{7,}")
_BARE_ENTRY = re.compile(rf"^- {_HANDLE}\r?$", re.MULTILINE)
_PYTHON_LIST = re.compile(rf"\[(?:'{_HANDLE}'(?:, )?)++\]")
_RECORDS = re.compile(r"- \w++:")
_NOT_YAML = re.compile(r"^(?!- |[ \t]|['\"]?\r?$)", re.MULTILINE)
# What a person wrote is indented further than the record's own keys.
_RECORD_HANDLE = re.compile(rf"""^[- ] {_KEY}: (['"]?){_HANDLE}\1\r?$""", re.MULTILINE)
_NUMBERING = re.compile(r"(?:^|\\n)[ \t]*+\d{1,3}[.)](?=[\s\\])", re.MULTILINE)
# Small numbers turn up in any text. One that tells a time or counts something is no id.
_MEASURE = re.compile(
    r"\b(?:day|week|month|quarter|step|phase|chapter|january|february|march|april|may|june|july|august"
    r"|september|october|november|december) \d{1,2}\b"
    r"|\b\d{1,3} ?(?:%|(?:[ap]m|(?:second|minute|hour|day|week|month|year|night)s?|people)\b)",
    re.IGNORECASE,
)


def is_handle(value: str) -> bool:
    return bool(_IS_HANDLE.fullmatch(value)) and not _ACCOUNT.fullmatch(value) and not addresses_in(value)


def prose_of(text: str) -> str:
    """The part of a source in which a handle counts as mentioned."""
    return _MEASURE.sub(" ", decoded(_without_listed_handles(text)))


def _without_listed_handles(text: str) -> str:
    """The text less the handles that it lists, if the whole of it is a listing in JSON or YAML."""
    text = text.strip()
    if _PYTHON_LIST.fullmatch(text):
        return ""
    if _BARE_ENTRY.match(text) and not _NOT_YAML.search(text):
        return _BARE_ENTRY.sub("", text)
    if _RECORDS.match(text) and not _NOT_YAML.search(text):
        return _NUMBERING.sub(" ", _RECORD_HANDLE.sub("", text))
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return _json_prose(json.loads(text))
    return text


def _json_prose(document: JsonValue) -> str:
    if isinstance(document, list) and all(_IS_HANDLE.fullmatch(str(item)) for item in document):
        return ""
    prose = []
    pending: list[tuple[str, JsonValue, bool]] = [("", document, False)]
    while pending:
        key, value, listed = pending.pop()
        if isinstance(value, dict):
            prose += list(value)
            pending += [(name, item, listed) for name, item in value.items()]
        elif isinstance(value, list):
            pending += [("", item, True) for item in value]
        elif not ((listed or key == "id") and _IS_KEY.fullmatch(key) and _IS_HANDLE.fullmatch(str(value))):
            prose.append(_NUMBERING.sub(" ", str(value)))
    return "\n".join(prose)
