"""Turning git's records into changes. Git is asked about a file's content only when its metadata is new."""

from collections.abc import Mapping, Sequence
from posixpath import dirname

import anyio

from cadence.git import contents, layout
from cadence.git.commands import Git
from cadence.git.metadata import Disk, Metadata
from cadence.git.status import ID_LENGTH, Record
from cadence.rules.snapshot import DELETED, EMPTY, Change, Kind, Trait
from cadence.settings.names import Names, is_litter

LARGE = 10 * 2**20  # Bytes. A larger file is not hashed or searched, and a new one is generated.


async def changes_of(git: Git, records: Sequence[Record], known: Mapping[str, Change], names: Names) -> list[Change]:
    """A sandbox's placeholders are left out."""
    disk = Disk(git.root)
    changes: list[Change] = []
    fresh: dict[Record, Metadata] = {}
    for record in records:
        file = disk.file(record)
        old = known.get(record.path)
        if _is_nested(record) or file is None or record.code[0] == "D":
            changes.append(_without_file(record, disk, is_on_disk=file is not None))
        elif old is not None and old.stamp == file.stamp and old.content is not None:
            changes.append(_with_file(record, file, disk, old.content, old.traits, names))
        elif not file.is_placeholder:
            fresh[record] = file

    deleted = {record.base for record in records if "D" in record.code}
    examined = await _examine(git, disk, fresh, names)
    disk = Disk(git.root)
    for record, (content, traits) in examined.items():
        if content in deleted:
            traits.discard("output")  # It was only moved.
        changes.append(_as_it_is_now(record, fresh[record], disk, content, frozenset(traits), names))
    return changes


def _is_nested(record: Record) -> bool:
    """Whether this is another repository, whose changes are all inside it."""
    if record.path.endswith("/"):
        return True
    has_inner_changes = bool(record.submodule[1:].strip("."))
    pointer_moved = record.submodule.startswith("C") or record.code[0] not in ".?"
    return has_inner_changes and not pointer_moved


def bare(record: Record) -> Change:
    """Only what git's status says."""
    return Change(record.path, record.code, record.base or None, source=record.source or None)


def _without_file(record: Record, disk: Disk, *, is_on_disk: bool) -> Change:
    if _is_nested(record):
        return bare(record)._replace(kind="nested")
    # After `git rm --cached` the file stays, and it is the index that has changed.
    deleted_by = disk.index_changed() if is_on_disk else disk.folder_changed(dirname(record.path))
    return bare(record)._replace(content=DELETED, folder_changed=deleted_by)


def _with_file(
    record: Record, file: Metadata, disk: Disk, content: str, traits: frozenset[Trait], names: Names
) -> Change:
    return bare(record)._replace(
        content=content,
        stamp=file.stamp,
        changed=file.changed,
        modified=file.modified,
        folder_changed=disk.moved_at_latest(record.path),
        kind=_kind(record, file, traits, names),
        traits=traits,
    )


def _as_it_is_now(
    record: Record, before: Metadata, disk: Disk, content: str, traits: frozenset[Trait], names: Names
) -> Change:
    """Git may have read a later version than the one that we saw, so the time must be the later one too."""
    after = disk.file(record) or before
    change = _with_file(record, after, disk, content, traits, names)
    if before.is_racy or after.stamp != before.stamp:
        return change._replace(stamp=None)
    return change


def _kind(record: Record, file: Metadata, traits: frozenset[Trait], names: Names) -> Kind:
    """A file that the project tracks is never generated, but it can still hold a secret."""
    if record.submodule[1:].strip("."):
        return "nested"
    if "litter" in traits:
        return "generated"
    if "key" in traits or names.is_secret(record.path):
        return "secret"
    if record.base or names.is_spared(record.path):
        return "work"
    is_large_output = "output" in traits and file.size > LARGE
    return "generated" if is_large_output or names.is_generated(record.path) else "work"


async def _examine(
    git: Git, disk: Disk, files: Mapping[Record, Metadata], names: Names
) -> dict[Record, tuple[str, set[Trait]]]:
    """Each file's content and traits. What looks secret or generated is never hashed."""
    traits: dict[str, set[Trait]] = {record.path: set() for record in files}
    for record in files:
        if not record.base and is_litter(record.path) and not names.is_spared(record.path):
            traits[record.path].add("litter")
    work = {record: file for record, file in files.items() if _kind(record, file, frozenset(), names) == "work"}
    ids: dict[str, str] = {}

    async def identify() -> None:
        readable = {record.path: record for record, file in work.items() if _is_readable(record, file)}
        keys, conflicts = await contents.keys_and_conflicts(git, list(readable))
        ids.update(await contents.ids(git, [path for path in readable if path not in keys]))
        stored = await _had_by_git_first(git, {readable[path]: found for path, found in ids.items()}, work)
        for path in readable:
            traits[path] |= {"key"} if path in keys else set()
            traits[path] |= {"conflict"} if path in conflicts else set()
            traits[path] |= {"stored"} if path in stored else set()

    async def find_output() -> None:
        new = {record.path: file for record, file in work.items() if not record.base and not record.submodule}
        for path in await _outputs(git, disk, new):
            if not names.is_spared(path):
                traits[path].add("output")

    async with anyio.create_task_group() as group:
        group.start_soon(identify)
        group.start_soon(find_output)
    return {
        record: (ids.get(record.path, file.stand_in)[:ID_LENGTH], traits[record.path]) for record, file in files.items()
    }


def _is_readable(record: Record, file: Metadata) -> bool:
    return not (record.submodule or file.is_link or file.size > LARGE)


async def _had_by_git_first(git: Git, ids: Mapping[Record, str], files: Mapping[Record, Metadata]) -> set[str]:
    """The paths whose content is a commit's, a stash's or a merge's, and not merely what was just added."""
    telling = {record: found for record, found in ids.items() if found[:ID_LENGTH] not in (record.base, *EMPTY)}
    stored = await contents.stored(git, set(telling.values()))
    suspects = {record: found for record, found in telling.items() if found in stored}
    staged = {record.staged_id for record in files}
    in_index = {record: found for record, found in suspects.items() if found[:ID_LENGTH] in staged}
    added = {record for record, found in in_index.items() if _was_added_since(git.root, found, files[record])}
    # Adding a content that git already has gives its object a new time too.
    committed = await contents.in_recent_commits(git) if added else set()
    return {record.path for record, found in suspects.items() if record not in added or found in committed}


def _was_added_since(root: str, object_id: str, file: Metadata) -> bool:
    """A merge writes the object and the file in one tick, as a quick `git add` may, but it leaves a message too."""
    stored_at = contents.stored_at(root, object_id)
    if stored_at is None or file.changed is None or layout.has_merge_message(root):
        return False
    return stored_at >= file.changed


async def _outputs(git: Git, disk: Disk, new: Mapping[str, Metadata]) -> set[str]:
    """The new files that look like a program's output. An LFS rule shows that the project wants one."""
    links = {path for path, file in new.items() if file.is_link and disk.leaves_tree(path)}
    large = {path for path, file in new.items() if file.size > LARGE}
    others = [path for path, file in new.items() if 0 < file.size <= LARGE and not file.is_link]
    bulky = large | await contents.binaries(git, others)
    return links | (bulky - await contents.under_lfs(git, sorted(bulky)))
