#!/usr/bin/env python3
"""Has a binary ask a scripted API and a program of its own, from an empty folder. It runs on every platform.

usage: packaging/smoke.py BINARY
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ANSWER = "It is sound."
NEEDED_VARIABLES = {"PATH", "PATHEXT", "SYSTEMROOT"}


class ModelApi(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        piece = {"choices": [{"index": 0, "delta": {"content": ANSWER}, "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(piece)}\n\ndata: [DONE]\n\n".encode())


def ask(binary: Path, port: int, home: Path) -> list[str | None]:
    models = {
        "api": {"provider": "openrouter", "model": "acme/one", "apiBase": f"http://127.0.0.1:{port}/v1"},
        # This seat goes through the supervisor, and the sandbox where there is one.
        "program": {"provider": "command", "command": [str(binary), "--version"]},
    }
    (home / "config.json").write_text(json.dumps({"providers": {"openrouter": {}}, "models": models}))
    (home / "project").mkdir()
    variables = {name: value for name, value in os.environ.items() if name in NEEDED_VARIABLES}
    variables |= dict.fromkeys(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], str(home))
    variables["DELIBERATION_CONFIG"] = str(home / "config.json")
    command = [str(binary), "ask", "--json", "-m", "api,program", "Is it sound?"]
    ended = subprocess.run(command, cwd=home / "project", env=variables, input=b"", stdout=subprocess.PIPE, timeout=120)
    print(ended.stdout.decode())
    ended.check_returncode()
    return [result.get("text") for result in json.loads(ended.stdout)["results"]]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    expected = [ANSWER, subprocess.check_output([binary, "--version"], text=True).strip()]
    api = HTTPServer(("127.0.0.1", 0), ModelApi)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        if ask(binary, api.server_port, Path(home)) != expected:
            sys.exit(f"The answers should have been {expected}.")
    print("Both seats answered.")


if __name__ == "__main__":
    main()
