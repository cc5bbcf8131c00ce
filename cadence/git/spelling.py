"""How git spells a path, where the disk answers to several spellings."""

import os
import re
import sys
import unicodedata
from pathlib import Path

from cadence.git import layout


def as_git_lists(root: str, path: str) -> str:
    """Git's name for a path that is spelled as on disk. A tracked file keeps the case that it was added in."""
    if not os.path.lexists(f"{root}/.GIT"):  # This disk tells letter case apart.
        return path
    if sys.platform == "darwin":  # `git init` sets core.precomposeUnicode there.
        path = unicodedata.normalize("NFC", path)
    return _in_index(root, path) or path


def _in_index(root: str, path: str) -> str | None:
    """The tracked path that differs from this one at most in ASCII case, which is all that git ignores.

    Asking git would add a process to every edit. An index of version 4 abbreviates its paths, so it gives None.
    """
    try:
        index = Path(layout.index_file(root)).read_bytes()
    except OSError:
        return None
    name = os.fsencode(path)
    length = bytes([len(name) % 256])  # The byte before an entry's path, which a NUL ends.
    if length + name + b"\0" in index:
        return path
    found = re.search(b"%s((?i:%s))\0" % (re.escape(length), re.escape(name)), index)
    return os.fsdecode(found[1]) if found else None
