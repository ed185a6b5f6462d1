"""Proves that a sed or awk program only prints."""

import re

# A bracket that holds the delimiter ends the pattern in one sed and not in another, so none may.
_BRACKET = r"\[\^?+\]?+(?:\[:[a-z]++:\]|(?!\[[:.=]|{0})[^\]\n])*+\]"


def _pattern(delimiter: str) -> str:
    return rf"(?:\\[^\n]|{_BRACKET.format(delimiter)}|(?!{delimiter})[^\\\[\n])*+"


_ADDRESS = rf"(?:\d++(?:~\d++)?|\$|[+~]\d++|/{_pattern('/')}/[IM]*+)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+(?:{_ADDRESS}(?:[ ]*+,[ ]*+{_ADDRESS})?)?[ !]*+(?:
        \{{
      | (?: [=dDgGhHnNpPxz}}] | [lqQ][ ]*+\d*+ | [:btT][ ]*+\w*+
          | [sy](?P<d>[^\w\s\\\[\]]){_pattern("(?P=d)")}(?P=d)(?:\\.|(?!(?P=d))[^\\\n])*+(?P=d)[gpiImM\d]*+
          | [aic][ \\][^\n\\]++(?=\n|\Z)
        )[ ]*+(?=[;\n}}]|\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_AWK_TOKEN = re.compile(r"""\s++|"(?:\\.|[^"\\\n])*+"|\w++|\|\||&&|\+\+|--|.""", re.DOTALL)
_AWK_REGEX = re.compile(rf"/{_pattern('/')}/")
_AWK_UNSAFE = re.compile(r"system|getline|ENVIRON|ARGV|SYMTAB|extension|@[ \t]*[\w\"\\]|\\\n")
_BEFORE_REGEX = frozenset({"", "(", ",", "{", "}", ";", "~", "!", "&&", "||", "\n"})


def sed_only_reads(script: str) -> bool:
    """The commands and flags that write, read other files or execute (w, r, e) are not in the grammar."""
    script, position = script.rstrip("; \n\t"), 0
    while position < len(script):
        command = _SED_COMMAND.match(script, position)
        if command is None:
            return False
        position = command.end()
    return True


def awk_only_reads(program: str) -> bool:
    if _AWK_UNSAFE.search(program):
        return False
    if ">" not in program and "|" not in program:
        return True
    # `>` compares, except at the top level of a print statement, where it writes.
    position, previous, depth, printing = 0, "", 0, False
    while match := _AWK_TOKEN.match(program, position):
        token = match[0]
        if token == "/":
            regex = _AWK_REGEX.match(program, position) if previous in _BEFORE_REGEX else None
            if regex is None:
                return False  # Whether it divides or opens a pattern decides what the rest means.
            token = regex[0]
        position += len(token)
        if token in ("|", "#", '"') or (token == ">" and printing and depth <= 0):
            return False
        if token.endswith(("print", "printf")):
            printing, depth = True, 0
        elif token in (";", "}"):
            printing = False
        depth += (token == "(") - (token == ")")
        previous = previous if token.isspace() else token
    return True
