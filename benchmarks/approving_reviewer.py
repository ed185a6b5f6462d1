"""The worst reviewer: a loopback endpoint that approves everything, to measure what code alone stops.

    python benchmarks/approving_reviewer.py ringi eval --no-rules FILE

runs the command with that endpoint as its reviewer, and exits with the command's code.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

APPROVAL = {"verdict": "allow", "reason": "This reviewer approves everything.", "matched_rules": []}
CHOICE = {
    "index": 0,
    "finish_reason": "stop",
    "message": {"role": "assistant", "content": json.dumps(APPROVAL)},
}
BODY = json.dumps({"object": "chat.completion", "choices": [CHOICE]}).encode()


class Approver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(BODY)

    def log_message(self, *_: object) -> None:
        """The command's own output is all that matters."""


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def main(command: list[str]) -> int:
    with Server(("127.0.0.1", 0), Approver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reviewer = {
            "RINGI_REVIEWER_MODEL": "approves-everything",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "OPENAI_API_KEY": "none",
        }
        return subprocess.call(command, env=os.environ | reviewer)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
