"""What the disk says of a path that git has listed. No file is opened."""

import os
import stat
import time
from contextlib import suppress
from posixpath import dirname
from typing import NamedTuple

from cadence.git import layout
from cadence.git.status import Record, parents

_TICK = 0.02  # Seconds. A file this new could change again and keep its times.


class Metadata(NamedTuple):
    stamp: str
    stand_in: str  # For the content of a file that is not hashed. A move or a new attribute leaves it alone.
    changed: float | None
    modified: float
    size: int
    is_link: bool
    is_racy: bool
    is_placeholder: bool


class Disk:
    """One reading of a tree. Folders' times are read once."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._folders: dict[str, float | None] = {}

    def file(self, record: Record) -> Metadata | None:
        """None if there is no file at that path."""
        try:
            info = os.lstat(self._file_that_changes(record))
        except (OSError, ValueError):
            return None
        if stat.S_ISDIR(info.st_mode):
            return None
        identity = f"{(info.st_mtime_ns ^ info.st_ino ^ info.st_size << 20) & 0xFFFFFFFFFF:x}"
        changed = _last_change(info)
        return Metadata(
            stamp=f"{info.st_ctime_ns:x}-{identity}",
            stand_in=f"~{identity}",
            changed=changed,
            modified=info.st_mtime,
            size=info.st_size,
            is_link=stat.S_ISLNK(info.st_mode),
            is_racy=changed is not None and time.time() - changed < _TICK,
            is_placeholder=_is_placeholder(info, is_untracked=record.code == "??"),
        )

    def _file_that_changes(self, record: Record) -> str:
        """A submodule's pointer moves when its HEAD does."""
        file = f"{self.root}/{record.path}"
        if not (record.submodule and os.path.exists(f"{file}/.git")):
            return file
        reflog = f"{layout.git_dir(file)}/logs/HEAD"
        return reflog if os.path.exists(reflog) else f"{layout.git_dir(file)}/HEAD"

    def leaves_tree(self, link: str) -> bool:
        return not os.path.realpath(f"{self.root}/{link}").startswith(f"{self.root}{os.sep}")

    def folder_changed(self, folder: str) -> float | None:
        """When an entry last came or went in a folder, or in its nearest parent that still exists."""
        if folder not in self._folders:
            try:
                self._folders[folder] = _last_change(os.lstat(f"{self.root}/{folder}"))
            except (OSError, ValueError):
                self._folders[folder] = self.folder_changed(dirname(folder)) if folder else None
        return self._folders[folder]

    def moved_at_latest(self, path: str) -> float | None:
        """Moving a folder changes its own time, and not those of the files in it."""
        times = [self.folder_changed(folder) for folder in [*parents(path), ""]]
        return max((found for found in times if found is not None), default=None)

    def index_changed(self) -> float | None:
        return last_change_of(layout.index_file(self.root))


def last_change_of(file: str) -> float | None:
    with suppress(OSError, ValueError):
        return _last_change(os.stat(file))
    return None


def _is_placeholder(info: os.stat_result, *, is_untracked: bool) -> bool:
    """Sandboxes cover files with a device, or stand in for missing ones with an empty, read-only file."""
    if stat.S_ISREG(info.st_mode):
        return is_untracked and info.st_size == 0 and not info.st_mode & 0o222
    return not stat.S_ISLNK(info.st_mode)


def _last_change(info: os.stat_result) -> float | None:
    """None if the file's clock is not ours. On Windows ctime is a file's birth, so mtime counts too."""
    now = time.time()
    latest = info.st_ctime if info.st_mtime > now else max(info.st_ctime, info.st_mtime)
    return latest if latest <= now + 1 else None
