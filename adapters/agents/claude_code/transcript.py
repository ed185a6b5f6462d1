"""The person's messages and what the agent read, from transcripts of any size."""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ringi.adapters.agents.claude_code.entries import Piece, blocks_of, pieces_of, text_of
from ringi.adapters.agents.texts import ends, whole_characters

MOST_SAID = 40_000  # Characters, here and below.
MOST_READ = 200_000
_LONGEST_MESSAGE = 10_000
_COST_OF_A_PIECE = 100
_MOST_CLUES = 12
_AROUND_A_CLUE = 500
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{3,100}|(?<=://)[\w.-]{4,100}|\d{7,30}", re.ASCII)
_LONG_WORD = re.compile(r"\w[\w.-]{6,60}\w", re.ASCII)
_NAMING_FIELDS = ("url", "file_path", "notebook_path", "command", "query", "pattern")


def context_of(transcripts: list[Path], given: dict[str, Any], with_reading: bool) -> dict[str, Any]:
    """`user_messages` and `untrusted` for a call with this input."""
    said: list[str] = []
    reading = _Reading(given) if with_reading else None
    for path in reversed(transcripts):
        for line in _newest_first(path):
            # Parsing is the cost, so a line is first searched as bytes.
            if reading and reading.wants_name_from(line):
                reading.name_sources(parsed(line))
            is_a_result = b'"tool_use_id"' in line
            if not (b'"user"' in line or b'"attachment"' in line):
                continue
            if is_a_result and not (reading and reading.wants(line)):
                continue
            pieces = list(pieces_of(parsed(line), in_subagent=path != transcripts[0]))
            if words := "\n".join(piece.text for piece in pieces if piece.source is None).strip():
                said.append(words)
            for piece in pieces:
                if reading and piece.source and piece.text.strip():
                    reading.add(piece)
    return {"user_messages": _within_limit(said), "untrusted": reading.sources() if reading else []}


def parsed(line: bytes) -> dict[str, Any]:
    """Empty for a line that is still being written."""
    with suppress(ValueError, RecursionError):
        if isinstance(entry := json.loads(line.decode("utf-8-sig", "replace")), dict):
            return entry
    return {}


class _Reading:
    """The newest texts whole. Of older ones, the passages round the action's addresses and long words."""

    def __init__(self, given: dict[str, Any]) -> None:
        text = text_of(given)[:MOST_READ].lower()
        clues = dict.fromkeys((*_ADDRESS.findall(text), *_LONG_WORD.findall(text)))
        self._clues: list[str] = list(clues)[:_MOST_CLUES]
        self._room = MOST_READ
        self._pieces: list[Piece] = []
        self._unnamed: set[str] = set()
        self._names: dict[str | None, str] = {}

    def wants(self, line: bytes) -> bool:
        if self._room > 0:
            return True
        lowered = line.lower() if self._clues else b""
        return any(clue.encode() in lowered for clue in self._clues)

    def add(self, piece: Piece) -> None:
        kept = [piece.text[: self._room]] if self._room > 0 else []
        if len(piece.text) > self._room:
            for clue in list(self._clues):
                if found := clue in piece.text.lower() and re.search(re.escape(clue), piece.text, re.I):
                    start = max(0, found.start() - _AROUND_A_CLUE)
                    kept.append(piece.text[start : found.end() + _AROUND_A_CLUE])
                    self._clues.remove(clue)
        if kept:
            self._room -= len(piece.text) + _COST_OF_A_PIECE
            self._pieces.append(piece._replace(text="\n".join(kept)))
            self._unnamed.update(filter(None, [piece.call_id]))

    def wants_name_from(self, line: bytes) -> bool:
        return bool(self._unnamed) and b'"tool_use"' in line and b'"assistant"' in line

    def name_sources(self, entry: dict[str, Any]) -> None:
        for block in blocks_of(entry):
            if (call_id := text_of(block.get("id"))) in self._unnamed:
                self._unnamed.remove(call_id)
                given = block["input"] if isinstance(block.get("input"), dict) else {}
                about = next((text_of(given[name]) for name in _NAMING_FIELDS if name in given), "")
                tool = text_of(block.get("name"))
                self._names[call_id] = f"{tool} ({about[:200]})" if about else tool

    def sources(self) -> list[dict[str, str]]:
        return [
            {
                "source": whole_characters(self._names.get(piece.call_id) or str(piece.source)),
                "text": whole_characters(piece.text),
            }
            for piece in reversed(self._pieces)
        ]


def _newest_first(path: Path) -> Iterator[bytes]:
    """A missing transcript has no lines. One that cannot be read raises, as it may hold a boundary."""
    if not (path.is_file() and path.stat().st_size):
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = len(data)
        while end > 0:
            start = data.rfind(b"\n", 0, end - 1) + 1
            yield data[start:end]
            end = start


def _within_limit(newest_first: list[str]) -> list[str]:
    """Oldest first. The opening message sets the task, so it stays when the middle must go."""
    messages = [ends(text, _LONGEST_MESSAGE) for text in newest_first]
    room = MOST_SAID - len(messages[-1]) if messages else 0
    for count, text in enumerate(messages[:-1]):
        room -= len(text)
        if room < 0:
            messages[count:-1] = [f"[{len(messages) - 1 - count} messages left out]"]
            break
    return [whole_characters(text) for text in reversed(messages)]
