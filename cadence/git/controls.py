"""The files outside a working tree that git's answers depend on, and whether they have changed."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cadence.git import layout
from cadence.git.commands import Git

TICK = 10_000_000  # Nanoseconds. File times are no finer than the kernel's tick.


class Stamp(NamedTuple):
    inode: int
    changed: int
    size: int


class Controls(NamedTuple):
    """Some files as they were at one moment."""

    stamps: dict[str, Stamp | None]
    racy: bool  # A file is so new that it could change again and keep its time.

    @classmethod
    def read(cls, files: Iterable[str], *, since: int | None = None) -> "Controls":
        """Give `since` if the files were used before this call: a change after that time may have been missed."""
        oldest = (since or time.time_ns()) - TICK
        stamps = {file: stamp_of(file) for file in files}
        now = time.time_ns()
        return cls(stamps, any(oldest < stamp.changed <= now for stamp in stamps.values() if stamp))

    def still_hold(self) -> bool:
        return not self.racy and all(stamp_of(file) == stamp for file, stamp in self.stamps.items())


def config_files(git: Git) -> list[str]:
    """What `git config` depends on. An include may hang on the branch, and so on HEAD."""
    own = layout.git_dir(git.root)
    return [
        f"{own}/HEAD",
        f"{own}/reftable/tables.list",
        f"{own}/config.worktree",
        f"{_user_folder()}/config",
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
        os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
        *git.config_files,
    ]


def attribute_files(git: Git) -> list[str]:
    """What decides, for the whole tree, how a file is converted before it is compared."""
    return [
        f"{git.root}/.gitattributes",
        f"{layout.common_dir(git.root)}/info/attributes",
        _chosen(git, "core.attributesfile", "attributes"),
    ]


def ignore_files(git: Git) -> list[str]:
    """What decides, for the whole tree, which files are ignored."""
    return [f"{layout.common_dir(git.root)}/info/exclude", _chosen(git, "core.excludesfile", "ignore")]


def status_files(git: Git) -> list[str]:
    """What `git status` depends on, besides the tree and the configuration."""
    own, common = layout.git_dir(git.root), layout.common_dir(git.root)
    return [
        layout.index_file(git.root),
        f"{own}/info/sparse-checkout",
        f"{common}/{layout.head_ref(git.root)}",
        f"{common}/packed-refs",
        f"{common}/reftable/tables.list",
        *ignore_files(git),
        *attribute_files(git),
    ]


def ref_files(git: Git) -> list[str]:
    """What the stashes depend on, and in a reftable repository a paused cherry-pick or revert too."""
    own, common = layout.git_dir(git.root), layout.common_dir(git.root)
    return [f"{common}/logs/refs/stash", f"{common}/reftable/tables.list", f"{own}/reftable/tables.list"]


def stamp_of(file: str, *, follow_symlinks: bool = True) -> Stamp | None:
    with suppress(OSError, ValueError):
        info = os.stat(file, follow_symlinks=follow_symlinks)
        changed = info.st_mtime_ns if os.name == "nt" else info.st_ctime_ns  # On Windows ctime is its birth.
        return Stamp(info.st_ino, changed, info.st_size)
    return None


def _chosen(git: Git, key: str, default: str) -> str:
    if name := git.config.get(key):
        return os.path.join(git.root, os.path.expanduser(name))
    return f"{_user_folder()}/{default}"


def _user_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
