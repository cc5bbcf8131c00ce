"""A snapshot beside the ledger that it follows: what is known, what is new, and what has left."""

from collections import defaultdict

from cadence.rules.authorship.evidence import TICK
from cadence.rules.snapshot import DELETED, EMPTY, Change, Snapshot
from cadence.rules.state import Call, Departure, Fate, Ledger, Mark, Write

# For this many turns, a command that writes a path may be putting back work that an earlier command took from it.
SET_ASIDE_TURNS = 10


class Comparison:
    """`event_at` is the time of the event for which the snapshot was taken."""

    def __init__(self, ledger: Ledger, snapshot: Snapshot, event_at: float) -> None:
        self.ledger, self.snapshot, self._history = ledger, snapshot, snapshot.history
        self._contents = {change.content for change in snapshot.changes}
        self._deleted_contents = {change.base for change in snapshot.changes if change.content == DELETED}
        self._command_authors = {call.author for call in ledger.calls if self._is_recent_command(call, event_at)}

        self.left_now = self._find_departures()
        self._left_earlier = {gone.mark.change.identity: gone.mark for gone in ledger.departures}
        self._maybe_moved = _by_fingerprint([gone for gone in self.left_now if gone.fate in ("discarded", "unknown")])
        self._marks_by_content = _by_content(ledger)
        self._has_just_set_aside = any(gone.fate == "set aside" for gone in self.left_now)
        self._set_aside_paths = _paths_set_aside(ledger)
        self._has_rewritten_a_deletion = any(self._is_rewritten_deletion(gone) for gone in self.left_now)

    def known_mark(self, change: Change) -> Mark | None:
        """The mark that this very change already has: at its path, at the path that it was moved from, or earlier."""
        old = self.ledger.marks.get(change.path)
        if old is not None and self._still_stands(old.change, change):
            return old
        if change.path in self.snapshot.replayed:
            return self._mark_of(self.snapshot.replayed[change.path])
        if _is_distinctive(change) and change.fingerprint in self._maybe_moved:
            return self._maybe_moved[change.fingerprint]
        came_back = self._left_earlier.get(change.identity)
        if change.path in self._history.rewritten:  # Git put it back, so even a deletion keeps its authors.
            return came_back or self._mark_from_format_1(change)
        return came_back if _is_distinctive(change) else None

    def sources_of(self, change: Change) -> list[Mark]:
        """The marks whose lines a new content may hold."""
        sources = list(self._marks_by_content[change.content])
        old = self.ledger.marks.get(change.path)
        if old is not None and not self._was_committed_whole(old.change, change):
            sources.append(old)
        if change.source is not None and change.source in self.ledger.marks:
            sources.append(self.ledger.marks[change.source])
        return sources

    def write_of(self, change: Change) -> Write:
        """What is known of the write that made a new content."""
        last_seen = self._last_seen(change.path)
        if last_seen is None:
            return Write(None, self._time_of(change, earliest=0.0))
        earliest = last_seen - TICK
        return Write(last_seen, self._time_of(change, earliest), self._may_hold_older_lines(change, earliest))

    def may_have_been_hidden(self, change: Change) -> bool:
        """Whether a change that is new to us may have been there all along, where git did not show it."""
        arrival, last_seen = self.snapshot.arrivals.get(change.path), self._last_seen(change.path)
        if arrival is None or last_seen is None:
            return False
        earliest = last_seen - TICK
        if arrival.rules_changed_at is not None and arrival.rules_changed_at >= earliest:
            return True
        is_an_older_file = arrival.created_at is not None and arrival.created_at < earliest
        return is_an_older_file and not self._has_known_source(change)

    def may_hold_undone_lines(self, change: Change) -> bool:
        """Whether a new file may have been moved from a deleted path, whose commits git has just undone or replaced."""
        return change.base is None and self._has_rewritten_a_deletion

    def _is_rewritten_deletion(self, gone: Departure) -> bool:
        return gone.mark.change.content == DELETED and gone.fate != "stashed" and self._was_rewritten(gone.mark.change)

    def _was_rewritten(self, change: Change) -> bool:
        """A renamed file's base is that of its old name, so either name counts."""
        return change.path in self._history.rewritten or change.source in self._history.rewritten

    def _last_seen(self, path: str) -> float | None:
        return self.ledger.seen_by_name.get(path, self.ledger.scanned)

    def _was_committed_whole(self, old: Change, new: Change) -> bool:
        if old.content == DELETED:
            return new.base is None
        if old.content is None or old.content != new.base:
            return False
        was_only_renamed = old.source is not None and old.content == old.base
        if was_only_renamed:  # Its ids match whether or not it was committed, so only the history can tell.
            return old.path in self._history.committed
        return True

    def _still_stands(self, old: Change, new: Change) -> bool:
        """Whether the path holds the same change as before, or what is left of it after a commit of some hunks."""
        has_same_stamp = old.stamp is not None and old.stamp == new.stamp
        if not has_same_stamp and old.content != new.content:
            return False
        if old.base == new.base:
            return True
        return self._has_only_gained_commits(new)

    def _has_only_gained_commits(self, change: Change) -> bool:
        """Whether a path's base moved by commits alone. A reset or `git rm` makes old lines uncommitted again."""
        return change.base is not None and not self._was_rewritten(change)

    def _mark_of(self, change: Change) -> Mark | None:
        """The mark of a change that has left, in this snapshot or an earlier one."""
        for gone in self.left_now:
            if gone.mark.change.identity == change.identity:
                return gone.mark
        return self._left_earlier.get(change.identity)

    def _mark_from_format_1(self, change: Change) -> Mark | None:
        """The first stored format had no content, so what it saw stashed is only probably what comes back."""
        mark = self._left_earlier.get(change._replace(content=None).identity)
        return None if mark is None else mark._replace(is_doubted=True)

    def _time_of(self, change: Change, earliest: float) -> float | None:
        """When a path last changed. A time from before it was last seen cannot explain why it differs now."""
        candidates = [change.changed]
        if change.content == DELETED or self._has_known_source(change):
            candidates.append(change.folder_changed)
        for time in candidates:
            if time is not None and time >= earliest:
                return time
        return None

    def _has_known_source(self, change: Change) -> bool:
        """Whether it was moved or copied from a file that git or the ledger knows."""
        if change.source is not None or change.content in self._deleted_contents:
            return True
        return bool(self._marks_by_content[change.content])

    def _may_hold_older_lines(self, change: Change, earliest: float) -> bool:
        if self._was_rewritten(change) or self._may_have_been_unlisted(change.path):
            return True
        if self._has_just_set_aside or change.path in self._set_aside_paths:
            return True
        return _existed_before(change, earliest) and not self._has_known_source(change)

    def _may_have_been_unlisted(self, path: str) -> bool:
        was_followed = path in self.ledger.marks or path in self.ledger.seen_by_name
        return self.ledger.checkout.unlisted > 0 and not was_followed

    def _is_recent_command(self, call: Call, event_at: float) -> bool:
        """Whether a command may have run between the last snapshot and this one."""
        if call.kind not in ("command", "background") or self.ledger.scanned is None:
            return False
        if call.announced == event_at:
            return False  # The event announced it, and it is waiting for this snapshot before it runs.
        return call.end is None or call.end > self.ledger.scanned

    def _find_departures(self) -> list[Departure]:
        """The marks whose change is no longer at their path."""
        changes = {change.path: change for change in self.snapshot.changes}
        departures = []
        for path, mark in self.ledger.marks.items():
            new = changes.get(path)
            stays = new is not None and self._still_stands(mark.change, new)
            if self.snapshot.covers(path) and not stays:
                departures.append(Departure(mark, self.snapshot.at, self._fate(mark, new), self.ledger.turns))
        return departures

    def _fate(self, mark: Mark, new: Change | None) -> Fate:
        path = mark.change.path
        if new is not None and new.content != DELETED and not self._was_committed_whole(mark.change, new):
            return "changed"
        if path in self._history.stashed:
            return "stashed"
        if path in self._history.committed:
            return "committed"
        if self._was_taken_by_another(mark):
            return "set aside"
        return "unknown" if path in self._history.rewritten else "discarded"

    def _was_taken_by_another(self, mark: Mark) -> bool:
        """Whether work vanished during somebody else's command, which may have put it anywhere."""
        was_only_moved = mark.change.content in self._contents
        if was_only_moved or mark.change.kind not in ("work", "secret"):
            return False
        # A command is somebody else's unless its session is the work's only author.
        return any(mark.authors != {author} for author in self._command_authors)


def _by_fingerprint(departures: list[Departure]) -> dict[tuple[str | None, str | None], Mark]:
    return {gone.mark.change.fingerprint: gone.mark for gone in departures}


def _by_content(ledger: Ledger) -> defaultdict[str | None, list[Mark]]:
    """The marks for each content that has been seen, and was not committed."""
    uncommitted = [gone.mark for gone in ledger.departures if gone.fate != "committed"]
    found = defaultdict(list)
    for mark in [*ledger.marks.values(), *uncommitted]:
        if _is_distinctive(mark.change):
            found[mark.change.content].append(mark)
    return found


def _paths_set_aside(ledger: Ledger) -> set[str]:
    recent = [gone for gone in ledger.departures if ledger.turns - gone.turn < SET_ASIDE_TURNS]
    return {gone.mark.change.path for gone in recent if gone.fate == "set aside"}


def _existed_before(change: Change, earliest: float) -> bool:
    """Whether a content is older than its arrival at this path: git had it, or it was moved in from elsewhere."""
    if "stored" in change.traits:
        return True
    if change.content == change.base:
        return False  # Only its mode has changed.
    return change.modified is not None and change.modified < earliest


def _is_distinctive(change: Change) -> bool:
    """Anybody may delete a file or make an empty one, so such content says nothing of its author."""
    return change.content not in (None, DELETED, *EMPTY)
