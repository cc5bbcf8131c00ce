"""Signs that a path which has just turned up was there before, hidden by an ignore rule, a setting or an index flag."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cache

from cadence.git import controls, layout
from cadence.git.commands import Git, fields
from cadence.git.creation import creation_time
from cadence.git.metadata import last_change_of
from cadence.git.status import parents
from cadence.rules.facts import Settings
from cadence.rules.snapshot import Arrival, Bookmark, Change, Snapshot
from cadence.rules.state import Ledger
from cadence.rules.text import digest

FLAG_LIMIT = 200  # Flagged paths that a bookmark keeps.
INDEX_LIMIT = 16 * 2**20  # Bytes, for some 150,000 files. A larger index is not searched for flags.
_FLAGGED_ENTRY = re.compile(rb"\0[Sa-z] ([^\0]+)")  # `ls-files -v` gives these tags to the files that git hides.


async def flagged(git: Git, paths: Iterable[str]) -> frozenset[str]:
    """The files at and below these paths that are marked skip-worktree or assume-unchanged, and so are never listed."""
    names = _FLAGGED_ENTRY.findall(b"\0" + await git.list_files(paths, "-v"))
    return frozenset(name.decode(errors="surrogateescape") for name in names)


async def all_flagged(git: Git) -> frozenset[str] | None:
    """Every flagged path, or None for a sparse checkout, a large index or too many flags."""
    index = controls.stamp_of(layout.index_file(git.root))
    if git.says("core.sparsecheckout", on=True) or (index is not None and index.size > INDEX_LIMIT):
        return None
    found = await flagged(git, ["."])
    return found if len(found) <= FLAG_LIMIT else None


def exclusions(git: Git, settings: Settings) -> str:
    """A digest that changes with the `exclude` setting, and with the ignore files that lie outside the tree."""
    stamps = [controls.stamp_of(file) for file in controls.ignore_files(git) if os.path.isfile(file)]
    return digest(repr((settings.exclude, stamps)))


def gitignores_above(path: str) -> set[str]:
    """Where a `.gitignore` could hide this path, other than at the path itself."""
    return {".gitignore", *(f"{folder}/.gitignore" for folder in parents(path))} - {path}


async def arrivals(git: Git, snapshot: Snapshot, ledger: Ledger, differing: Collection[str]) -> dict[str, Arrival]:
    """The signs for each changed path that has no mark. At `differing` paths, snapshot and ledger disagree."""
    unmarked = [change for change in snapshot.changes if change.path not in ledger.marks]
    if ledger.bookmark is None or snapshot.bookmark is None or not unmarked:
        return {}
    if ledger.bookmark.exclusions != snapshot.bookmark.exclusions:
        return {change.path: Arrival(rules_changed_at=snapshot.at) for change in unmarked}

    just_changed = {*differing, *snapshot.history.committed}
    forced = await _added_by_force(git, unmarked)
    index_changed = last_change_of(layout.index_file(git.root))

    @cache
    def gitignore_changed(path: str) -> float | None:
        file = f"{git.root}/{path}"
        was_just_deleted = path in just_changed and not os.path.exists(file)
        return snapshot.at if was_just_deleted else last_change_of(file)

    found = {}
    for change in unmarked:
        if change.base is None:
            times = [gitignore_changed(path) for path in gitignores_above(change.path)]
            if change.path in forced:
                times.append(index_changed)
            latest = max(filter(None, times), default=None)
            found[change.path] = Arrival(latest, creation_time(f"{git.root}/{change.path}"))
        elif _may_have_been_flagged(change, ledger.bookmark):
            found[change.path] = Arrival(rules_changed_at=index_changed)
    return found


def _may_have_been_flagged(change: Change, bookmark: Bookmark) -> bool:
    return bookmark.flagged is None or (change.source or change.path) in bookmark.flagged


async def _added_by_force(git: Git, changes: Iterable[Change]) -> set[str]:
    """The paths that were added to the index although they are ignored."""
    added = [change.path for change in changes if "A" in change.code]
    return set(fields(await git.list_files(added, "--cached", "--ignored", "--exclude-standard")))
