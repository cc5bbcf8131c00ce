"""The ledger last saw the tree at 20, and the snapshot is at 50, for an event at 49."""

import pytest

from cadence.rules.authorship.comparison import Comparison
from cadence.rules.authorship.evidence import TICK
from cadence.rules.snapshot import DELETED, Arrival, History
from cadence.rules.state import Departure, Write
from tests.rules.samples import MAIN, background, change, command, edit, gone, ledger, mark, snapshot

EMPTY = "e69de29bb2d1"
A = frozenset({"a"})
REWRITTEN, COMMITTED, STASHED = History(rewritten=A), History(committed=A), History(stashed=A)
ASIDE = gone("set aside", authors="outside", content="old")._replace(turn=5)


def compare(before, *changes, **fields):
    return Comparison(before, snapshot(*changes, **fields), 49)


@pytest.mark.parametrize(
    ("old", "new", "history", "is_known"),
    [
        (mark(stamp="1"), change(stamp="2"), History(), True),
        (mark(content=None, stamp="1"), change(stamp="1"), History(), True),
        (mark(), change(content="newer"), History(), False),
        (mark(stamp="1"), change(content="newer", stamp="2"), History(), False),
        (mark(), change(base="hunk"), COMMITTED, True),
        (mark(), change(base="older"), REWRITTEN, False),
        (mark(), change(base=None), COMMITTED, False),
        (mark(), change(), REWRITTEN, True),
        (mark(), change("moved"), History(), True),
        (mark(), change("moved"), REWRITTEN, True),
        (mark(), change("twin"), COMMITTED, False),
        (mark(), change("moved", base=None), History(), False),
        (mark(content=EMPTY), change("another", EMPTY), History(), False),
    ],
)
def test_a_change_that_is_in_the_ledger(old, new, history, is_known):
    assert compare(ledger(old), new, history=history).known_mark(new) == (old if is_known else None)


@pytest.mark.parametrize(
    ("content", "new", "history", "expected"),
    [
        ("new", change(), History(), mark()),
        ("new", change(), REWRITTEN, mark()),
        ("new", change("b"), History(), None),
        ("new", change(base="other"), REWRITTEN, None),
        (DELETED, change(content=DELETED), History(), None),
        (DELETED, change(content=DELETED), REWRITTEN, mark(content=DELETED)),
        (None, change(), REWRITTEN, mark(content=None, is_doubted=True)),
        (None, change(), History(), None),
    ],
)
def test_a_change_that_comes_back(content, new, history, expected):
    before = ledger(departures=(gone("stashed", content=content),))
    assert compare(before, new, history=history).known_mark(new) == expected


@pytest.mark.parametrize(
    ("old", "new", "is_source"),
    [
        (mark(), change(content="newer"), True),
        (mark(), change(content="newer", base="hunk"), True),
        (mark(), change(content="newer", base="new"), False),
        (mark(content=None), change(base=None), True),
        (mark(content=DELETED), change(), True),
        (mark(content=DELETED), change(base=None), False),
        (mark(), change("copy"), True),
        (mark(), change("renamed", "newer", source="a"), True),
        (mark(), change("renamed", "newer", source="clean"), False),
        (mark(content=EMPTY), change("another", EMPTY), False),
    ],
)
def test_whose_lines_a_new_content_may_hold(old, new, is_source):
    assert compare(ledger(old), new).sources_of(new) == [old] * is_source


@pytest.mark.parametrize(
    ("before", "changes", "write"),
    [
        (ledger(), [change(changed=30, folder_changed=40)], Write(20, 30)),
        (ledger(), [change(changed=20 - TICK)], Write(20, 20 - TICK)),
        (ledger(), [change(changed=19, folder_changed=40)], Write(20, None)),
        (ledger(seen_by_name={"a": 25}), [change(changed=30)], Write(25, 30)),
        (ledger(scanned=None), [change(changed=0.5, traits=["stored"])], Write(None, 0.5)),
        (ledger(), [change(content=DELETED, folder_changed=40)], Write(20, 40)),
        (ledger(), [change(changed=1, folder_changed=40, source="b")], Write(20, 40)),
        (ledger(mark("b")), [change(changed=1, folder_changed=40)], Write(20, 40)),
        (ledger(), [change(changed=1, folder_changed=40), change("b", DELETED, base="new")], Write(20, 40)),
        (ledger(), [change(changed=1, folder_changed=40), change("b", "edited", base="new")], Write(20, None)),
        (ledger(), [change(changed=30, traits=["stored"])], Write(20, 30, True)),
        (ledger(), [change(changed=30, traits=["stored"], source="b")], Write(20, 30)),
        (ledger(), [change(changed=30, modified=19)], Write(20, 30, True)),
        (ledger(), [change(changed=30, modified=20 - TICK)], Write(20, 30)),
        (ledger(), [change(content="base", changed=30, modified=19)], Write(20, 30)),
        (ledger(departures=(ASIDE,), turns=14), [change(changed=30)], Write(20, 30, True)),
        (ledger(departures=(ASIDE,), turns=15), [change(changed=30)], Write(20, 30)),
        (ledger(departures=(ASIDE._replace(fate="discarded"),)), [change(changed=30)], Write(20, 30)),
        (ledger(checkout=MAIN._replace(unlisted=1)), [change(changed=30)], Write(20, 30, True)),
        (ledger(mark(content="old"), checkout=MAIN._replace(unlisted=1)), [change(changed=30)], Write(20, 30)),
        (ledger(seen_by_name={"a": 25}, checkout=MAIN._replace(unlisted=1)), [change(changed=30)], Write(25, 30)),
    ],
)
def test_what_is_known_of_a_write(before, changes, write):
    assert compare(before, *changes).write_of(changes[0]) == write


@pytest.mark.parametrize(("fate", "is_source"), [("discarded", True), ("committed", False)])
def test_content_that_left_uncommitted_brings_its_authors_to_any_path(fate, is_source):
    assert compare(ledger(departures=(gone(fate),))).sources_of(change("z")) == [mark()] * is_source


@pytest.mark.parametrize(
    ("before", "expected"),
    [(ledger(mark()), mark()), (ledger(departures=(gone("stashed"),)), mark()), (ledger(mark(content="newer")), None)],
)
def test_a_change_that_git_carried_onto_a_new_base_keeps_its_mark(before, expected):
    new = change(content="merged", base="pulled")
    assert compare(before, new, history=REWRITTEN, replayed={"a": change()}).known_mark(new) == expected


@pytest.mark.parametrize(
    ("old", "history", "is_source"),
    [
        (mark(content="base", source="z"), History(), True),
        (mark(content="base", source="z"), COMMITTED, False),
        (mark(content="base", source="z", base="older"), History(), False),
        (mark(content="base"), History(), False),
    ],
)
def test_a_rename_stays_under_an_edit_until_it_is_committed(old, history, is_source):
    assert compare(ledger(old), change(), history=history).sources_of(change()) == [old] * is_source


@pytest.mark.parametrize(
    ("before", "new", "arrival", "expected"),
    [
        (ledger(), change(), Arrival(), False),
        (ledger(), change("b"), Arrival(30), False),
        (ledger(), change(), Arrival(30), True),
        (ledger(), change(), Arrival(20 - TICK), True),
        (ledger(), change(), Arrival(19), False),
        (ledger(seen_by_name={"a": 31}), change(), Arrival(30), False),
        (ledger(scanned=None), change(), Arrival(30), False),
        (ledger(), change(), Arrival(19, created_at=19), True),
        (ledger(), change(), Arrival(created_at=20 - TICK), False),
        (ledger(), change(source="old name"), Arrival(created_at=19), False),
    ],
)
def test_when_a_change_may_have_been_there_and_hidden(before, new, arrival, expected):
    assert compare(before, new, arrivals={"a": arrival}).may_have_been_hidden(new) == expected


@pytest.mark.parametrize(
    ("old", "new", "history", "expected"),
    [
        (mark(content=DELETED), change("z", base=None), REWRITTEN, True),
        (mark(content=DELETED), change("z"), REWRITTEN, False),
        (mark(content=DELETED), change("z", base=None), History(), False),
        (mark(content=DELETED), change("z", base=None), History(stashed=A, rewritten=A), False),
        (mark(), change("z", base=None), REWRITTEN, False),
    ],
)
def test_when_a_new_file_may_hold_the_lines_of_an_undone_commit(old, new, history, expected):
    assert compare(ledger(old), new, history=history).may_hold_undone_lines(new) == expected


def test_a_renamed_file_is_rewritten_with_its_old_name():
    new = change("z", source="a", base="older")
    comparison = compare(ledger(mark("z", source="a")), new, history=REWRITTEN)
    assert comparison.known_mark(new) is None
    assert comparison.write_of(new).may_hold_older_lines


def test_a_path_that_git_has_rewritten_may_hold_anybodys_lines():
    assert compare(ledger(), change(), history=REWRITTEN).write_of(change()).may_hold_older_lines


@pytest.mark.parametrize(
    ("vanished", "call", "others", "may_hold_older_lines"),
    [
        (mark("b", "outside", content="x"), command(20, 21), [], True),
        (mark("b", "me outside", content="x"), command(20, None), [], True),
        (mark("b", "outside", content="x", kind="secret"), command(20, 21), [], True),
        (mark("b", "me", content="x"), command(20, 21), [], False),
        (mark("b", "outside", content="x", kind="generated"), command(20, 21), [], False),
        (mark("b", "outside", content="x"), command(20, 21), [change("moved", "x")], False),
        (mark("b", "outside", content="x"), command(19, 20), [], False),
        (mark("b", "outside", content="x"), command(21, None), [], True),
        (mark("b", "outside", content="x"), command(49, None), [], False),
        (mark("b", "outside", content="x"), background(19), [], True),
        (mark("b", "outside", content="x"), edit(20, 21), [], False),
    ],
)
def test_what_appears_while_anothers_work_vanishes(vanished, call, others, may_hold_older_lines):
    comparison = compare(ledger(vanished, calls=(call,)), change(), *others)
    assert comparison.write_of(change()).may_hold_older_lines == may_hold_older_lines


@pytest.mark.parametrize(
    ("new", "history", "fate"),
    [
        ([change()], History(), None),
        ([change(content="newer")], COMMITTED, "changed"),
        ([change(content="newer", base="new")], COMMITTED, "committed"),
        ([], COMMITTED, "committed"),
        ([], History(A, A, A), "stashed"),
        ([], REWRITTEN, "unknown"),
        ([], History(), "discarded"),
        ([change(content=DELETED)], History(), "discarded"),
    ],
)
def test_what_became_of_a_mark(new, history, fate):
    assert compare(ledger(mark(), turns=3), *new, history=history).left_now == (
        [Departure(mark(), 50, fate, 3)] if fate else []
    )


def test_a_path_that_was_not_asked_about_has_not_left():
    assert compare(ledger(mark()), only=frozenset({"b"})).left_now == []
