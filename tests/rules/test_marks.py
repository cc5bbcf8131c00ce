import pytest

from cadence.rules.authorship import marks
from cadence.rules.facts import Limits
from cadence.rules.snapshot import Arrival, Bookmark, History
from cadence.rules.state import Mark, TreePath, Write
from tests.rules.samples import MAIN, OTHER, TREE, change, command, edit, gone, ledger, mark, snapshot

BOOKMARK = Bookmark("head", 1, (), None)


def observe(before, seen, now=60):
    return marks.observe(before, TREE, seen, seen.at, now)


@pytest.mark.parametrize(("at", "now", "is_taken"), [(19, 20, False), (20, 20, True), (19, 19.5, True)])
def test_an_older_snapshot_is_dropped_unless_the_clock_was_set_back(at, now, is_taken):
    assert observe(ledger(), snapshot(change(), at=at), now).marks.keys() == ({"a"} if is_taken else set())


def test_a_whole_snapshot_replaces_the_last():
    before = ledger(mark(), seen_by_name={"old": 25}, calls=(edit(1, None, path="b"),))
    moved_on = MAIN._replace(head="next")
    assert observe(
        before, snapshot(checkout=moved_on, bookmark=BOOKMARK, scan_seconds=0.5, scan_cost=1)
    ) == before._replace(
        scanned=50,
        seen_by_name={"b": 50},
        marks={},
        departures=(gone("discarded", 50),),
        checkout=moved_on,
        bookmark=BOOKMARK,
        scan_seconds=0.5,
        scan_cost=1,
    )


def test_a_partial_snapshot_speaks_only_for_its_paths():
    crowded = MAIN._replace(unlisted=5, is_cut=True)
    before = ledger(mark(), mark("b", content="b"), seen_by_name={"old": 25}, checkout=crowded)
    seen = snapshot(only=frozenset({"a"}), checkout=MAIN._replace(head="next"), bookmark=BOOKMARK)
    assert observe(before, seen) == before._replace(
        seen_by_name={"old": 25, "a": 50},
        marks={"b": before.marks["b"]},
        departures=(gone("discarded", 50),),
        checkout=crowded._replace(head="next"),
    )


NEW = change(content="newer", changed=30)
OLD = mark(since=3, found=4, found_in_turn=5, is_doubted=True, is_edited=True)


@pytest.mark.parametrize(
    ("before", "new", "expected"),
    [
        (ledger(turns=7), NEW, Mark(NEW, 30, 50, 7, unjudged=(Write(20, 30),))),
        (ledger(), change(), Mark(change(), 50, 50, unjudged=(Write(20, None),))),
        (ledger(scanned=None), NEW, Mark(NEW, 30, 50, unjudged=(Write(15, 30),))),
        (ledger(OLD), change(stamp="touched"), OLD._replace(change=change(stamp="touched"))),
        (ledger(OLD, turns=7), NEW, OLD._replace(change=NEW, unjudged=(Write(20, 30),))),
        (ledger(mark()), NEW, mark(change=NEW, unjudged=(Write(20, 30),))),
        (
            ledger(mark(unjudged=(Write(1, 2),))),
            change(content=None, kind="nested"),
            mark(authors="", content=None, kind="nested"),
        ),
    ],
)
def test_a_changes_mark(before, new, expected):
    assert observe(before, snapshot(new, born=15)).marks == {"a": expected}


def test_a_copy_over_a_changed_file_has_the_authors_of_both():
    copied = mark("b", "them", content="newer", since=3, found=4, is_doubted=True, is_edited=True)
    after = observe(ledger(mark(), copied), snapshot(NEW, copied.change)).marks["a"]
    assert after == copied._replace(change=NEW, authors={"me", "them"}, unjudged=(Write(20, 30),))


@pytest.mark.parametrize(
    ("unjudged", "expected"),
    [
        ([Write(1, 2)], [Write(1, 2), Write(20, 30)]),
        ([Write(1, 2, True), Write(3, 4)], [Write(1, 2, True), Write(3, 30)]),
        ([Write(1, 2), Write(3, 4), Write(5, 6)], [Write(1, 2), Write(3, 30)]),
        ([Write(1, 2), Write(3, 4, True)], [Write(1, 2), Write(3, 30, True)]),
    ],
)
def test_writes_in_one_running_call_take_no_more_room_than_two(unjudged, expected):
    assert observe(ledger(mark(unjudged=tuple(unjudged))), snapshot(NEW)).marks["a"].unjudged == tuple(expected)


def test_departures_are_remembered_once_each_for_two_weeks():
    now = marks.DEPARTURE_AGE + 100
    before = (gone("committed", 100, "old"), gone("discarded", 102), gone("committed", 103), gone("changed", 101, "b"))
    assert observe(ledger(departures=before), snapshot(), now).departures == (before[3], before[2])


def test_stashed_work_is_forgotten_last():
    stashed, others = gone("stashed", 1), [gone("changed", 2 + n / 100, f"f{n}") for n in range(400)]
    assert observe(ledger(departures=(stashed, *others)), snapshot()).departures == (*others[-299:], stashed)


@pytest.mark.parametrize(
    ("before", "calls", "after"),
    [
        (mark(authors=""), [command(20, 21)], mark()),
        (mark(authors=""), [command(20, 29)], mark(is_doubted=True)),
        (mark(authors=""), [edit(20, 21)], mark(is_edited=True)),
        (mark(is_doubted=True, is_edited=True), [command(20, 21)], mark(is_doubted=True, is_edited=True)),
        (mark(authors="them"), [command(20, 21)], mark(authors="me them")),
        (mark(authors="ended"), [command(20, 21)], mark()),
        (mark(authors="ended outside"), [command(20, 21)], mark(authors="me ended outside")),
        (mark(authors="ended"), [command(20, 21, "gone")], mark(authors="ended gone")),
        (mark(authors="ended gone"), [command(20, 21)], mark()),
        (mark(authors="ended"), [], mark(authors="ended outside")),
        (mark(), [command(20, None)], mark(unjudged=(Write(20, 20.5),))),
    ],
)
def test_crediting_and_adopting(before, calls, after):
    bystander = mark("b")
    unjudged = ledger(before._replace(unjudged=(Write(20, 20.5),)), bystander, calls=tuple(calls))
    assert marks.judge_writes(unjudged, TREE, frozenset({"ended", "gone"}), Limits()).marks == {
        "a": after,
        "b": bystander,
    }


def test_an_edit_of_two_trees_is_not_credited_with_a_namesake_of_its_other_file():
    patch = edit(20, 21, files=(TreePath(TREE, "b"), TreePath(OTHER, "a")))
    both = [mark(path, authors="", unjudged=(Write(20, 20.5),)) for path in "ab"]
    judged = marks.judge_writes(ledger(*both, calls=(patch,)), TREE, frozenset(), Limits())
    assert judged.marks == {"a": mark("a", "outside"), "b": mark("b", is_edited=True)}


def test_work_that_left_before_its_call_ended_is_credited_too():
    stashed = gone("stashed", authors="", unjudged=(Write(20, 20.5),))
    before = ledger(departures=(stashed, gone("committed")), calls=(command(20, 21),))
    assert marks.judge_writes(before, TREE, frozenset(), Limits()).departures == (gone("stashed"), gone("committed"))


@pytest.mark.parametrize(("asked", "is_kept"), [(50, False), (51, True), (60, True), (61, False)])
def test_a_slow_scan_does_not_undo_a_later_look_at_one_path(asked, is_kept):
    after = observe(ledger(mark(), seen_by_name={"a": asked}), snapshot(change(content="older"), change("b", "b")))
    assert (after.marks["a"] == mark(), after.seen_by_name == {"a": asked}, "b" in after.marks) == (
        is_kept,
        is_kept,
        True,
    )


def test_a_known_file_that_may_hold_undone_lines_is_doubted():
    before = ledger(mark("a", content="gone"), mark("z", base=None))
    after = snapshot(change("z", base=None), history=History(rewritten=frozenset({"a"})))
    assert observe(before, after).marks["z"] == mark("z", base=None, is_doubted=True)


def test_a_file_that_may_have_been_hidden_is_doubted():
    assert observe(ledger(), snapshot(change(), arrivals={"a": Arrival(30)})).marks["a"].is_doubted
