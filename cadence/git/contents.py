"""What git can tell of files without showing them to us: an id for each, and the names of those that match."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from cadence.git import layout
from cadence.git.commands import Git, GitError, batches, fields, literal

RECENT_COMMITS = 100
T = TypeVar("T")

_KEY = (
    r"^(-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-[0-9]|AGE-SECRET-KEY-1)"
    r'|"private_key": *"-----BEGIN [A-Z ]*PRIVATE KEY-----\\n[A-Za-z0-9+/]{40}'
)
_CONFLICT_START, _CONFLICT_END = "^<{7} ", "^>{7} "
_GREP = ("grep", "-l", "-z", "-I", "-E", "--no-color", "--no-textconv", "--no-recurse-submodules")


async def keys_and_conflicts(git: Git, paths: Sequence[str]) -> tuple[set[str], set[str]]:
    """The files that hold a private key, and those that hold conflict markers which HEAD's version lacks."""
    suspects = sorted(await _matching(git, paths, "-e", _KEY, "-e", _CONFLICT_START))  # Nearly always none.
    markers = ("--all-match", "-e", _CONFLICT_START, "-e", _CONFLICT_END)
    conflicts = await _matching(git, suspects, *markers)
    with suppress(GitError):  # There may be no commit yet.
        for batch in batches(sorted(conflicts)):
            committed = fields(await git.run(*_GREP, *markers, "HEAD", "--", *literal(batch), allow=1))
            conflicts -= {name.removeprefix("HEAD:") for name in committed}
    return await _matching(git, suspects, "-e", _KEY), conflicts


async def binaries(git: Git, paths: Sequence[str]) -> set[str]:
    """Which of these files, none of them empty, are not text."""
    return set(paths) - await _matching(git, paths, "-e", "")


async def _matching(git: Git, paths: Iterable[str], *patterns: str) -> set[str]:
    async def search(batch: list[str]) -> list[str]:
        return fields(await git.run(*_GREP, "--no-index", *patterns, "--", *literal(batch), allow=1))

    return set(await _ask_in_batches(search, paths))


async def _ask_in_batches(ask: Callable[[list[str]], Awaitable[list[T]]], paths: Iterable[str]) -> list[T]:
    """One file that has just gone, or cannot be read, fails its whole batch. The others are then asked about alone."""
    answers = []
    for batch in batches(paths):
        try:
            answers += await ask(batch)
        except GitError:
            for path in batch:
                with suppress(GitError):
                    answers += await ask([path])
    return answers


async def under_lfs(git: Git, paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for batch in batches(paths):
        answers = fields(await git.run("check-attr", "-z", "filter", "--", *batch))
        found.update(path for path, value in zip(answers[::3], answers[2::3], strict=False) if value == "lfs")
    return found


async def ids(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """The id that each file would have if it were added. Nothing is written. A file that has gone is left out."""

    async def identify(batch: list[str]) -> list[tuple[str, str]]:
        output = await git.run("hash-object", "--", *batch)
        return list(zip(batch, output.decode().split(), strict=False))

    return dict(await _ask_in_batches(identify, paths))


async def stored(git: Git, object_ids: Iterable[str]) -> set[str]:
    """Which of these git already has. Unlike `cat-file`, this never makes a partial clone fetch."""
    found = set()
    for batch in batches(object_ids):
        output = await git.run("rev-list", "--objects", "--no-walk", "--missing=allow-any", "--ignore-missing", *batch)
        found.update(output.decode().split())
    return found


async def in_recent_commits(git: Git) -> set[str]:
    """The contents that the newest commits, on any branch, bring or replace."""
    return {found for pair in await _changes_in_log(git, "--all", f"-{RECENT_COMMITS}") for found in pair}


async def in_stashes(git: Git, stashes: Sequence[str]) -> set[tuple[str, str]]:
    return await _changes_in_log(git, "--no-walk", "--first-parent", "-m", *stashes)


async def _changes_in_log(git: Git, *selection: str) -> set[tuple[str, str]]:
    """The base and the content of each change in some commits."""
    options = ("--format=", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")
    output = await git.run("log", *options, *selection, "--")
    return set(re.findall(r"^:\d+ \d+ (\w+) (\w+) ", output.decode(errors="replace"), re.MULTILINE))


def stored_at(root: str, object_id: str) -> float | None:
    """When git last wrote an object, unless it has since been packed."""
    with suppress(OSError):
        return os.stat(f"{layout.common_dir(root)}/objects/{object_id[:2]}/{object_id[2:]}").st_mtime
    return None
