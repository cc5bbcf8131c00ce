import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import cadence_webhook
import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def endpoint(cadence_home, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.may_answer = Queue(), threading.Event()
        monkeypatch.setenv("CADENCE_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def cadence(repo, *arguments):
    command = [sys.executable, "-m", "cadence", *arguments]
    return subprocess.run(command, cwd=repo.path, input="", capture_output=True, text=True, check=True).stdout


def test_reports_are_posted_in_order(play, endpoint):
    endpoint.may_answer.set()
    session = play(cadence_webhook)
    session.turn("a")
    session.turn(commit=True)
    dirty, clean = endpoint.posts.queue
    assert (dirty["kind"], dirty["count"], clean["kind"]) == ("dirty", 1, "clean")
    assert dirty["files"] == [{"path": "a", "state": "modified", "whose": "session", "kind": "work"}]


def test_the_line_does_not_wait_for_the_endpoint(repo, endpoint):
    repo.write("a")
    assert "1 uncommitted file(s): a" in cadence(repo, "run-hook", "Stop")
    assert endpoint.posts.get(timeout=20)["kind"] == "dirty"
    # The post is still open. Had the hook waited for it, it would have timed out by now.
    assert {sink["last_error"] for sink in json.loads(cadence(repo, "plugins", "--json"))} == {None}


def test_a_dead_endpoint_costs_only_the_post(repo, endpoint):
    endpoint.shutdown()
    endpoint.server_close()
    repo.write("a")
    assert "1 uncommitted file(s): a" in cadence(repo, "run-hook", "Stop")
    assert "its own commit" in cadence(repo, "run-hook", "UserPromptSubmit")
