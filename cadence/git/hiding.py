"""Signs that a path which has just turned up was there before, hidden by an ignore rule, a setting or an index flag."""

import re
from collections.abc import Iterable

from cadence import settings
from cadence.git import birth, controls, layout
from cadence.git.commands import Git, fields
from cadence.git.metadata import last_change_of
from cadence.git.status import parents
from cadence.rules.snapshot import DELETED, Arrival, Change, Snapshot
from cadence.rules.state import Ledger

FLAG_LIMIT = 200  # Flagged paths that a bookmark keeps.
INDEX_LIMIT = 16 * 2**20  # Bytes, for some 150,000 files. A larger index is not searched for flags.
_FLAGGED_ENTRY = re.compile(rb"\0[Sa-z] ([^\0]+)")  # `ls-files -v` gives these tags to the files that it hides.


async def flagged(git: Git, paths: Iterable[str]) -> frozenset[str]:
    """The files at and below these paths that are marked skip-worktree or assume-unchanged, and so are never listed."""
    names = _FLAGGED_ENTRY.findall(b"\0" + await git.list_files(paths, "-v"))
    return frozenset(name.decode(errors="surrogateescape") for name in names)


async def all_flagged(git: Git) -> frozenset[str] | None:
    """None if they may be too many to keep."""
    index = controls.stamp_of(layout.index_file(git.root))
    if git.says("core.sparsecheckout", on=True) or (index is not None and index.size > INDEX_LIMIT):
        return None
    found = await flagged(git, ["."])
    return found if len(found) <= FLAG_LIMIT else None


async def arrivals(git: Git, snapshot: Snapshot, ledger: Ledger) -> dict[str, Arrival]:
    """The signs for each changed path that the ledger has no mark for."""
    unmarked = [change for change in snapshot.changes if change.path not in ledger.marks]
    if ledger.bookmark is None or not unmarked:
        return {}
    was_flagged, forced = ledger.bookmark.flagged, await _added_by_force(git, unmarked)
    settings_files = [str(settings.user_file()), f"{git.root}/{settings.REPOSITORY_FILE}"]
    ignore_files, index_file = controls.ignore_files(git), layout.index_file(git.root)
    times = _deletions(snapshot, ledger)

    def last_change(files: list[str], path: str) -> float | None:
        """The latest time among these files, other than the one at `path` itself."""
        others = set(files) - {f"{git.root}/{path}"}
        for file in others - times.keys():
            times[file] = last_change_of(file)
        return max(filter(None, (times[file] for file in others)), default=None)

    def of_tracked(path: str) -> Arrival:
        may_have_been_flagged = was_flagged is None or path in was_flagged
        hiders = [*settings_files, index_file] if may_have_been_flagged else settings_files
        return Arrival(last_change(hiders, path))

    def of_new(path: str) -> Arrival:
        hiders = [*settings_files, *ignore_files, *_gitignores_above(git.root, path)]
        if path in forced:
            hiders.append(index_file)
        return Arrival(last_change(hiders, path), birth.born(f"{git.root}/{path}"))

    return {change.path: of_tracked(change.path) if change.base else of_new(change.path) for change in unmarked}


async def _added_by_force(git: Git, changes: Iterable[Change]) -> set[str]:
    """The paths that were added to the index although they are ignored."""
    added = [change.path for change in changes if "A" in change.code]
    return set(fields(await git.list_files(added, "--cached", "--ignored", "--exclude-standard")))


def _deletions(snapshot: Snapshot, ledger: Ledger) -> dict[str, float | None]:
    """When each file went that was still there at the last snapshot."""
    gone_before = {path for path, mark in ledger.marks.items() if mark.change.content == DELETED}
    just_gone = [change for change in snapshot.changes if change.content == DELETED and change.path not in gone_before]
    return {f"{snapshot.checkout.root}/{change.path}": change.folder_changed for change in just_gone}


def _gitignores_above(root: str, path: str) -> list[str]:
    return [f"{root}/.gitignore", *(f"{root}/{folder}/.gitignore" for folder in parents(path))]
