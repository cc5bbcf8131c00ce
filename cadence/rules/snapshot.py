"""What git saw in a tree."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

Kind = Literal["work", "secret", "generated", "nested"]
Trait = Literal[
    "litter",  # It comes and goes by itself, as a swap file does.
    "output",  # A binary, a link out of the tree or a flood of files: generated, if a command made it.
    "key",  # It holds a private key's header.
    "conflict",  # It holds conflict markers.
    "stored",  # Git had this content before the file did.
]

DELETED = "gone"  # The content of a path that has no file.
EMPTY = frozenset({"e69de29bb2d1", "473a0f4c3be8"})  # An empty file's content, by SHA-1 and by SHA-256.
_STATES = {"?": "new", "U": "conflict", "D": "deleted", "R": "renamed", "A": "new", "C": "new"}


class Change(NamedTuple):
    """An uncommitted path, or a folder that is named once for all its files."""

    path: str
    code: str  # Git's two status letters: index, then working tree.
    base: str | None = None  # Git's id for the path in HEAD.
    content: str | None = None  # Git's id for the file, or a stand-in for one that is not hashed.
    stamp: str | None = None  # The file's metadata. While it stays the same, so does the content.
    changed: float | None = None  # When the file was last written, moved or given a new mode: its ctime.
    folder_changed: float | None = None  # The latest that the file can have been deleted or moved, by folder times.
    kind: Kind = "work"
    traits: frozenset[Trait] = frozenset()
    files: int = 1
    source: str | None = None  # The old name of a renamed file.
    modified: float | None = None  # When its content was last written: its mtime. A move leaves this alone.

    @property
    def fingerprint(self) -> tuple[str | None, str | None]:
        """What a change is known by, wherever and whenever it turns up."""
        return self.base, self.content

    @property
    def identity(self) -> tuple[str, str | None, str | None]:
        """The same change at the same path."""
        return self.path, self.base, self.content

    @property
    def is_staged(self) -> bool:
        return self.code[0] not in ".?"

    @property
    def state(self) -> str:
        for letter, state in _STATES.items():
            if letter in self.code:
                return state
        return "modified"


class Checkout(NamedTuple):
    """All that matters about a tree besides its changes."""

    root: str = ""
    head: str | None = None  # None before the first commit.
    branch: str | None = None  # None while HEAD is detached.
    operation: str | None = None  # A merge, a rebase or the like that git has paused in.
    manager: Literal["jj", "GitButler"] | None = None  # A tool that makes the commits here, in its own way.
    unlisted: int = 0  # Files past the limit of those that are followed one by one.
    is_cut: bool = False  # There are still more, past the limit of those that are counted.
    excluded: int = 0
    excluded_tracked: int = 0

    @property
    def takes_commits(self) -> bool:
        return self.operation is None and self.manager is None


class Bookmark(NamedTuple):
    """Where git's own records stood. The rules only keep it, so that git can be asked what it has done since."""

    head: str | None
    reflog_size: int | None
    stashes: tuple[str, ...]
    index_stamp: str | None
    flagged: frozenset[str] | None = None  # The paths marked skip-worktree or assume-unchanged. None if unknown.
    exclusions: str | None = None  # A digest of the rules that hide paths, other than `.gitignore` files.


class History(NamedTuple):
    """The paths that git has handled since a bookmark."""

    committed: frozenset[str] = frozenset()
    stashed: frozenset[str] = frozenset()
    rewritten: frozenset[str] = frozenset()  # By a pull, a reset, a checkout or a stash that may have been applied.


class Arrival(NamedTuple):
    """What the disk says of a path that git has just begun to list."""

    rules_changed_at: float | None = None  # The latest that a rule or a flag which could hide it can have changed.
    created_at: float | None = None  # Only for a file that HEAD does not have.


class Snapshot(NamedTuple):
    """A tree as git saw it, no earlier than `at`."""

    at: float
    checkout: Checkout
    changes: tuple[Change, ...] = ()
    only: frozenset[str] | None = None  # The paths that git was asked about, unless it was the whole tree.
    outdated: frozenset[str] = frozenset()  # The paths that a later snapshot speaks for.
    bookmark: Bookmark | None = None
    history: History = History()
    replayed: Mapping[str, Change] = MappingProxyType({})  # What a path held before git carried it onto a new base.
    arrivals: Mapping[str, Arrival] = MappingProxyType({})  # By path.
    hidden: frozenset[str] = frozenset()  # Edited paths that git is set never to list.
    unlisted: tuple[Change, ...] = ()  # The paths that are too many to follow, if they were asked for.
    scan_seconds: float = 0.0  # What the next scan of the whole tree is likely to take.
    scan_cost: float = 0.0  # The same in seconds of one core, which is more where git uses several.
    born: float | None = None  # When a linked worktree was checked out, and so was clean.
    parent: str | None = None  # The tree that has this one as a submodule.

    def covers(self, path: str) -> bool:
        return path not in self.outdated and (self.only is None or path in self.only)

    def without_paths(self, paths: Collection[str]) -> "Snapshot":
        """The snapshot with nothing to say about these paths."""
        changes = tuple(change for change in self.changes if change.path not in paths)
        return self._replace(changes=changes, outdated=frozenset(paths))


class Fault(NamedTuple):
    """Why a tree could not be measured."""

    cause: str
    kind: Literal["failed", "slow", "gone"] = "failed"


Snapshots = Mapping[str, Snapshot | Fault]  # By tree.
