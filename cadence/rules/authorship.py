"""Whose change each path is: fingerprints say that it changed, and the turns open at the time say who did it."""

from collections.abc import Sequence
from posixpath import basename

from cadence.rules.facts import GONE, Change, Snapshot, Whose
from cadence.rules.state import DETAIL_LIMIT, OUTSIDE, UNCLEAR, Ledger, Mark, Turn


def whose(mark: Mark | None, author: str) -> Whose:
    if mark is None:
        return "unclear"
    if author in mark.assumed:
        return "session"
    if author in mark.authors:
        return "session" if len(mark.authors) == 1 else "mixed"
    return "unclear" if UNCLEAR in mark.authors else "outside"


def observe(ledger: Ledger, snapshot: Snapshot, now: float) -> Ledger:
    """Credit everything that has changed since the ledger was last brought up to date."""
    if snapshot.at < ledger.seen <= now:
        return ledger  # Another session has already recorded a newer snapshot.
    overflowed = len(snapshot.changes) > DETAIL_LIMIT
    changes = [change for change in snapshot.changes if change.stamp]
    if overflowed:
        known = set(ledger.marks).union(*(turn.named for turn in ledger.turns))
        changes = [change for change in changes if change.path in known][: 2 * DETAIL_LIMIT]

    turns = _live_claims(ledger, snapshot, changes)
    window = _Window(ledger._replace(turns=turns), snapshot, changes)
    marks = {change.path: window.mark(change) for change in changes}

    # Worktrees share one stash, so only an entry made on this tree's branch can hold its work.
    pushed = {entry.partition(" ")[2] for entry in snapshot.stashes if entry not in ledger.stashes}
    stashed = ledger.seen and pushed & {ledger.branch, snapshot.branch} and (window.left or ledger.overflowed)
    kept = {path: mark for path, mark in ledger.stashed.items() if path not in marks} | (window.left if stashed else {})
    return ledger._replace(
        seen=snapshot.at,
        head=snapshot.head,
        branch=snapshot.branch,
        stashes=snapshot.stashes,
        stashed_at=snapshot.at if stashed else ledger.stashed_at if snapshot.stashes else 0.0,
        stashed=dict(list(kept.items())[-DETAIL_LIMIT:]) if snapshot.stashes else {},
        overflowed=overflowed,
        turns=tuple(turn for turn in turns if not 0 < turn.end <= snapshot.at),
        marks=marks,
    )


def assume(ledger: Ledger, author: str) -> Ledger:
    """Count every change as a session's own, without taking it from anyone else."""
    marks = {path: mark._replace(assumed=mark.assumed | {author}) for path, mark in ledger.marks.items()}
    return ledger._replace(marks=marks)


def _live_claims(ledger: Ledger, snapshot: Snapshot, changes: Sequence[Change]) -> tuple[Turn, ...]:
    """The turns, less the edits that have since left the tree: a later change to such a path may be anyone's."""
    emptied = ledger.seen and (ledger.head, ledger.stashes) != (snapshot.head, snapshot.stashes)
    changed = {change.path: change.changed for change in changes}

    def live(path: str, at: float) -> bool:
        return at > snapshot.at or (path in changed and not (emptied and changed[path] > at))

    return tuple(turn._replace(named={p: at for p, at in turn.named.items() if live(p, at)}) for turn in ledger.turns)


def _identity(stamp: str) -> str:
    """The part of a file's fingerprint that a move leaves alone."""
    return stamp.partition("-")[2]


class _Window:
    """The time between two snapshots."""

    def __init__(self, ledger: Ledger, snapshot: Snapshot, changes: Sequence[Change]) -> None:
        self.ledger, self.snapshot = ledger, snapshot
        self.start = max(ledger.seen, snapshot.clean_at)
        present = {change.path for change in changes}
        self.left = {path: mark for path, mark in ledger.marks.items() if path not in present}
        self.strange_pop = not ledger.stashed and bool(set(ledger.stashes[:10]) - set(snapshot.stashes))
        # A moved file is known by its fingerprint. One from a moved folder keeps its times, and has a lost namesake.
        self.moved = {_identity(mark.stamp): mark for mark in self.left.values() if _identity(mark.stamp)}
        self.lost = {basename(c.path) for c in changes if c.stamp == GONE and c.path not in ledger.marks}

    def mark(self, change: Change) -> Mark:
        old = self.ledger.marks.get(change.path)
        if not old and (moved := self.moved.get(_identity(change.stamp))):
            old = moved._replace(stamp=change.stamp)
        if old and old.stamp == change.stamp:
            return self._unchanged(old, change)
        if old and old.base != change.base and not self.snapshot.rebased:
            old = None  # It was committed, and this is new work.
        old = old or self.ledger.stashed.get(change.path) or self.left.get(change.source)
        authors, batch = self._authors(change)
        if old:
            earlier = old.assumed if old.assumed and old.authors == {OUTSIDE} else old.authors
            return Mark(change.stamp, change.base, old.since, old.batch, earlier | authors)
        if (self.ledger.overflowed or self.strange_pop) and not self._namers(change.path):
            # It may be old work: among the paths that were only counted, or from a stash that we never saw made.
            authors = authors if authors == {OUTSIDE} else frozenset({UNCLEAR})
        since = change.changed if change.changed > self.start or not self.start else self.snapshot.at
        return Mark(change.stamp, change.base, since or self.snapshot.at, batch, authors)

    def _unchanged(self, old: Mark, change: Change) -> Mark:
        # An edit tool's word can arrive after another session's snapshot has shown the edit.
        namers = {turn.author for turn in self._namers(change.path) if turn.start <= change.changed}
        if namers - old.authors:
            old = old._replace(authors=old.authors - {UNCLEAR} | namers)
        return old if old.base == change.base else old._replace(base=change.base)

    def _authors(self, change: Change) -> tuple[frozenset[str], float]:
        """Who made this change, and the batch that it belongs to."""
        path, at = change.path, change.changed
        if {path, change.source} & self.snapshot.never_here:
            return frozenset({OUTSIDE}), self.start
        moved = change.source or (not change.base and basename(path) in self.lost)
        if not at or (at < self.start and moved):
            at = self.snapshot.at
        timed = at == change.changed and change.stamp != GONE
        namers = self._namers(path)
        turns = [t for t in self.ledger.turns if not t.away and t.start <= at and not (timed and 0 < t.end < at)]
        if namers:
            outsider = () if turns or any(not 0 < turn.end < at for turn in namers) else (OUTSIDE,)
            return frozenset({*(turn.author for turn in namers), *outsider}), namers[0].start
        if not turns:
            return frozenset({OUTSIDE}), self.start
        # A change with no time of its own is a session's only if its turn was open from one snapshot to the next.
        throughout = turns[0].start <= self.start and not turns[0].end
        sure = len({turn.author for turn in turns}) == 1 and (timed or throughout)
        return frozenset({turns[0].author if sure else UNCLEAR}), turns[0].start

    def _namers(self, path: str) -> list[Turn]:
        return [turn for turn in self.ledger.turns if path in turn.named]
