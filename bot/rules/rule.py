"""A rule is one line: plain language for the reviewer, or exact terms that need no model."""

import re
import shlex
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from ringi.bot.errors import Invalid
from ringi.bot.requests.proposal import Kind
from ringi.bot.review.findings import Effect

RuleKind = Literal["ask", "allow", "deny"]  # Only an organisation's rules deny.
KIND_LABELS: dict[RuleKind, str] = {"ask": "Ask first", "allow": "Allow", "deny": "Deny"}
MAX_CHARACTERS = 1000

_TERMS = ("kind", "tool", "command", "target", "folder", "effect")
_TERM = re.compile(rf"\s*(?i:({'|'.join(_TERMS)}))\s*[:=]\s*")
_NEXT_TERM = re.compile(rf"\s+(?=(?i:{'|'.join(_TERMS)})\s*[:=])|\s*$")
# Phones and chat apps curl the quotes that people type.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|[“”„]([^“”]*)[“”](?=\s|$)|`([^`]*)`(?=\s|$)')


class Exact(BaseModel):
    """Every term that is given must match."""

    model_config = ConfigDict(frozen=True)

    kind: Kind | None = None
    tool: str | None = None
    command: str | None = None
    target: tuple[str, ...] = ()
    folder: str | None = None
    effect: tuple[Effect, ...] = ()

    @property
    def text(self) -> str:
        """The line that parses back to this."""
        given = {term: value for term in _TERMS if (value := getattr(self, term))}
        joined = {term: value if isinstance(value, str) else ",".join(value) for term, value in given.items()}
        return " ".join(f"{term}:{_quote(value)}" for term, value in joined.items())


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    kind: RuleKind
    text: str
    exact: Exact | None = None
    ends_at: float | None = None


def write_rule(rule_id: str, kind: RuleKind, line: str, ends_at: float | None = None) -> Rule:
    """A line that starts with a term, such as `tool:`, is exact. Raises `Invalid`."""
    line = line.strip().lstrip("\ufeff").strip()
    if not line:
        raise Invalid(
            "The rule is empty. Write one line, such as: ask before mailing anyone outside the team"
        )
    if len(line) > MAX_CHARACTERS:
        raise Invalid(f"A rule holds at most {MAX_CHARACTERS:,} characters, and this has {len(line):,}.")
    if len(line.splitlines()) > 1:
        raise Invalid("A rule is one line. Add each line as a rule of its own.")
    exact = _parse_exact(line) if _TERM.match(line) else None
    return Rule(id=rule_id, kind=kind, text=line, exact=exact, ends_at=ends_at)


def absolute_folder(text: str) -> str:
    """Raises `Invalid`. The agent may run on another machine, so `~` and `.` have no meaning here."""
    names = text.strip().split("/")
    if names[0] or len(names) == 1 or ".." in names or "*" in text:
        raise Invalid(f"Give the folder as a full path, such as /srv/app, not {text[:60]!r}.")
    return "/" + "/".join(name for name in names if name not in ("", "."))


def _parse_exact(line: str) -> Exact:
    terms: dict[str, str] = {}
    position = 0
    while position < len(line):
        if not (term := _TERM.match(line, position)):
            raise Invalid(f"Expected one of {', '.join(_TERMS)} at {line[position:].strip()[:40]!r}.")
        name = term[1].lower()
        if quoted := _QUOTED.match(line, term.end()):
            value, position = quoted[quoted.lastindex or 1].replace('""', '"'), quoted.end()
        else:
            end = _NEXT_TERM.search(line, term.end())
            position = end.start() if end else len(line)
            value = line[term.end() : position]
            if name not in ("command", "folder") and re.search(r"[^,\s]\s+[^,\s]", value):
                raise Invalid(
                    f'Put quotes round a {name} with spaces, or reword a plain rule to not start "{name}:".'
                )
        if name in terms or not value.strip():
            raise Invalid(f"Give {name}: once, with a value.")
        terms[name] = value.strip()
    return _validated(terms)


def _validated(terms: dict[str, str]) -> Exact:
    fields: dict[str, object] = dict(terms)
    if "target" in terms:
        fields["target"] = _listed(terms["target"])
    if "folder" in terms:
        fields["folder"] = absolute_folder(terms["folder"])
    if "kind" in terms:
        fields["kind"] = _one_of("kind", terms["kind"], get_args(Kind))
    if "effect" in terms:
        fields["effect"] = [_one_of("effect", name, get_args(Effect)) for name in _listed(terms["effect"])]
    try:
        shlex.split(terms.get("command", ""))
    except ValueError:
        raise Invalid("The command has an unclosed quote.") from None
    return Exact.model_validate(fields)


def _listed(text: str) -> list[str]:
    if items := [item.strip() for item in text.split(",") if item.strip()]:
        return items
    raise Invalid("A list in the rule has only commas. Give it a value.")


def _one_of(term: str, value: str, known: tuple[str, ...]) -> str:
    name = value.lower().replace("-", "_")
    if name not in known:
        raise Invalid(f"{term}: must be one of {', '.join(known)}, not {value[:30]!r}.")
    return name


def _quote(value: str) -> str:
    return '"' + value.replace('"', '""') + '"' if re.search(r'[\s"`“”„]', value) else value
