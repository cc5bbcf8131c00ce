"""What git has done in a tree since a bookmark: which paths it has committed, stashed or rewritten."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from cadence.git import layout
from cadence.git.commands import STASH_LIMIT, Git, GitError, batches, fields
from cadence.rules.snapshot import Bookmark, History

REFLOG_LIMIT = 256 * 1024  # Bytes of new entries that are read.
MOVE_LIMIT = 8  # Commits that HEAD has passed through. Past that, any path may have been rewritten.


class _Move(NamedTuple):
    old: str | None
    new: str | None
    action: str = "unknown"  # As the reflog words it: "commit", "commit (amend)", "reset" and so on.

    @property
    def rewrites(self) -> bool:
        """Whether lines may have left HEAD, or come into it from elsewhere than the tree."""
        return self.action not in ("commit", "commit (initial)")


def bookmark(root: str, head: str | None, stashes: tuple[str, ...]) -> Bookmark:
    reflog, index = _stat(_reflog_file(root)), _stat(layout.index_file(root))
    return Bookmark(
        head,
        reflog_size=reflog.st_size if reflog else 0,
        stashes=stashes,
        index_stamp=f"{index.st_mtime_ns:x}-{index.st_ino:x}" if index else None,
    )


async def between(git: Git, old: Bookmark | None, new: Bookmark, paths: Collection[str]) -> History:
    """What became of these paths between two bookmarks."""
    if old is None or old == new or not paths:
        return History()
    try:
        history = await _between(git, old, new, paths)
    except GitError:  # An old commit is gone, so anything may have happened.
        return History(rewritten=frozenset(paths))
    return History(*(handled.intersection(paths) for handled in history))


async def _between(git: Git, old: Bookmark, new: Bookmark, paths: Collection[str]) -> History:
    moves = _moves(git.root, old, new)
    commits = [move.new for move in moves if move.action.startswith("commit") and move.new]
    pushed = [stash for stash in new.stashes if stash not in old.stashes]
    return History(
        committed=await _paths_in(git, commits),
        stashed=await _paths_in_stashes(git, pushed),
        rewritten=await _moved_paths(git, moves, new.head, paths) | await _unstashed_paths(git, old, new, paths),
    )


async def _unstashed_paths(git: Git, old: Bookmark, new: Bookmark, paths: Collection[str]) -> frozenset[str]:
    """The paths that may hold what a stash held."""
    if old.index_stamp == new.index_stamp:
        return frozenset()  # Git keeps no record of applying a stash, but cannot do so without writing the index.
    newest = old.stashes[: STASH_LIMIT // 2]  # Older ones may only have slid off the end of the list.
    if any(stash not in new.stashes for stash in newest):
        return frozenset(paths)  # One was popped, and what it held may since have been moved anywhere.
    return await _paths_in_stashes(git, new.stashes)


def _moves(root: str, old: Bookmark, new: Bookmark) -> list[_Move]:
    """How HEAD got from one bookmark to the other. What the reflog does not explain is one move of its own."""
    moves = [_parse_move(entry) for entry in _new_entries(root, old, new)]
    first, last = (moves[0].old, moves[-1].new) if moves else (old.head, old.head)
    moves += [_Move(old.head, first), _Move(last, new.head)]
    return [move for move in moves if move.old != move.new]


def _new_entries(root: str, old: Bookmark, new: Bookmark) -> list[bytes]:
    if old.reflog_size is None or new.reflog_size is None:
        return []
    if not 0 < new.reflog_size - old.reflog_size <= REFLOG_LIMIT:
        return []
    with suppress(OSError), open(_reflog_file(root), "rb") as reflog:
        reflog.seek(old.reflog_size)
        return reflog.read(new.reflog_size - old.reflog_size).split(b"\n")[:-1]
    return []


def _parse_move(entry: bytes) -> _Move:
    """An entry is "old new who when<tab>what". Raises GitError for anything else, as after the reflog was pruned."""
    facts, _, message = entry.decode(errors="replace").partition("\t")
    ids = facts.split(" ")[:2]
    if [len(found) for found in ids] not in ([40, 40], [64, 64]) or "".join(ids).strip("0123456789abcdef"):
        raise GitError("the reflog was rewritten")
    old, new = (found if found.strip("0") else None for found in ids)
    return _Move(old, new, message.partition(":")[0])


async def _moved_paths(git: Git, moves: list[_Move], head: str | None, paths: Collection[str]) -> frozenset[str]:
    """The paths that differ between the commits which HEAD has moved among, other than by committing."""
    ends = {end for move in moves if move.rewrites for end in (move.old, move.new)}
    if not ends:
        return frozenset()
    if head is None or None in ends or len(ends) > MOVE_LIMIT:
        return frozenset(paths)
    found = set()
    for end in ends - {head}:
        found.update(fields(await git.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", str(end), head)))
    return frozenset(found)


async def _paths_in_stashes(git: Git, stashes: Collection[str]) -> frozenset[str]:
    """A stash keeps its untracked files in a third parent."""
    return await _paths_in(git, [*stashes, *(f"{stash}^3" for stash in stashes)])


async def _paths_in(git: Git, commits: Iterable[str]) -> frozenset[str]:
    """The paths that these commits change."""
    options = ("--no-walk", "--ignore-missing", "--first-parent", "-m", "--root", "--no-renames", "--no-show-signature")
    found = set()
    for batch in batches(commits):
        found.update(fields(await git.run("log", *options, "--format=", "--name-only", "-z", *batch, "--")))
    return frozenset(found)


def _reflog_file(root: str) -> str:
    return f"{layout.git_dir(root)}/logs/HEAD"


def _stat(file: str) -> os.stat_result | None:
    with suppress(OSError):
        return os.stat(file)
    return None
