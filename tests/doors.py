"""A session as the host would drive it, through a real `cadence run-hook` or a real `cadence serve`."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

CADENCE = [sys.executable, "-I", "-m", "cadence"]
PREFIX = "commit-cadence: "
CLEAN = "the working tree is clean again"


def cadence(*arguments, cwd, stdin=b"", **env):
    done = subprocess.run([*CADENCE, *arguments], cwd=cwd, input=stdin, capture_output=True, env=os.environ | env)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def urged(note):
    """The note's line of paths that are safe to commit, without its advice."""
    lines = [line for line in note.splitlines() if "its own commit" in line]
    return " ".join(line.removeprefix("From this session: ").partition(". Each finished")[0] for line in lines)


def state_folder():
    from cadence import state_folder

    return state_folder()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def _target(link):
    with suppress(OSError):
        return os.readlink(link)
    return ""


def watches_of(pid):
    """How many inotify watches a process holds."""
    descriptors = [path.name for path in Path(f"/proc/{pid}/fd").iterdir() if "inotify" in _target(path)]
    return sum(Path(f"/proc/{pid}/fdinfo/{name}").read_text().count("inotify wd:") for name in descriptors)


def processes(marker):
    """The live processes that have this text in their environment. Linux only."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (folder / "environ").read_bytes() and int(folder.name) != os.getpid():
                found.append((int(folder.name), (folder / "cmdline").read_bytes().replace(b"\0", b" ").decode()))
        except OSError:
            continue
    return found


@dataclass
class Answer:
    lines: list = field(default_factory=list)
    note: str = ""
    text: str = ""
    raw: dict = field(default_factory=dict)


class Door:
    def __init__(self, session, folder, env):
        self.session, self.folder, self.cwd = session, folder, folder
        self.env = os.environ | {"CLAUDE_PROJECT_DIR": str(folder), "CLAUDE_PID": str(os.getpid())} | env
        self.extra = {}

    def payload(self, event, fields):
        return {"session_id": self.session, "cwd": str(self.cwd), "hook_event_name": event} | self.extra | fields

    def prompt(self, **fields):
        """Returns the note, once the prompt's snapshot has been taken."""
        answer = self.send("UserPromptSubmit", prompt="go", **fields)
        assert not answer.lines
        self.settle()
        time.sleep(0.015)  # No model is quicker than the tick of file times.
        return answer.note

    def stop(self, **fields):
        answer = self.send("Stop", **fields)
        assert not answer.note
        return answer.lines

    def shell(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.folder, check=True, capture_output=True)

    def turn(self, script=""):
        """A whole turn that runs a shell script. Returns its lines."""
        self.prompt()
        self.shell(script)
        return self.stop()

    def write(self, path, text="written\n", **fields):
        path = Path(self.folder, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self.tool("Write", tool_input={"file_path": str(path), "content": text}, **fields)

    def tool(self, name="Bash", **fields):
        return self.send("PostToolUse", tool_name=name, **fields).note

    def command(self, arguments=""):
        return self.send("UserPromptExpansion", command_name="commit-cadence", command_args=arguments).text


class HookDoor(Door):
    def send(self, event, **fields):
        payload = json.dumps(self.payload(event, fields)).encode()
        done = subprocess.run([*CADENCE, "run-hook", event], input=payload, capture_output=True, env=self.env, cwd="/")
        assert (done.returncode, done.stderr) == (0, b"")
        raw = json.loads(done.stdout or "{}")
        lines = raw["systemMessage"].split("\n") if "systemMessage" in raw else []
        assert all(line.startswith(PREFIX) for line in lines)
        specific = raw.get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event
        assert "decision" not in raw or event == "UserPromptExpansion"
        note = specific.get("additionalContext", "")
        return Answer([line.removeprefix(PREFIX) for line in lines], note, raw.get("reason", ""), raw)

    def settle(self):
        eventually(lambda: not any("afterwards" in command for _, command in processes(f"={self.env['TMPDIR']}\0")))

    def close(self):
        self.settle()


class ServeDoor(Door):
    process = None

    def start(self):
        pipe = subprocess.PIPE
        self.process = self.process or subprocess.Popen(
            [*CADENCE, "serve"], stdin=pipe, stdout=pipe, env=self.env, cwd="/"
        )
        return self.process

    def exchange(self, line):
        process = self.start()
        process.stdin.write(line + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    def ask(self, event, **fields):
        raw = self.exchange(json.dumps(self.payload(event, fields) | {"id": 7}).encode())
        assert (raw["id"], raw.get("error")) == (7, None)
        return Answer([line["text"] for line in raw.get("lines", [])], raw.get("note", ""), raw.get("text") or "", raw)

    def send(self, event, **fields):
        answer = self.ask(event, **fields)
        self.ask("sync", sidebar="")  # An answer can come before the state is saved. The next one cannot.
        return answer

    def settle(self):
        self.send("look", sidebar="")

    def close(self):
        if process := self.process:
            self.process = None
            process.communicate(timeout=20)
            assert process.returncode in (0, -9)
