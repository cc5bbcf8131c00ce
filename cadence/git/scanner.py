"""Asking git how a working tree stands."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio

from cadence.git import controls, layout
from cadence.git.commands import Git, batches, fits_one_command
from cadence.git.controls import Controls
from cadence.git.index import PrivateIndex
from cadence.git.past import PastScan
from cadence.git.status import Record, Status, is_within, outermost, pairs_with_any_path
from cadence.rules.facts import Limits

QUICK = Limits().quick_scan
_QUICK_INDEX = 2 * 2**20  # Bytes, for some 20,000 files.


class Scan(NamedTuple):
    status: Status  # The very same object for as long as it is equal. Do not change it.
    stashes: tuple[str, ...]
    operation: str
    # The paths, each with all below it, that may have changed on disk since the last scan. None if any may have.
    touched: frozenset[str] | None


class _Refs(NamedTuple):
    controls: Controls
    stashes: tuple[str, ...]
    operation: str


class Scanner:
    """Scans `folder`, which is a root or, where the home folder is the repository, a part of one.

    With a `cache` folder, git works on a private copy of the index there. Any call may be cancelled.
    """

    def __init__(self, folder: str, *, trusted: bool, cache: Path | None = None) -> None:
        folder = layout.real(folder)
        self.root = layout.root_of(folder)
        self.scope = [] if folder == self.root else [os.path.relpath(folder, self.root).replace(os.sep, "/")]
        self.git = Git(self.root, trusted=trusted)
        self._index = PrivateIndex(self.git, folder, cache) if cache else None
        self._lock = anyio.Lock(fast_acquire=True)  # One whole scan at a time.
        self._status = Status("", "", [], set(), cut=False)
        self.last_whole: PastScan | None = None
        self._last_part: tuple[set[str], PastScan] | None = None  # With the paths that it was about.
        self._config: Controls | None = None
        self._refs: _Refs | None = None
        self._duration: float | None = None  # Of the last whole scan.

    @property
    def hides_untracked(self) -> bool:
        return self.git.says("status.showuntrackedfiles", on=False)

    @property
    def is_quick(self) -> bool:
        """Whether `scan` is likely to answer within about 50 ms."""
        if self._duration is not None:
            return self._duration < QUICK
        index = controls.stamp_of(layout.index_file(self.root))
        return index is None or index.size < _QUICK_INDEX

    @property
    def is_ready(self) -> bool:
        """Whether a watcher can answer for the whole tree as cheaply as for a few paths."""
        return False

    @property
    def owes_recheck(self) -> bool:
        """Whether a recheck was asked for, and has not been made yet."""
        return False

    def put_off(self, is_excluded: Callable[[str], bool]) -> None:
        """Have a watcher leave these paths until somebody asks."""

    def doubt(self, paths: Iterable[str]) -> None:
        """Have a watcher ask git about these paths, although it has heard nothing of them."""

    def recheck_soon(self) -> None:
        """Have a watcher look for writes that raised no event, while nobody waits. Without one, none is missed."""

    def close(self) -> None:
        """Let go of whatever is held between scans."""

    async def scan(self, named: Collection[str] = (), *, thorough: bool = False) -> Scan:
        """The tree as it is now.

        The `named` paths are listed even where git is set to hide untracked files. A `thorough` scan takes no
        watcher's word for what has changed.
        """
        async with self._lock:
            await self._configure()
            await self._scan_all(named)
            return Scan(self._status, *await self.stashes_and_operation(self._status), touched=None)

    async def scan_paths(self, paths: Collection[str]) -> Status:
        """The records at and below these paths, and those of files that were renamed from there."""
        await self._configure()
        tops = set(outermost(paths))  # Asked about a file inside a nested repository too, git leaves both out.
        if remembered := self._remembered(tops):
            return remembered
        began, rested_on = time.time_ns(), self._read_controls()
        # Looking for untracked files has git hash every name in its index, which takes as long as all the rest.
        untracked = "-uall" if any(os.path.lexists(f"{self.root}/{top}") for top in tops) else "-uno"
        status = await self._status_of(sorted(tops) or [".git"], untracked, "--no-renames")  # Git never lists `.git`.
        if not any(map(_may_be_renamed, status.records)):
            self._last_part = (tops, PastScan.of(status, began, rested_on))
            return status
        paired = await self._with_renames(tops, status)
        records = {record.path: record for record in status.records if record.code == "??"}
        for record in paired:
            if is_within(record.path, tops) or is_within(record.source, tops):
                records[record.path] = record
        # A rename's source is no longer listed as deleted, which uncovers any new file in its place.
        if sources := [record.source for record in paired if is_within(record.source, tops)]:
            uncovered = await self.git.untracked(sources)
            records = {path: Record(path, "??") for path in uncovered} | records
        return status._replace(records=sorted(records.values()))

    def _remembered(self, paths: set[str]) -> Status | None:
        """An earlier scan's answer, where file times can prove that it stands. Windows has no ctime for that."""
        if os.name == "nt" or self._index is None or not self._index.is_suitable():
            return None
        scans = []
        if self._last_part is not None and paths <= self._last_part[0]:
            scans.append(self._last_part[1])
        if self.last_whole is not None and not self.hides_untracked and not self.scope:
            scans.append(self.last_whole)
        return next(filter(None, (scan.answer_about(self.root, paths) for scan in scans)), None)

    def _read_controls(self) -> Controls:
        """What a status will rest on, once `_configure` has run."""
        assert self._config
        state = Controls.read(controls.status_files(self.git))
        return Controls(self._config.stamps | state.stamps, self._config.racy or state.racy)

    async def _with_renames(self, tops: set[str], unpaired: Status) -> list[Record]:
        """Git pairs a rename only when it sees both ends, so ask about every path that could be the other."""
        # Told to list no untracked files, git overlooks those in a submodule too.
        untracked = "-uall" if any(record.submodule for record in unpaired.records) else "-uno"
        if unpaired.head and fits_one_command(ends := tops.union(await self.git.staged_paths(unpaired.head))):
            status = await self._status_of(sorted(ends), untracked)
            if not any(map(pairs_with_any_path, status.records)):
                return status.records
        return (await self.git.status(self.scope, untracked)).records

    async def _configure(self) -> None:
        """Read git's configuration, unless it is sure to be as it was."""
        if self.git.trusted and self._config and self._config.still_hold():
            return
        started = time.time_ns()
        await self.git.read_config()
        self._config = Controls.read(controls.config_files(self.git), since=started)

    async def _scan_all(self, named: Collection[str], *options: str) -> set[str]:
        """Renew the whole status. Returns the paths that git called ignored, if it was asked."""
        began, rested_on = time.time_ns(), self._read_controls()
        status = await self._status_of_all(named, *options)
        self._keep(status._replace(ignored=set()))
        self.last_whole = PastScan.of(self._status, began, rested_on)
        return status.ignored

    async def _status_of_all(self, named: Collection[str], *options: str) -> Status:
        ask = self._index.status_of_all if self._index else self.git.status
        started = time.monotonic()
        try:
            if self.hides_untracked:
                status = await self._with_untracked(await ask(self.scope, "-uno"), named)
            else:
                status = await ask(self.scope, "-uall", *options)
        except BaseException:
            if (spent := time.monotonic() - started) >= QUICK:  # A scan that is cut short sooner tells nothing.
                self._duration = spent
            raise
        self._duration = time.monotonic() - started
        return status

    async def _with_untracked(self, status: Status, named: Collection[str]) -> Status:
        records = {record.path: record for record in status.records}
        untracked = await self.git.untracked(sorted(set(named) - records.keys()))
        records = {path: Record(path, "??") for path in untracked} | records
        return status._replace(records=sorted(records.values()))

    async def _status_of(self, paths: Sequence[str], *options: str) -> Status:
        """Git's answer about one path or more."""
        ask = self._index.status_of if self._index else self.git.status
        parts = [await ask(batch, *options) for batch in batches(paths)]
        records = {record.path: record for part in parts for record in part.records}
        ignored = {path for part in parts for path in part.ignored}
        cut = any(part.cut for part in parts)
        return Status(parts[-1].head, parts[-1].branch, sorted(records.values()), ignored, cut)

    def _keep(self, status: Status) -> None:
        if status != self._status:
            self._status = status

    async def stashes_and_operation(self, status: Status) -> tuple[tuple[str, ...], str]:
        if not (self._refs and self._refs.controls.still_hold()):
            self._refs = await self._read_refs()
        operation = layout.operation(self.root) or self._refs.operation
        if not operation and any(record.code == "UU" for record in status.records):
            operation = "conflict resolution"
        return self._refs.stashes, operation

    async def _read_refs(self) -> _Refs:
        before = Controls.read(controls.ref_files(self.git))
        if not any(before.stamps.values()):
            return _Refs(before, (), "")
        operation = ""
        if os.path.isdir(f"{layout.common_dir(self.root)}/reftable"):  # There, these markers are no files.
            if await self.git.has_ref("REVERT_HEAD"):
                operation = "revert"
            elif await self.git.has_ref("CHERRY_PICK_HEAD"):
                operation = "cherry-pick"
        return _Refs(before, await self.git.stashes(), operation)


def _may_be_renamed(record: Record) -> bool:
    return "A" in record.code or "D" in record.code
