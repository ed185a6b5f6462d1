"""Plays Claude Code's part for one command, to try the hook without Claude Code or a model.

    ringi serve
    python examples/claude_code.py 'touch hello.txt'     # then answer the card in the inbox

Further arguments go to the hook, such as `--timeout 60`.
"""

import json
import subprocess
import sys
import uuid
from pathlib import Path

command, *flags = sys.argv[1:] or ["touch hello.txt"]
call = {"session_id": "example", "transcript_path": "", "cwd": str(Path.cwd()), "tool_name": "Bash"}
call |= {"tool_use_id": uuid.uuid4().hex, "tool_input": {"command": command}}


def hook(name, **fields):
    event = json.dumps(call | {"hook_event_name": name} | fields)
    program = [sys.executable, "-P", "-m", "ringi", "hook", "claude-code", *flags]
    output = subprocess.run(program, input=event, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output).get("hookSpecificOutput", {})


decision = hook("PreToolUse")
if decision.get("permissionDecision") != "allow":
    sys.exit(decision.get("permissionDecisionReason", "Claude Code's own permissions would decide."))

call["tool_input"] = decision.get("updatedInput", call["tool_input"])
ran = subprocess.run(["bash", "-c", call["tool_input"]["command"]], capture_output=True, text=True)
print(f"Ran: {call['tool_input']['command']}\n{ran.stdout}{ran.stderr}", end="")
if ran.returncode:
    hook("PostToolUseFailure", error=f"Exit code {ran.returncode}\n{ran.stderr}")
else:
    hook("PostToolUse", tool_response={"stdout": ran.stdout, "stderr": ran.stderr, "interrupted": False})
