"""What a repository's folders tell without starting git."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

TYPE_CHECKING = False  # Importing `typing` to learn this would slow every hook.
if TYPE_CHECKING:
    from typing import Literal

# The first that exists names the operation: a paused rebase may also leave a cherry-pick's marker.
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}


def real(path: str) -> str:
    """The one name of a path: absolute, with no symlinks, and spelled as the disk spells it."""
    return _respell(os.path.realpath(path))


def is_root(folder: str) -> bool:
    return os.path.isfile(f"{folder}/.git") or os.path.lexists(f"{folder}/.git/HEAD")


def root_of(path: str) -> str:
    """The root of the working tree that holds a path with no symlinks, or "" if none does."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    while not is_root(path):
        parent = os.path.dirname(path)
        if parent == path or parent in ceilings:
            return ""
        path = parent
    return _respell(path)


def tree_of(folder: str) -> str:
    """The folder to measure for a session in `folder`: its root, unless that is the home folder. "" if none."""
    folder = os.path.realpath(folder)
    root = root_of(folder)
    if not root or _is_bare(root):
        return ""
    return _respell(folder) if is_home(root) else root


def is_home(root: str) -> bool:
    return root == _real_home(os.path.expanduser("~"))


@cache
def _real_home(home: str) -> str:
    return real(home)


def git_dir(root: str) -> str:
    return _follow(root, ".git") or os.path.join(root, ".git")


def common_dir(root: str) -> str:
    """The git folder that all of a repository's worktrees share."""
    own = git_dir(root)
    return _follow(own, "commondir") or own


def index_file(root: str) -> str:
    return f"{git_dir(root)}/index"


def is_part_of(root: str, other: str) -> bool:
    """Whether `root` is a worktree or a submodule of the repository at `other`."""
    return bool(root and other) and Path(git_dir(root)).is_relative_to(common_dir(other))


def operation(root: str) -> str:
    """The merge, rebase or the like that git has paused in, if any."""
    folder = git_dir(root)
    return next((name for marker, name in _OPERATIONS.items() if os.path.exists(f"{folder}/{marker}")), "")


def has_merge_message(root: str) -> bool:
    """Whether a squash, or a cherry-pick or revert that made no commit, has left its result in the tree."""
    return any(os.path.exists(f"{git_dir(root)}/{name}") for name in ("MERGE_MSG", "SQUASH_MSG"))


def born(root: str) -> float:
    """When a linked worktree was checked out, and so known to be clean; 0 for any other."""
    with suppress(OSError):
        return os.stat(f"{git_dir(root)}/commondir").st_mtime
    return 0.0


def head_ref(root: str) -> str:
    """The name of the ref that HEAD points to, or its commit id if it is detached."""
    return _text(f"{git_dir(root)}/HEAD").removeprefix("ref: ") or "HEAD"


def _is_bare(root: str) -> bool:
    """Whether `.git` leads to a repository with no working tree, as in a folder that only holds worktrees."""
    folder = git_dir(root)
    if os.path.exists(f"{folder}/commondir"):  # A linked worktree, whatever its repository is.
        return False
    section, is_bare = "", False
    for line in f"{_text(f'{folder}/config')}\n{_text(f'{folder}/config.worktree')}".lower().splitlines():
        setting = "".join(line.partition("#")[0].partition(";")[0].split())
        if setting.startswith("["):
            section, _, setting = setting[1:].partition("]")
        key, has_value, value = setting.partition("=")
        if (section, key) == ("core", "bare"):
            is_bare = not has_value or value in ("true", "yes", "on", "1")
    return is_bare


def _respell(path: str) -> str:
    names = []
    folder, name = os.path.split(path)
    while name:
        names.append(_stored_name(folder, name))
        folder, name = os.path.split(folder)
    return os.path.join(folder, *reversed(names))


def _stored_name(folder: str, name: str) -> str:
    """How a folder spells one of its entries. It is listed only if it also answers to another spelling."""
    others = {name.swapcase(), _normalize("NFC", name), _normalize("NFD", name)} - {name}
    if not any(os.path.lexists(os.path.join(folder, other)) for other in others):
        return name
    try:
        entries = os.listdir(folder)
    except OSError:
        return name
    if name in entries or not os.path.lexists(os.path.join(folder, name)):
        return name
    folded = _normalize("NFD", name).casefold()
    return next((entry for entry in entries if _normalize("NFD", entry).casefold() == folded), name)


def _normalize(form: "Literal['NFC', 'NFD']", name: str) -> str:
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize(form, name)


def _follow(folder: str, name: str) -> str:
    """Where one of git's pointer files leads, or "" if it is no such file."""
    target = _text(f"{folder}/{name}").removeprefix("gitdir: ")
    return target and real(os.path.join(folder, target))


def _text(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return os.fsdecode(file.read(65536).partition(b"\0")[0]).rstrip("\r\n")
    return ""
