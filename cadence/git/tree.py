"""A working tree: git's answers about it, made into snapshots."""

import heapq
import os
import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import anyio

from cadence.git import fingerprints, folders, hiding, history, layout, replays
from cadence.git.commands import GitError
from cadence.git.metadata import Disk
from cadence.git.scanner import Scan, Scanner
from cadence.git.status import Record, Status, is_within
from cadence.git.stopwatch import Stopwatch
from cadence.rules.facts import Settings
from cadence.rules.needs import Look
from cadence.rules.snapshot import Bookmark, Change, Checkout, Snapshot
from cadence.rules.state import Ledger
from cadence.settings.names import Names
from cadence.settings.patterns import matcher

DETAIL_LIMIT = 2000  # Paths that are followed one by one.
SAMPLE = 200  # Past that limit, this many are followed besides those that a session has a hand in.


class _Listing(NamedTuple):
    """Git's records, less what is excluded, with some folders standing for their files."""

    records: list[Record]
    folders: list[Change]
    excluded: list[Record]


class Tree:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.git = scanner, scanner.git
        self._lock = anyio.Lock(fast_acquire=True)
        self._asked: tuple[Look, Ledger, Settings] | None = None

        # From the last whole snapshot, so that the next does only what is new.
        self._listed: tuple[Status, Settings, frozenset[str], _Listing] | None = None
        self._last_bookmark: Bookmark | None = None
        self._changes: dict[str, Change] = {}
        self._untouched: dict[str, Record] = {}  # The records whose changes a watcher still vouches for.

    async def measure(self, look: Look, ledger: Ledger, settings: Settings) -> Snapshot:
        self._asked = (look, ledger, settings)
        self.scanner.put_off(matcher(settings.exclude))
        if look.only is not None:
            self.scanner.doubt(path for path in look.only if not self._is_as_last_seen(path))
            if not self.scanner.is_ready:
                return await self._measure_part(look.only, look, ledger, settings)
        async with self._lock:
            return await self._measure_whole(look, ledger, settings)

    def _is_as_last_seen(self, path: str) -> bool:
        """A write through a hard link raises no event, but it does change the file's metadata."""
        file, known = Disk(self.scanner.root).file(Record(path, ".M")), self._changes.get(path)
        if file is not None and known is not None:
            return known.stamp == file.stamp
        last_whole = self.scanner.last_whole
        return last_whole is not None and last_whole.is_older(f"{self.scanner.root}/{path}")

    async def prepare(self) -> None:
        """Have git identify what has changed, before anybody asks."""
        if self._asked is None:
            return
        look, ledger, settings = self._asked
        try:
            await self.measure(Look(named_by_edits=look.named_by_edits), ledger._replace(bookmark=None), settings)
        except* GitError:
            pass  # The next to ask is told why.

    async def _measure_whole(self, look: Look, ledger: Ledger, settings: Settings) -> Snapshot:
        at, stopwatch = time.time(), Stopwatch()
        is_thorough = look.is_final and self.scanner.owes_recheck
        scan = await self._scan(look, ledger, is_thorough)
        seconds, cost = (0.0, 0.0) if self.scanner.is_ready else (stopwatch.seconds(), stopwatch.cost())
        listing = await self._listing(scan.status, settings, _edited(look, ledger))

        # A watcher misses a write through a hard link or a memory map, so it is never taken at its word for "clean".
        if look.is_final and scan.touched is not None and not (listing.records or listing.folders):
            scan = await self._scan(look, ledger, is_thorough=True)
            listing = await self._listing(scan.status, settings, _edited(look, ledger))
        elif look.is_final and scan.touched is not None:
            self.scanner.recheck_soon()

        records = _followed(listing.records, look, ledger)
        stale = [record for record in records if self._untouched.get(record.path) != record]
        vouched = [record.path for record in records if self._untouched.get(record.path) == record]
        changes = {path: self._changes[path] for path in vouched}
        changes |= {change.path: change for change in await self._fingerprint(stale, ledger, settings)}
        self._changes = changes
        self._untouched = {record.path: record for record in records if record.path in changes}

        checkout = self._checkout(scan.status, scan.operation, listing)
        checkout = checkout._replace(unlisted=len(listing.records) - len(records))
        snapshot = Snapshot(at, checkout, (*changes.values(), *listing.folders), scan_seconds=seconds, scan_cost=cost)
        if look.lists_all and checkout.unlisted:
            unlisted = [fingerprints.bare(record) for record in listing.records if record.path not in changes]
            snapshot = snapshot._replace(unlisted=tuple(unlisted))
        self._last_bookmark = await self._with_flags(self._bookmark(checkout.head, scan.stashes, settings), ledger)
        return await self._with_history(snapshot, self._last_bookmark, look, ledger)

    async def _scan(self, look: Look, ledger: Ledger, is_thorough: bool) -> Scan:
        scan = await self.scanner.scan({*look.named_by_edits, *ledger.marks}, thorough=is_thorough)
        if scan.touched is None:
            self._untouched = {}
        elif scan.touched:
            tops = {path.rstrip("/") for path in scan.touched}
            self._untouched = {path: record for path, record in self._untouched.items() if not is_within(path, tops)}
            self._listed = None  # A folder's time may have changed.
        return scan

    async def _measure_part(self, only: frozenset[str], look: Look, ledger: Ledger, settings: Settings) -> Snapshot:
        at = time.time()
        status = await self.scanner.scan_paths(only)
        stashes, operation = await self.scanner.stashes_and_operation(status)
        records, excluded = _without_excluded(status.records, settings)
        changes = await self._fingerprint(records[:DETAIL_LIMIT], ledger, settings)
        checkout = self._checkout(status, operation, _Listing(records, [], excluded))
        bookmark = self._bookmark(checkout.head, stashes, settings)
        return await self._with_history(Snapshot(at, checkout, tuple(changes), only), bookmark, look, ledger)

    async def _listing(self, status: Status, settings: Settings, edited: frozenset[str]) -> _Listing:
        if self._listed is not None and self._listed[1] != settings:
            self._untouched = {}
        if self._listed is None or self._listed[:3] != (status, settings, edited):
            records, excluded = _without_excluded(status.records, settings)
            records, folded = await folders.fold(self.git, status.head, records, _names(settings), edited)
            self._listed = (status, settings, edited, _Listing(records, folded, excluded))
        return self._listed[3]

    async def _fingerprint(self, records: Sequence[Record], ledger: Ledger, settings: Settings) -> list[Change]:
        if not records:
            return []
        known = {path: mark.change for path, mark in ledger.marks.items()} | self._changes
        return await fingerprints.changes_of(self.git, records, known, _names(settings))

    def _checkout(self, status: Status, operation: str, listing: _Listing) -> Checkout:
        return Checkout(
            self.scanner.root,
            head=status.head or None,
            branch=status.branch or None,
            operation=operation or None,
            manager=_manager(self.scanner.root, status.branch),
            is_cut=status.cut,
            excluded=len(listing.excluded),
            excluded_tracked=sum(bool(record.base) for record in listing.excluded),
        )

    async def _with_history(self, snapshot: Snapshot, bookmark: Bookmark, look: Look, ledger: Ledger) -> Snapshot:
        listed = {change.path: change.fingerprint for change in snapshot.changes}
        marked = {path: mark.change.fingerprint for path, mark in ledger.marks.items() if snapshot.covers(path)}
        differing = {path for path, _ in listed.items() ^ marked.items()}
        gitignores = {gitignore for path in differing for gitignore in hiding.gitignores_above(path)}
        old_names = {change.source for change in snapshot.changes if change.source and change.path in differing}
        unlisted_edits = [path for path in look.already_written - listed.keys() if snapshot.covers(path)]
        snapshot = snapshot._replace(
            bookmark=bookmark,
            history=await history.between(self.git, ledger.bookmark, bookmark, differing | gitignores | old_names),
            hidden=await hiding.flagged(self.git, unlisted_edits),
            born=layout.born(self.scanner.root) or None,
        )
        return snapshot._replace(
            replayed=await replays.find(self.git, snapshot, ledger),
            arrivals=await hiding.arrivals(self.git, snapshot, ledger, differing),
        )

    def _bookmark(self, head: str | None, stashes: tuple[str, ...], settings: Settings) -> Bookmark:
        bookmark = history.bookmark(self.scanner.root, head, stashes)
        return bookmark._replace(exclusions=hiding.exclusions(self.git, settings))

    async def _with_flags(self, bookmark: Bookmark, ledger: Ledger) -> Bookmark:
        """Git is asked only when the index has changed."""
        for known in (self._last_bookmark, ledger.bookmark):
            if known is not None and known.index_stamp == bookmark.index_stamp:
                return bookmark._replace(flagged=known.flagged)
        return bookmark._replace(flagged=await hiding.all_flagged(self.git))


def _followed(records: list[Record], look: Look, ledger: Ledger) -> list[Record]:
    """Of very many paths: those that edit tools name, those already followed, and a sample, tracked ones first."""
    if len(records) <= DETAIL_LIMIT:
        return records
    named = [record for record in records if record.path in look.named_by_edits]
    known = [record for record in records if record.path in ledger.marks]
    sample = heapq.nsmallest(SAMPLE, records, key=lambda record: not record.base)
    return list(dict.fromkeys([*named, *known, *sample]))[:DETAIL_LIMIT]


def _names(settings: Settings) -> Names:
    return Names(settings.secret, settings.generated)


def _edited(look: Look, ledger: Ledger) -> frozenset[str]:
    return look.named_by_edits.union(path for path, mark in ledger.marks.items() if mark.is_edited)


def _without_excluded(records: Collection[Record], settings: Settings) -> tuple[list[Record], list[Record]]:
    """The records that count, and those that do not."""
    is_excluded = matcher(settings.exclude)
    kept, excluded = [], []
    for record in records:
        if not is_excluded(record.path):
            kept.append(record)
            continue
        excluded.append(record)
        if "R" in record.code and not is_excluded(record.source):  # It has still gone from where it was.
            kept.append(Record(record.source, "D.", record.base))
    return kept, excluded


def _manager(root: str, branch: str) -> Literal["jj", "GitButler"] | None:
    if os.path.isdir(f"{root}/.jj"):
        return "jj"
    return "GitButler" if branch == "gitbutler/workspace" else None
