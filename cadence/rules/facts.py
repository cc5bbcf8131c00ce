"""What the rules are told: an event, the trees it touches, and what git saw in each."""

from typing import Literal, NamedTuple

Whose = Literal["session", "mixed", "outside", "unclear"]
Kind = Literal["work", "secret", "generated", "nested"]

GONE = "gone"
_STATES = {"?": "new", "U": "conflict", "D": "deleted", "R": "renamed", "A": "new", "C": "new"}


class Event(NamedTuple):
    """Something that the host did. "look" only takes a snapshot, and "sync" only settles what is owed."""

    kind: Literal["start", "prompt", "tool", "turn_end", "end", "look", "sync"]
    session: str
    at: float
    cwd: str
    project: str = ""  # The folder that the session started in, if the host says.
    entered: str = ""  # A folder that the session itself has moved to.
    visited: str = ""  # A folder that a subagent works in.
    wrote: str = ""  # A file that an edit tool changed or, for a "look", is about to.
    cause: str = ""  # Why a session starts or ends: "resume", "clear", "compact", "undelivered".
    prompted: float | None = None  # When this turn began (0 for none), if the door keeps track.
    hold: bool = False  # The model could not act on a note now.
    busy: bool | None = None  # Whether a subagent is running, if the door can tell.
    interrupted: bool = False
    sidebar: Literal["open", "closed", ""] = ""
    host: int = 0  # The host's process id.
    door: str = ""

    def is_due(self, due: float) -> bool:
        """Whether this is a tool result that comes late enough in its turn to be worth a look."""
        return self.kind == "tool" and not self.hold and 0 < due <= self.at


class Scene(NamedTuple):
    """An event's folders, resolved to the working trees that hold them."""

    home: str = ""
    entered: str = ""
    visited: str = ""
    wrote_in: str = ""
    wrote: str = ""  # Relative to the root of `wrote_in`.
    dead_hosts: frozenset[int] = frozenset()


class Change(NamedTuple):
    """An uncommitted path, or a whole generated folder."""

    path: str
    code: str  # Git's two status letters: index, then working tree.
    base: str = ""  # The path's object id in HEAD.
    stamp: str = ""  # Its fingerprint. Empty if none was taken, as for a change inside another repository.
    changed: float = 0.0  # For a path that is GONE, only the latest that it can have been.
    kind: Kind = "work"
    files: int = 1
    source: str = ""  # The old name of a renamed file.

    @property
    def staged(self) -> bool:
        return self.code[0] not in ".?"

    @property
    def state(self) -> str:
        return next((state for letter, state in _STATES.items() if letter in self.code), "modified")


class Snapshot(NamedTuple):
    """A working tree as git saw it, no earlier than `at`."""

    root: str
    at: float
    changes: tuple[Change, ...] = ()  # Sorted by path.
    digest: str = ""  # Differs when a path comes or goes, or is committed and changed again.
    total: int = 0
    cut: bool = False  # There were more files than `total`.
    left_out: int = 0
    head: str = ""
    branch: str = ""  # Empty when HEAD is detached.
    operation: str = ""
    jj: bool = False
    stashes: tuple[str, ...] = ()  # Each is "id branch".
    clean_at: float = 0.0  # A time at which the tree is known to have been clean.
    never_here: frozenset[str] = frozenset()  # Paths that only seem deleted, because HEAD moved and gained them.
    rebased: bool = False  # HEAD moved by more than commits, so a new base does not show that a path was committed.


class Fault(NamedTuple):
    """Why a tree could not be measured."""

    cause: str
    kind: Literal["failed", "slow", "gone"] = "failed"


class Settings(NamedTuple):
    enabled: bool = True
    exclude: tuple[str, ...] = (".claude/",)
    long_turn_minutes: float = 20


Sight = Snapshot | Fault
