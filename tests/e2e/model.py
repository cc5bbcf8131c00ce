"""A scripted model on loopback. A prompt lists the tool calls to make; the model makes them, then says "done"."""

import json
import re
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def script(*calls):
    """A prompt for these (tool, arguments) pairs. A bare string is a shell command."""
    steps = [("Bash", {"command": call}) if isinstance(call, str) else call for call in calls]
    return "SCRIPT:" + json.dumps(steps).encode().hex()


def text_of(messages):
    """All text in these messages, tool results included."""
    if isinstance(messages, str):
        return messages
    return "\n".join(text_of(part.get("content") or part.get("text") or "") for part in messages)


def since_last_answer(request):
    messages = request["messages"]
    roles = [message["role"] for message in reversed(messages)] + ["assistant"]
    return text_of(messages[len(messages) - roles.index("assistant") :])


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.heard = []  # (when, what was new in the request)
        self.before_call = self.before_answer = lambda: None
        self.answered_at = 0.0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, address):
        """The host hangs up when it is interrupted."""

    def next_block(self, request):
        if not request.get("tools"):  # A title or a summary.
            return {"type": "text", "text": "done"}
        self.heard.append((time.perf_counter(), since_last_answer(request)))
        made = 0
        for message in reversed(request["messages"]):
            if message["role"] == "assistant":
                if not any(block["type"] == "tool_use" for block in message["content"]):
                    break
                made += 1
            elif found := re.findall("SCRIPT:([0-9a-f]+)", text_of([message])):
                for name, arguments in json.loads(bytes.fromhex(found[-1]))[made:]:
                    self.before_call()
                    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}
                break
        self.before_answer()
        self.answered_at = time.perf_counter()
        return {"type": "text", "text": "done"}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._send("text/plain", "")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "messages" not in request or "count_tokens" in self.path:
            return self._send("application/json", json.dumps({"input_tokens": 1}))
        block = self.server.next_block(request)
        is_call = block["type"] == "tool_use"
        ending = {"stop_reason": "tool_use" if is_call else "end_turn"}
        usage = {"usage": {"input_tokens": 1, "output_tokens": 1}}
        head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
        if not request.get("stream"):
            return self._send("application/json", json.dumps(head | usage | ending | {"content": [block]}))
        if is_call:
            blank, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            blank, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        events = {
            "message_start": {"message": head | usage | {"content": []}},
            "content_block_start": {"index": 0, "content_block": block | blank},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": ending} | usage,
            "message_stop": {},
        }
        stream = (f"event: {name}\ndata: {json.dumps({'type': name} | body)}\n\n" for name, body in events.items())
        return self._send("text/event-stream", "".join(stream))

    def _send(self, kind, body):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())
