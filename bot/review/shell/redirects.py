"""Where a command's input comes from, and which files its output goes to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from ringi.bot.review.shell import syntax
from ringi.bot.review.shell.model import Word
from ringi.bot.review.shell.risks import check_redirect
from ringi.bot.review.shell.state import Report, Scope
from ringi.bot.review.shell.syntax import REDIRECTS, STATEMENTS, text_of
from ringi.bot.review.shell.words import Expander


@dataclass
class Streams:
    stdin: str | None = None
    writes: list[Word] = field(default_factory=list)
    arguments: list[Word] = field(default_factory=list)  # Those that follow a redirect.
    text: str = ""


class Redirector:
    def __init__(self, report: Report, expander: Expander) -> None:
        self._report = report
        self._expander = expander

    def apply(self, redirects: Sequence[Node], scope: Scope, streams: Streams) -> list[Node]:
        """Fills in the streams. Returns statements that the parser filed under a heredoc."""
        following: list[Node] = []
        for node in redirects:
            if node.type == "heredoc_redirect":
                following += self._heredoc(node, scope, streams)
                continue
            self._report.garbled |= syntax.has_odd_gaps(node)
            operator = next((child.type for child in node.children if not child.is_named), "")
            operands = [child for child in node.named_children if child.type != "file_descriptor"]
            words = self._expander.arguments(operands, node, scope)
            if operator.endswith("-") or not words:
                streams.arguments += words
                continue
            target, *arguments = words
            streams.arguments += arguments
            if operator == "<<<":
                streams.stdin = target.text
            elif not (operator.endswith("&") and target.literal and target.text.rstrip("-").isdecimal()):
                streams.writes += check_redirect(operator, target, text_of(node), scope, self._report)
        return following

    def _heredoc(self, node: Node, scope: Scope, streams: Streams) -> list[Node]:
        found = syntax.heredoc_body(node)
        self._report.garbled |= found is None
        body, expands = found or ("", False)
        streams.stdin = body
        if expands:
            active = re.sub(r"\\.", " ", body.replace("\\\n", ""), flags=re.DOTALL)
            self._expander.hidden_commands(active, scope)
            self._report.changes_shell |= bool(re.search(r"\$\[|\$\{(?!\w+\})", active))
            for variable in re.findall(r"\$\{?\w+", active):
                self._expander.check_variable(variable, scope)
        streams.arguments += self._expander.arguments(node.children_by_field_name("argument"), node, scope)
        inner = self.apply([child for child in node.children if child.type in REDIRECTS], scope, streams)
        return inner + [child for child in node.children if child.type in STATEMENTS]
