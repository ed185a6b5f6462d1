"""The hook's time from start to verdict, against Python's own start. Needs a running `ringi serve`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 30
HOOK = [sys.executable, "-P", "-m", "ringi", "hook", "claude-code"]


def timed(command: list[str], event: dict[str, object]) -> tuple[float, str]:
    started = time.perf_counter()
    ended = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True)
    return (time.perf_counter() - started) * 1000, ended.stdout


def measure(transcript: Path, results: int) -> None:
    result = {"type": "tool_result", "tool_use_id": "earlier", "content": "a line of output\n" * 250}
    contents = ["Tidy the project", *[[result]] * results]
    transcript.write_text(
        "".join(json.dumps({"type": "user", "message": {"content": c}}) + "\n" for c in contents)
    )
    call = {"tool_name": "Bash", "tool_input": {"command": "git status --porcelain"}, "tool_use_id": "timed"}
    call |= {"cwd": str(Path.cwd()), "transcript_path": str(transcript)}
    bare, hook = [], []
    for _ in range(ROUNDS):
        bare.append(timed([sys.executable, "-c", "pass"], {})[0])
        milliseconds, output = timed(HOOK, {**call, "hook_event_name": "PreToolUse"})
        if '"allow"' not in output:
            sys.exit(output)
        hook.append(milliseconds)
        timed(HOOK, {**call, "hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}})
    took, start = statistics.median(hook), statistics.median(bare)
    size = transcript.stat().st_size / 1e6
    print(f"{size:.1f} MB transcript: {took:.0f} ms, {took / start:.1f} times Python's {start:.0f} ms")


with tempfile.TemporaryDirectory() as folder:
    for count in (0, 200, 10_000):
        measure(Path(folder, "session.jsonl"), count)
