"""A private copy of the index, in which git may remember what it has read and which folders it has listed.

A copy is named for the exact index and configuration that it came from, and is never written in place. Each scan
works on a draft, which is a hard link to the copy, and a draft that git has improved replaces the copy. So processes
need no lock, and any of these files may be deleted at any time. In any doubt, git is asked with the real index.
"""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from cadence.git import controls, layout
from cadence.git.commands import Git, GitError, Overrides
from cadence.git.status import Status, parents

COPY_LIMIT = 24
SIZE_LIMIT = 256 * 2**20  # Bytes in all copies together.
RELIST_AFTER = 60.0  # Seconds. Rewriting a large index costs more than listing a few changed folders again.
_DRAFT_LIFE = 600 * 10**9  # Nanoseconds, after which a draft's process must have died.
_SUBMODULE_MODE = (0o160000).to_bytes(4, "big")
_FLAT, _NESTED = ".flat", ".nested"  # Without submodules, and with.


class DoubtError(Exception):
    """The copy's answer might not be the real index's."""


class PrivateIndex:
    """Answers as `Git.status` does, for the tree at `git.root` or the part of it at `folder`."""

    def __init__(self, git: Git, folder: str, cache: Path) -> None:
        self._git = git
        self._store = cache.absolute() / "indexes"
        self._prefix = _digest(folder)
        self._lists_folders = True  # Whether the last whole scan could use git's untracked cache.
        self._relisted = time.monotonic()

    async def status_of_all(self, scope: Sequence[str], *options: str) -> Status:
        # A scan that passes over the untracked cache would let it grow stale, so it gets a copy that has none.
        self._lists_folders = (
            not scope and options == ("-uall",) and not self._git.says("core.untrackedcache", on=False)
        )
        if self.is_suitable():
            with suppress(OSError, GitError, DoubtError):
                return await self._scan_and_improve(scope, options)
        return await self._git.status(scope, *options)

    async def status_of(self, paths: Sequence[str], *options: str) -> Status:
        """Uses the copy if there is one, and leaves it as it is."""
        with suppress(OSError, GitError, DoubtError):
            if copy := self._find(self._current_name()):
                with self._draft(copy) as draft:
                    overrides = _reading(draft, lists_folders=False)
                    return await self._git.status(paths, *options, overrides=overrides)
        return await self._git.status(paths, *options)

    async def _scan_and_improve(self, scope: Sequence[str], options: Sequence[str]) -> Status:
        git, lists_folders = self._git, self._lists_folders
        name = self._current_name()
        found = self._find(name)
        copy = found or await self._make_copy(name)
        relist = not found or time.monotonic() - self._relisted > RELIST_AFTER
        started = time.time_ns()
        with self._draft(copy) as draft:
            before = draft.stat()
            writing = _writing(draft, lists_folders=lists_folders, relist=relist)
            if copy.suffix == _FLAT:
                status = await git.status(scope, *options, overrides=writing)
                _backdate(draft, before, started)
            else:
                # Git would pass its leave to write on to each submodule, whose index is not ours.
                if relist:
                    await git.status(scope, *options, "--ignore-submodules=dirty", overrides=writing)
                    _backdate(draft, before, started)
                status = await git.status(scope, *options, overrides=_reading(draft, lists_folders=lists_folders))
            if found and lists_folders:
                _check_repositories(git.root, status)
            if not os.path.samestat(before, draft.stat()):
                _check_entries(draft)
                with suppress(OSError):  # On Windows, somebody is reading the copy.
                    os.link(draft, successor := draft.with_suffix(".next"))
                    os.replace(successor, copy)
        if relist:
            self._relisted = time.monotonic()
        return status

    def is_suitable(self) -> bool:
        """Whether a refresh keeps all that the index means, and file times can be relied on."""
        git = self._git
        refresh_changes_flags = git.says("core.sparsecheckout", on=True) or git.says("core.ignorestat", on=True)
        times_are_doubted = git.says("core.trustctime", on=False) or git.config.get("core.checkstat") == "minimal"
        return not refresh_changes_flags and not times_are_doubted and self._is_local

    @cached_property
    def _is_local(self) -> bool:
        """Whether the tree's times come from our clock, and a folder's time changes with its entries."""
        try:
            if sys.platform == "linux":
                from cadence.git.mounts import foreign_mount

                return foreign_mount(self._git.root) is None
            self._make_store()
            return os.stat(self._git.root).st_dev == self._store.stat().st_dev
        except OSError:
            return False

    @property
    def _real(self) -> Path:
        return Path(layout.index_file(self._git.root))

    def _current_name(self) -> str:
        stamp = controls.stamp_of(str(self._real))
        if stamp is None or not 32 < stamp.size < SIZE_LIMIT // 2:
            raise DoubtError("the index is empty, or too large to keep")
        with self._real.open("rb") as file:
            file.seek(-20, os.SEEK_END)
            checksum = file.read()
        if not any(checksum) and time.time_ns() - stamp.changed < controls.TICK:
            raise DoubtError("under index.skipHash, the next index may look the same")
        attributes = [controls.stamp_of(file) for file in controls.attribute_files(self._git)]
        version = _digest(repr((stamp, checksum, attributes, self._git.config)))
        return f"{self._prefix}-{version}-{self._lists_folders:d}"

    def _find(self, name: str) -> Path | None:
        candidates = (self._store / f"{name}{suffix}" for suffix in (_FLAT, _NESTED))
        return next((copy for copy in candidates if copy.exists()), None)

    async def _make_copy(self, name: str) -> Path:
        self._make_store()
        written = self._real.stat().st_mtime_ns
        with self._draft_name() as draft:
            may_nest = self._copy_bytes(draft)
            os.utime(draft, ns=(written, written))  # Git distrusts each entry that is as new as its index.
            is_nested = may_nest and await self._has_submodules()
            if self._current_name() != name:
                raise DoubtError("the index changed while it was copied")
            copy = self._store / (name + (_NESTED if is_nested else _FLAT))
            os.replace(draft, copy)
        self._prune(copy)
        return copy

    async def _has_submodules(self) -> bool:
        entries = await self._git.run("ls-files", "--stage", "-z")
        return entries.startswith(b"160000 ") or b"\x00160000 " in entries

    def _copy_bytes(self, draft: Path) -> bool:
        """Returns whether the index might hold a submodule, which spares most trees a process to find out."""
        content = self._real.read_bytes()
        draft.write_bytes(content)
        is_split = any(self._real.parent.glob("sharedindex.*"))
        return is_split or _SUBMODULE_MODE in content

    def _make_store(self) -> None:
        if not self._store.is_dir():
            self._store.mkdir(0o700, parents=True, exist_ok=True)
            (self._store / ".gitignore").write_bytes(b"*\n")  # Some home folders are repositories.

    @contextmanager
    def _draft(self, copy: Path) -> Iterator[Path]:
        """A name for the copy that nobody else uses. A copy that gives trouble is dropped."""
        with self._draft_name() as draft:
            os.link(copy, draft)
            try:
                yield draft
                draft.stat()  # Git takes a missing index for an empty one.
            except (OSError, GitError, DoubtError):
                _delete(copy)
                raise

    @contextmanager
    def _draft_name(self) -> Iterator[Path]:
        draft = self._store / f"draft-{time.time_ns()}-{os.urandom(4).hex()}"
        try:
            yield draft
        finally:
            for suffix in ("", ".lock", ".next"):
                _delete(draft.with_suffix(suffix))

    def _prune(self, newest: Path) -> None:
        """Delete this tree's outdated copies, dead processes' drafts, and the oldest copies past the limits."""
        version = newest.name.rpartition("-")[0]
        others = []
        for file in self._store.glob("*-*-*"):
            owner, middle, _ = file.name.split("-", 2)
            if owner == "draft":
                if not middle.isdecimal() or abs(time.time_ns() - int(middle)) > _DRAFT_LIFE:
                    _delete(file)
            elif owner == self._prefix and not file.name.startswith(version):
                _delete(file)
            elif file != newest and (stamp := controls.stamp_of(str(file))):
                others.append((stamp.changed, stamp.size, file))
        total = newest.stat().st_size
        for count, (_, size, file) in enumerate(sorted(others, reverse=True), start=2):
            total += size
            if count > COPY_LIMIT or total > SIZE_LIMIT:
                _delete(file)


def _reading(draft: Path, *, lists_folders: bool) -> Overrides:
    config = {
        "core.untrackedCache": str(lists_folders).lower(),
        "core.splitIndex": "false",  # Its shared part would be written in the repository.
    }
    if lists_folders:
        config["status.showUntrackedFiles"] = "all"  # Git keeps the cache only for the configured mode.
    return Overrides(config, {"GIT_INDEX_FILE": str(draft)})


def _writing(draft: Path, *, lists_folders: bool, relist: bool) -> Overrides:
    """Git rewrites the draft if it had to read an unchanged file, and with `relist` if it had to list a folder."""
    config, env = _reading(draft, lists_folders=lists_folders)
    return Overrides(config, {**env, "GIT_OPTIONAL_LOCKS": "1", "GIT_FORCE_UNTRACKED_CACHE": f"{relist:d}"})


def _backdate(draft: Path, before: os.stat_result, started: int) -> None:
    """Git trusts whatever is older than its index, yet a file may have changed again while the scan ran."""
    if not os.path.samestat(before, draft.stat()):
        safe = started - 2 * controls.TICK
        os.utime(draft, ns=(safe, safe))


def _check_entries(draft: Path) -> None:
    with draft.open("rb") as file:
        entry_count = file.read(12)[8:]
    if not any(entry_count):
        raise DoubtError("the draft was deleted, and git began an empty one")


def _check_repositories(root: str, status: Status) -> None:
    """The untracked cache does not notice that a folder has become a repository, or has ceased to be one."""
    untracked = [record.path for record in status.records if record.code == "??"]
    innermost = {path.rpartition("/")[0] for path in untracked} - {""}
    folders = innermost.union(*map(parents, innermost))
    listed = {path[:-1] for path in untracked if path.endswith("/")}
    if listed != {folder for folder in folders if layout.is_root(f"{root}/{folder}")}:
        raise DoubtError("a repository has come or gone")


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=10).hexdigest()


def _delete(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
