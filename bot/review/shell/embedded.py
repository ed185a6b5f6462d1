"""Finds shell text inside the arguments of programs that are not shells. It can only add findings."""

import re

from ringi.bot.review.shell.state import Call

_CODE = re.compile(r"python[\d.]*|perl|ruby|node|php|[gmn]?awk")
_SHELLING_OUT = re.compile(
    r"""\b(?:system|popen|execSync|shell_exec|subprocess\.\w{1,20})[( ] ?(["'])((?:(?!\1)[^\n]){1,500}+)\1"""
)
# The last group holds the command. Arguments are joined by NUL, which no argument can hold.
_CARRIERS = {
    "git": re.compile(
        r"(?:^|\0)(?:alias\.[\w-]++[=\0]!|foreach\0(?:--\w++\0)*+|bisect\0run\0)(.+)"
        r"|^rebase\0(?:[^\0]*+\0){0,8}?(?:-x\0|--exec[=\0])([^\0]+)"
    ),
    "tmux": re.compile(r"^(?:new|send|split|run)[\w-]*+\0(?:-\w?[stnc]\0[^\0]*+\0|-\w++\0)*+([^\0]+)"),
    "env": re.compile(r"^(?:-S\0?|--split-string=)(.+)"),
    "parallel": re.compile(r"^(?:-j\0\d++\0|-[^\0]*+\0)*+(.+)"),
}


def embedded_scripts(call: Call) -> list[str]:
    words = [word.text for word in call.args]
    if _CODE.fullmatch(call.program):
        return [match[2] for match in _SHELLING_OUT.finditer(" ".join((*words, call.stdin or "")))]
    if call.program in ("at", "batch") and call.stdin:
        return [call.stdin]
    carrier = _CARRIERS.get(call.program)
    match = carrier.search("\0".join(words)) if carrier else None
    return [match[match.lastindex or 0].replace("\0:::", "").replace("\0", " ")] if match else []
