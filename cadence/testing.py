"""Pytest fixtures for sinks. Enable them with `pytest_plugins = ["cadence.testing"]` in your conftest.py."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import anyio
import pytest

from cadence import delivery
from cadence.engine import Engine, Reply
from cadence.registry import Registry, Sink
from cadence.rules.facts import Event
from cadence.survey import Survey
from cadence.values import Line, Report

__all__ = ["Player", "Repo", "Turn", "cadence_home", "play", "repo"]


@dataclass(frozen=True)
class Repo:
    """A real git repository."""

    path: Path

    @classmethod
    def create(cls, path: Path) -> "Repo":
        """A new repository whose one commit holds the files `a` and `b`."""
        path.mkdir(parents=True, exist_ok=True)
        made = cls(path.resolve())
        made.git("init", "--quiet", "--initial-branch=main")
        made.write("a", "one\n")
        made.write("b", "one\n")
        made.commit()
        return made

    def git(self, *arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True)
        return done.stdout.decode(errors="surrogateescape")

    def write(self, name: str, text: str = "changed\n") -> Path:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    def commit(self, *paths: str) -> None:
        """Commit these paths, or everything."""
        self.git("add", "--all", "--", *paths)
        self.git("commit", "--quiet", "--allow-empty", "--message=Work", "--", *paths)


@dataclass(frozen=True)
class Turn:
    """What came of one turn: the note that its prompt carried, the lines at its end, and all that happened."""

    note: str
    lines: tuple[Line, ...]
    reports: tuple[Report, ...]


class Player:
    """Plays one session's turns through the real engine, with one sink and no other."""

    def __init__(self, repo: Repo, sink: object, session: str = "test") -> None:
        self.repo, self.session = repo, session
        self._sink = Sink("under-test", lambda: sink)
        self._engine = Engine(Registry([self._sink]), Survey())
        self._since = time.time()

    def turn(self, *write: str, commit: bool = False, sidebar_open: bool = False) -> Turn:
        """A prompt; then the files are written, and everything is committed if asked; then the turn ends."""
        prompt = anyio.run(self._handle, "prompt", sidebar_open)
        time.sleep(0.02)  # File times are coarser than the clock.
        for name in write:
            self.repo.write(name, f"{time.time_ns()}\n")
        if commit:
            self.repo.commit()
        end = anyio.run(self._handle, "turn_end", sidebar_open)
        lines = tuple(line for _, line in end.delivery.lines)
        return Turn(prompt.delivery.note, lines, (*prompt.delivery.reports, *end.delivery.reports))

    async def _handle(self, kind: Literal["prompt", "turn_end"], sidebar_open: bool) -> Reply:
        event = Event(kind, self.session, time.time(), str(self.repo.path), sidebar="open" if sidebar_open else "")
        reply = await self._engine.handle(event)
        if reply.later:
            await self._engine.handle(reply.later)
        await delivery.observe(self._engine.registry, [self._sink], reply.delivery.reports)
        fault, at = self._sink.last_fault()
        if at >= self._since:  # The product would carry on. A test should not.
            pytest.fail(f"the sink failed: {fault}")
        return reply


@pytest.fixture
def cadence_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty home folder, so that no real state, setting or git configuration is touched."""
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_bytes(b"[user]\nname = Test\nemail = test@example.com\n")
    for name in [name for name in os.environ if name.startswith(("XDG_", "GIT_", "CADENCE_", "CLAUDE"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return home


@pytest.fixture
def repo(tmp_path: Path, cadence_home: Path) -> Repo:
    """A scratch repository that tracks `a` and `b`."""
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def play(repo: Repo) -> Callable[..., Player]:
    """`play(sink)` starts a session in `repo`, where `sink` is a module or an object with hooks."""
    return lambda sink, session="test": Player(repo, sink, session)
