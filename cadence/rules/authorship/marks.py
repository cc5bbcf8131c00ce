"""Keeping a tree's authors with its content, from one snapshot to the next.

A change that is known by its fingerprint keeps its authors, wherever it has been. Any other is a new write, which
starts with the authors of what it was built on, and which `evidence` then judges.
"""

from collections.abc import Iterable

from cadence.rules.authorship import evidence
from cadence.rules.authorship.comparison import Comparison
from cadence.rules.authorship.evidence import Credit
from cadence.rules.calls import edited_paths, within
from cadence.rules.facts import Limits
from cadence.rules.snapshot import Change, Snapshot
from cadence.rules.state import OUTSIDE, UNCLEAR, Departure, Ledger, Mark, Write

DEPARTURE_LIMIT = 300
DEPARTURE_AGE = 14 * 24 * 3600


def observe(ledger: Ledger, tree: str, snapshot: Snapshot, event_at: float, now: float) -> Ledger:
    """Bring a ledger up to a snapshot. New writes are left for `judge_writes`."""
    if _has_newer_snapshot(ledger, snapshot, now):
        return ledger
    if ledger.scanned is None:
        ledger = ledger._replace(scanned=snapshot.born)

    # Git may have been asked about some paths by name while this slower scan ran.
    seen_later = {path: time for path, time in ledger.seen_by_name.items() if snapshot.at < time <= now}
    snapshot = snapshot.without_paths(seen_later.keys())

    comparison = Comparison(ledger, snapshot, event_at)
    marks = {path: mark for path, mark in ledger.marks.items() if not snapshot.covers(path)}
    for change in snapshot.changes:
        mark = _mark_for(change, comparison)
        marks[change.path] = mark._replace(is_doubted=True) if comparison.may_hold_undone_lines(change) else mark
    departures = _worth_remembering([*ledger.departures, *comparison.left_now], now)
    ledger = ledger._replace(marks=marks, departures=departures)

    if snapshot.only is None:
        ledger = _seen_whole(ledger, tree, snapshot)
    else:
        ledger = _seen_in_part(ledger, snapshot, snapshot.only)
    return ledger._replace(seen_by_name={**ledger.seen_by_name, **seen_later})


def _has_newer_snapshot(ledger: Ledger, snapshot: Snapshot, now: float) -> bool:
    """Another session may have been quicker. A time in the future only means that the clock was set back."""
    return ledger.scanned is not None and snapshot.at < ledger.scanned <= now


def _seen_whole(ledger: Ledger, tree: str, snapshot: Snapshot) -> Ledger:
    return ledger._replace(
        scanned=snapshot.at,
        # A snapshot of a very dirty tree skips some paths. It always covers those that an edit named, so record them.
        seen_by_name=dict.fromkeys(edited_paths(ledger.calls, tree), snapshot.at),
        checkout=snapshot.checkout,
        bookmark=snapshot.bookmark,
        scan_seconds=snapshot.scan_seconds,
        scan_cost=snapshot.scan_cost,
    )


def _seen_in_part(ledger: Ledger, snapshot: Snapshot, paths: frozenset[str]) -> Ledger:
    """Only a snapshot of the whole tree can count what is not listed."""
    checkout = snapshot.checkout._replace(unlisted=ledger.checkout.unlisted, is_cut=ledger.checkout.is_cut)
    seen_by_name = {**ledger.seen_by_name, **dict.fromkeys(paths, snapshot.at)}
    return ledger._replace(checkout=checkout, seen_by_name=seen_by_name)


def _mark_for(change: Change, comparison: Comparison) -> Mark:
    known = comparison.known_mark(change)
    if known is not None:
        return known._replace(change=change)

    write, found = comparison.write_of(change), comparison.snapshot.at
    mark = Mark(change, since=write.changed or found, found=found, found_in_turn=comparison.ledger.turns)
    mark = mark._replace(is_doubted=comparison.may_have_been_hidden(change))
    for source in comparison.sources_of(change):
        mark = _built_on(mark, source)
    if change.kind == "nested":
        return mark._replace(authors=frozenset(), unjudged=())  # Its own ledger has its authors.
    return mark._replace(unjudged=_with_write(mark.unjudged, write))


def _built_on(mark: Mark, source: Mark) -> Mark:
    return mark._replace(
        since=min(mark.since, source.since),
        found=min(mark.found, source.found),
        found_in_turn=min(mark.found_in_turn, source.found_in_turn),
        authors=mark.authors | source.authors,
        is_doubted=mark.is_doubted or source.is_doubted,
        is_edited=mark.is_edited or source.is_edited,
        unjudged=(*mark.unjudged, *source.unjudged),
    )


def _with_write(unjudged: tuple[Write, ...], write: Write) -> tuple[Write, ...]:
    """All writes but the first are kept as one, so a file that a long command keeps writing takes no more room."""
    if len(unjudged) < 2:
        return (*unjudged, write)
    first, second = unjudged[:2]
    any_has_older_lines = any(each.may_hold_older_lines for each in (*unjudged[1:], write))
    the_rest = Write(second.last_seen, write.changed, any_has_older_lines)
    return first, the_rest


def _worth_remembering(departures: Iterable[Departure], now: float) -> tuple[Departure, ...]:
    """The last departure of each change. Stashed work is the likeliest to come back, so it is forgotten last."""
    last_of_each = {gone.mark.change.identity: gone for gone in departures}
    recent = [gone for gone in last_of_each.values() if now - gone.at < DEPARTURE_AGE]
    recent.sort(key=lambda gone: (gone.fate == "stashed", gone.at))
    return tuple(recent[-DEPARTURE_LIMIT:])


def judge_writes(ledger: Ledger, tree: str, ended: frozenset[str], limits: Limits) -> Ledger:
    """Credit each write that no running call can still explain. `ended` are the sessions that have ended."""
    calls = [within(call, tree) for call in ledger.calls]

    def judged(mark: Mark) -> Mark:
        if not mark.unjudged:
            return mark
        undecided = []
        for write in mark.unjudged:
            credit = evidence.judge(write, mark, calls, limits)
            if credit is None:
                undecided.append(write)
            else:
                mark = _credited(mark, credit, ended)
        return mark._replace(unjudged=tuple(undecided))

    marks = {path: judged(mark) for path, mark in ledger.marks.items()}
    departures = tuple(gone._replace(mark=judged(gone.mark)) for gone in ledger.departures)
    return ledger._replace(marks=marks, departures=departures)


def _credited(mark: Mark, credit: Credit, ended: frozenset[str]) -> Mark:
    """Add the credited authors to a mark. If all its earlier authors have ended, a live session replaces them."""
    is_leftover = mark.authors <= ended
    is_by_a_live_session = credit.authors.isdisjoint({OUTSIDE, UNCLEAR, *ended})
    inherited = frozenset() if is_leftover and is_by_a_live_session else mark.authors
    return mark._replace(
        authors=inherited | credit.authors,
        is_doubted=mark.is_doubted or credit.is_doubted,
        is_edited=mark.is_edited or credit.is_edited,
    )
