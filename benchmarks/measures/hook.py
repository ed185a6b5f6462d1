"""The Claude Code hook from start to verdict, against Python's own start."""

import json
import subprocess
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Site, add_member
from benchmarks.rows import Row, ratio
from benchmarks.timing import Work, interleaved

_RESULTS = (0, 200, 2000, 10_000)  # Tool results in the transcript.


def measure(site: Site) -> Iterator[Row]:
    member, key = add_member(site.core(), "ada")
    url = f"http://127.0.0.1:{site.web()}"
    env = site.environment(RINGI_URL=url, RINGI_API_KEY=key, RINGI_REQUESTER=member)
    python = plain_python(site.folder / "venv")
    transcripts = [transcript(site.folder / f"{results}.jsonl", results) for results in _RESULTS]
    hooks = {f"{path.stat().st_size / 1e6:.1f} MB": hook(python, path, env) for path in transcripts}
    bare = {
        "bare": lambda _: subprocess.run([python, "-c", "pass"], env=env, capture_output=True, check=True)
    }
    took = interleaved(hooks | bare, rounds=25)
    for size in hooks:
        yield ratio(
            f"The hook with a transcript of {size}, against `python -c pass`", took[size], took["bare"], 8
        )


def plain_python(folder: Path) -> str:
    """With Ringi on its path. An editable install would slow the bare start, and flatter the ratio."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "ringi.pth").write_text(f"{ROOT / 'src'}\n{sysconfig.get_path('purelib')}\n")
    return str(folder / "bin" / "python")


def transcript(path: Path, results: int) -> Path:
    entries: list[tuple[str, object]] = [("user", "Tidy the project")]
    for call in range(results):
        text = "".join(f"{line}\tresult_{call} = compute(items[{line}], limit)\n" for line in range(100))
        use = {
            "type": "tool_use",
            "id": f"c{call}",
            "name": "Read",
            "input": {"file_path": f"/app/{call}.py"},
        }
        entries.append(("assistant", [use]))
        entries.append(("user", [{"type": "tool_result", "tool_use_id": f"c{call}", "content": text}]))
    path.write_text(
        "".join(json.dumps({"type": who, "message": {"content": said}}) + "\n" for who, said in entries)
    )
    return path


def hook(python: str, transcript: Path, env: dict[str, str]) -> Work:
    folder = transcript.parent

    def decide(number: int) -> None:
        event = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": f"git log --oneline -n {number} -- src/invoices.py"},
            "tool_use_id": f"timed{number}",
            "cwd": str(folder),
            "transcript_path": str(transcript),
        }
        command = [python, "-P", "-m", "ringi", "hook", "claude-code"]
        ended = subprocess.run(
            command, input=json.dumps(event).encode(), cwd=folder, env=env, capture_output=True
        )
        assert json.loads(ended.stdout)["hookSpecificOutput"]["permissionDecision"] == "allow", ended
        (claim,) = Path(env["RINGI_HOME"]).rglob("*.claim")
        claim.unlink()  # As the hook after the call would, which ends the process that renews the lease.

    return decide
