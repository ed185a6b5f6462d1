"""Fits what an agent has read into a proposal. The hook loads this, so it is light."""

from collections.abc import Mapping

_GAP = "\n[…]\n"
_LONGEST_SOURCE = 250


def untrusted(read: Mapping[str, str], room: int) -> list[dict[str, str]]:
    """`read` leads from each text to its source, oldest first. `room` is in characters.

    Half of the room is shared out evenly, so that no text can push out another. The rest goes to the newest.
    """
    share = room // 2 // (len(read) or 1)
    spare = room - sum(min(len(text), share) for text in read)
    fitted = []
    for text in reversed(list(read)):
        more = min(spare, max(0, len(text) - share))
        spare -= more
        source, kept = read[text][:_LONGEST_SOURCE], ends(text, share + more)
        fitted.append({"source": whole_characters(source), "text": whole_characters(kept)})
    return fitted[::-1]


def ends(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    half = max(0, most - len(_GAP)) // 2
    return f"{text[:half]}{_GAP}{text[len(text) - half :]}"


def whole_characters(text: str) -> str:
    """Half of a character, as in a result that was cut, would have the gate refuse every later call."""
    return text.encode(errors="replace").decode()
