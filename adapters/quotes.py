"""Separates what a person wrote from the block quotes in their message."""

import re

# As in Slack and Discord, `>>>` quotes all that follows.
_QUOTE = re.compile(r"^ *(?:>>>(?s:(.*))|>(.*)\n?)", re.MULTILINE)


def split_quotes(text: str, *also_quoted: str) -> tuple[str, str]:
    quotes = [(rest or line).strip() for rest, line in _QUOTE.findall(text)]
    return _QUOTE.sub("", text).strip(), "\n".join(filter(None, [*also_quoted, *quotes]))
