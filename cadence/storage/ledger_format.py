"""A tree's ledger in format 2. Its calls and its finding have the same form in a session's record."""

from typing import Any

from cadence.rules.snapshot import Bookmark, Change, Checkout, Trait
from cadence.rules.state import Call, Departure, Finding, Ledger, Mark, Presence, TreePath, Write
from cadence.storage.fields import (
    Table,
    count,
    escape,
    number,
    one_of,
    optional_number,
    optional_text,
    row,
    table,
    text,
    texts,
    words,
)

_TRAITS: tuple[Trait, ...] = ("litter", "output", "key", "conflict", "stored")
_UNUSED_TRAIT = "forced"  # 0.2.0 stored it. The doubt that it stood for is in the mark's flags.


def write(ledger: Ledger) -> dict[str, Any]:
    return table(
        scanned=ledger.scanned,
        turns=ledger.turns,
        scan_seconds=ledger.scan_seconds,
        scan_cost=ledger.scan_cost,
        timeouts=ledger.timeouts,
        paused_until=ledger.paused_until,
        calls=[write_call(call) for call in ledger.calls],
        marks=[_write_mark(mark) for mark in ledger.marks.values()],
        departures=[f"{row(gone.at, gone.fate, gone.turn)}|{_write_mark(gone.mark)}" for gone in ledger.departures],
        seen_by_name={escape(path): at for path, at in ledger.seen_by_name.items()},
        checkout=_write_checkout(ledger.checkout),
        bookmark=_write_bookmark(ledger.bookmark),
        finding=write_finding(ledger.finding),
        sessions={escape(author): _write_presence(presence) for author, presence in ledger.sessions.items()},
    )


def read(record: Table) -> Ledger:
    marks = map(_read_mark, record["marks"])
    return Ledger(
        scanned=optional_number(record.get("scanned")),
        turns=count(record["turns"]),
        scan_seconds=number(record["scan_seconds"]),
        scan_cost=number(record["scan_cost"]),
        timeouts=count(record["timeouts"]),
        paused_until=number(record["paused_until"]),
        calls=tuple(map(read_call, record["calls"])),
        marks={mark.change.path: mark for mark in marks},
        departures=tuple(map(_read_departure, record["departures"])),
        seen_by_name={text(path): number(at) for path, at in record["seen_by_name"].items()},
        checkout=_read_checkout(record["checkout"]),
        bookmark=_read_bookmark(record.get("bookmark")),
        finding=read_finding(record.get("finding")),
        sessions={text(author): _read_presence(presence) for author, presence in record["sessions"].items()},
    )


def _write_mark(mark: Mark) -> str:
    change = mark.change
    flags = ["doubted"] * mark.is_doubted + ["edited"] * mark.is_edited
    return row(
        *(change.path, change.source, change.code, change.base, change.content, change.stamp),
        *(change.changed, change.modified, change.folder_changed, change.kind, words(change.traits), change.files),
        *(mark.since, mark.found, mark.found_in_turn, words(mark.authors), words(flags)),
        *(
            cell
            for write in mark.unjudged
            for cell in (write.last_seen, write.changed, int(write.may_hold_older_lines))
        ),
    )


def _read_mark(line: str) -> Mark:
    cells = line.split("|")
    path, source, code, base, content, stamp, changed, modified, folder_changed, kind, traits, files = cells[:12]
    since, found, batch, authors, flags, *writes = cells[12:]
    if len(code) != 2:
        raise ValueError("not a status code")
    change = Change(
        path=text(path),
        source=optional_text(source),
        code=code,
        base=optional_text(base),
        content=optional_text(content),
        stamp=optional_text(stamp),
        changed=optional_number(changed),
        modified=optional_number(modified),
        folder_changed=optional_number(folder_changed),
        kind=one_of(kind, ("work", "secret", "generated", "nested")),
        traits=frozenset(one_of(trait, _TRAITS) for trait in traits.split() if trait != _UNUSED_TRAIT),
        files=count(files),
    )
    return Mark(
        change=change,
        since=number(since),
        found=number(found),
        found_in_turn=count(batch),
        authors=frozenset(texts(authors.split())),
        is_doubted="doubted" in flags,
        is_edited="edited" in flags,
        unjudged=tuple(_read_write(*writes[first : first + 3]) for first in range(0, len(writes), 3)),
    )


def _read_write(after: str, at: str, borrowed: str) -> Write:
    return Write(optional_number(after), optional_number(at), may_hold_older_lines=borrowed == "1")


def _read_departure(line: str) -> Departure:
    at, fate, turn, mark = line.split("|", 3)
    return Departure(
        mark=_read_mark(mark),
        at=number(at),
        fate=one_of(fate, ("committed", "stashed", "discarded", "set aside", "changed", "unknown")),
        turn=count(turn),
    )


def write_call(call: Call) -> str:
    return row(
        *(call.id, call.author, call.kind, call.start, call.end, call.announced),
        *(int(call.is_lost), call.agent, call.cannot_write_in),
        *(cell for file in call.files for cell in (file.tree, file.path)),
    )


def read_call(line: str) -> Call:
    call_id, author, kind, start, end, announced, lost, agent, cannot_write_in, *files = line.split("|")
    return Call(
        id=text(call_id),
        author=text(author),
        kind=one_of(kind, ("edit", "command", "background", "formatter")),
        start=number(start),
        end=optional_number(end),
        announced=optional_number(announced),
        is_lost=lost == "1",
        agent=optional_text(agent),
        cannot_write_in=optional_text(cannot_write_in),
        files=tuple(TreePath(text(tree), text(path)) for tree, path in zip(files[::2], files[1::2], strict=True)),
    )


def write_finding(finding: Finding | None) -> Table | None:
    if finding is None:
        return None
    return table(at=finding.at, since=finding.since, situation=finding.situation, open=finding.is_open)


def read_finding(found: Table | None) -> Finding | None:
    if found is None:
        return None
    return Finding(number(found["at"]), number(found["since"]), text(found["situation"]), bool(found["open"]))


def _write_checkout(checkout: Checkout) -> Table:
    return table(
        root=checkout.root,
        head=checkout.head,
        branch=checkout.branch,
        operation=checkout.operation,
        manager=checkout.manager,
        unlisted=checkout.unlisted,
        cut=checkout.is_cut,
        excluded=checkout.excluded,
        excluded_tracked=checkout.excluded_tracked,
    )


def _read_checkout(found: Table) -> Checkout:
    return Checkout(
        root=text(found["root"]),
        head=optional_text(found.get("head")),
        branch=optional_text(found.get("branch")),
        operation=optional_text(found.get("operation")),
        manager=one_of(found.get("manager"), ("jj", "GitButler", None)),
        unlisted=count(found["unlisted"]),
        is_cut=bool(found["cut"]),
        excluded=count(found["excluded"]),
        excluded_tracked=count(found["excluded_tracked"]),
    )


def _write_bookmark(bookmark: Bookmark | None) -> Table | None:
    if bookmark is None:
        return None
    return table(
        head=bookmark.head,
        reflog_size=bookmark.reflog_size,
        stashes=[escape(stash) for stash in bookmark.stashes],
        index=bookmark.index_stamp,
        flagged=None if bookmark.flagged is None else sorted(map(escape, bookmark.flagged)),
        exclusions=bookmark.exclusions,
    )


def _read_bookmark(found: Table | None) -> Bookmark | None:
    if found is None:
        return None
    return Bookmark(
        head=optional_text(found.get("head")),
        reflog_size=count(found["reflog_size"]) if "reflog_size" in found else None,
        stashes=texts(found["stashes"]),
        index_stamp=optional_text(found.get("index")),
        flagged=frozenset(texts(found["flagged"])) if "flagged" in found else None,
        exclusions=optional_text(found.get("exclusions")),
    )


def _write_presence(presence: Presence) -> str:
    return row(presence.session, presence.host, presence.heard, presence.lease, int(presence.has_ended), presence.noted)


def _read_presence(line: str) -> Presence:
    session, host, heard, lease, ended, noted = line.split("|")
    return Presence(
        text(session), text(host), number(heard), optional_text(lease), ended == "1", optional_number(noted)
    )
