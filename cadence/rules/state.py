"""What the rules remember. These fields are the stored format: see `cadence.records` before changing one."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

OUTSIDE, UNCLEAR = "outside", "unclear"  # The authors that are not sessions.
DETAIL_LIMIT = 2000
_EMPTY: Mapping[str, Any] = MappingProxyType({})

# Red entries in the sidebar: none, standing, or owed a clearing that only an open sidebar takes.
Red = Literal["", "standing", "stale"]


class Mark(NamedTuple):
    """Who changed an uncommitted path, as of its fingerprint."""

    stamp: str
    base: str
    since: float
    batch: float  # Shared by the paths that first changed in one turn, or between the same two.
    authors: frozenset[str]
    assumed: frozenset[str] = frozenset()  # Sessions that take it for theirs, having seen no prompt.


class Turn(NamedTuple):
    """A stretch of time in which a session may have changed a tree."""

    author: str
    start: float
    end: float = 0.0  # 0 while it is open.
    host: int = 0
    away: bool = False  # The session works in another worktree, so only its edit tools reach this one.
    named: Mapping[str, float] = _EMPTY  # The paths that edit tools wrote, and when they last did.


class Finding(NamedTuple):
    digest: str = ""  # Empty when no finding is open.
    since: float = 0.0
    red: Red = ""


class Ledger(NamedTuple):
    """One working tree, shared by every session that works in it."""

    seen: float = 0.0
    head: str = ""
    branch: str = ""
    stashes: tuple[str, ...] = ()
    stashed_at: float = 0.0
    overflowed: bool = False
    timeouts: int = 0
    retry_at: float = 0.0
    finding: Finding = Finding()
    turns: tuple[Turn, ...] = ()
    marks: Mapping[str, Mark] = _EMPTY
    stashed: Mapping[str, Mark] = _EMPTY


class View(NamedTuple):
    """What one session has said about one working tree."""

    finding: Finding = Finding()
    reported_at: float = 0.0
    mixed: str = ""  # A digest of the paths that were reported as changed by both.
    operation: str = ""
    note: Literal["", "owed", "sent"] = ""
    fault: str = ""
    nudged: str = ""  # HEAD when a long turn's note went out, until it moves.
    committed_at: float = 0.0  # When it was seen to have moved.


class Session(NamedTuple):
    author: str = ""  # Outlives the session's id, which /clear changes.
    began: float = 0.0
    start: str = ""
    home: str = ""
    entered: str = ""
    host: int = 0
    prompted: float = 0.0
    opened: float = 0.0  # When the open turn began; 0 between turns.
    closed: float = 0.0
    busy: bool = False
    interrupted: bool = False
    late: bool = False  # A prompt could not wait for git, so its note rides a tool result.
    due: float = 0.0  # When a tool result should next prompt a look; 0 for never.
    untold: tuple[str, ...] = ()
    told: tuple[str, ...] = ()
    views: Mapping[str, View] = _EMPTY


class State(NamedTuple):
    session: Session = Session()
    ledgers: Mapping[str, Ledger] = _EMPTY
