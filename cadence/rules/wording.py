"""The person's line and the model's note."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import PurePath

from cadence.rules.facts import Change, Snapshot, Whose
from cadence.rules.text import quoted, shown

NAMES = 6
PREFIX = "commit-cadence: "
Piles = Mapping[Whose, Sequence[Change]]

_URGE = (
    "Each finished and verified piece belongs in its own commit now, by path, "
    "unless the person or the project says not to commit."
)
_OTHERS: dict[Whose, tuple[str, str]] = {
    "mixed": ("Also changed outside this session", "Committing the whole file would include someone else's edits."),
    "outside": ("Not from this session", "These stay as they are unless the person asks."),
    "unclear": ("Author unknown", "They may be someone else's, so they stay as they are unless the person asks."),
}


def work_first(changes: Sequence[Change], limit: int) -> list[Change]:
    """The first few changes, in order, with generated ones taking only the places that are left."""
    ranked = chain((c for c in changes if c.kind != "generated"), (c for c in changes if c.kind == "generated"))
    return sorted(islice(ranked, limit))


def where(folder: str, home: str) -> str:
    """How a line names a tree: not at all if the session started in it."""
    path = PurePath(folder)
    if folder == home:
        return ""
    return f"in {shown(path.relative_to(home).as_posix() if home and path.is_relative_to(home) else folder)}"


def tree(snapshot: Snapshot, *remarks: str) -> str:
    """What a tree holds, in one line."""
    if snapshot.changes:
        text = f"{_count(snapshot)}: {_names(snapshot.changes, lambda change: shown(change.path))}"
    else:
        text = "no uncommitted files" if snapshot.operation else "the working tree is clean"
    folded = sum(change.files for change in snapshot.changes if change.kind == "generated" and change.path[-1] == "/")
    condition = "a jj repository" if snapshot.jj else "" if snapshot.branch else "detached HEAD"
    return _remarked(
        text,
        *remarks,
        f"{folded} in generated folders" if folded else "",
        f"{snapshot.operation} in progress" if snapshot.operation else condition,
    )


def dirty(snapshot: Snapshot, piles: Piles, where: str) -> str:
    outside, mixed = _files(piles["outside"]), _files(piles["mixed"])
    return tree(
        snapshot,
        where,
        f"{outside} from outside this session" if outside else "",
        f"{mixed} also changed outside this session" if mixed else "",
    )


def clean(where: str, *, stashed: bool) -> str:
    return _remarked("the working tree is clean again", where, "the work is in a stash" if stashed else "")


def unknown(cause: str, where: str = "") -> str:
    return _remarked(f"cannot measure the working tree: {shown(cause, 300)}", where)


def note(snapshot: Snapshot, piles: Piles, *, name_root: bool) -> str:
    place = f" at {quoted(snapshot.root, 300)}, to which these paths are relative" if name_root else ""
    lines = [f"{PREFIX}{_count(snapshot)} in the working tree{place}."]

    def say(title: str, changes: Iterable[Change], advice: str) -> None:
        if listed := list(changes):
            lines.append(f"{title}: {_names(listed, _quoted)}. {advice}".rstrip())

    if snapshot.operation:
        lines.append(f"Git has a {snapshot.operation} in progress. No separate commit fits until that is over.")
    elif snapshot.jj:
        lines.append("This is a jj repository, which records changes in its own way and not with git commit.")
    elif not snapshot.branch:
        lines.append("HEAD is detached, so a commit made now would be on no branch.")

    work = {whose: [change for change in changes if change.kind == "work"] for whose, changes in piles.items()}
    say("From this session", work["session"], _URGE if can_commit(snapshot) else "")
    for whose, (title, advice) in _OTHERS.items():
        say(title, work[whose], advice)
    unfit = [change for change in snapshot.changes if change.kind in ("secret", "generated")]
    say("Looks secret or generated", (c for c in unfit if not c.base), "These belong in .gitignore, not in a commit.")
    say("Tracked, but looks secret", (c for c in unfit if c.base), "These stay uncommitted unless the person asks.")
    nested = (change for change in snapshot.changes if change.kind == "nested")
    say("A submodule or nested repository", nested, "Work there is committed inside it first.")
    if can_commit(snapshot):
        urged = {change.path for change in work["session"]}
        staged = (change for change in snapshot.changes if change.staged and change.path not in urged)
        say("Already staged", staged, "A plain `git commit` would take these along.")
    return "\n".join(lines)


def can_commit(snapshot: Snapshot) -> bool:
    return not (snapshot.operation or snapshot.jj)


def _count(snapshot: Snapshot) -> str:
    return f"{'more than ' if snapshot.cut else ''}{snapshot.total} uncommitted file(s)"


def _files(changes: Iterable[Change]) -> int:
    return sum(change.files for change in changes)


def _names(changes: Sequence[Change], name: Callable[[Change], str]) -> str:
    listed = work_first(changes, NAMES)
    more = _files(changes) - _files(listed)
    return ", ".join(map(name, listed)) + (f" and {more} more" if more else "")


def _quoted(change: Change) -> str:
    return quoted(change.path) + (f" (renamed from {quoted(change.source)})" if change.source else "")


def _remarked(*parts: str) -> str:
    return " · ".join(filter(None, parts))
