"""What a released version stored opens whole. The files in `fixtures/` must never be edited."""

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cadence.disk import read_toml, state_folder
from cadence.rules.snapshot import Bookmark, Change, Checkout
from cadence.rules.state import (
    Call,
    Departure,
    Finding,
    Ledger,
    Mark,
    Presence,
    Reminder,
    Session,
    TreePath,
    View,
    Write,
)
from cadence.rules.text import digest
from cadence.storage import codec
from cadence_plugins import history
from tests.doors import CLEAN, cadence, conditional, listed, urged

FIXTURES = Path(__file__).parent / "fixtures"
AUTHOR, ODD = "5e55105e55105e55", "é\n\udcff%|"

# Every field differs from its default, so one that the codec forgets shows.
CALL = Call("id|1", AUTHOR, "edit", 1.5, 2.5, 1.25, True, "agent", (TreePath("/project", ODD),), "/home")
CHANGE = Change(
    ODD, "R.", "b" * 12, "c" * 12, "1-2", 3.5, 4.5, "secret", frozenset({"key", "stored"}), 2, "old|name", 2.75
)
MARK = Mark(CHANGE, 5.5, 6.5, 7, frozenset({AUTHOR, "outside"}), True, True, (Write(1.5, None, True), Write(None, 2.5)))
FINDING = Finding(8.5, 9.5, "merge/3", is_open=False)
LEDGER = Ledger(
    scanned=10.5,
    seen_by_name={ODD: 11.5},
    checkout=Checkout("/project", "h" * 40, "main", "merge", "jj", 3, True, 4, 2),
    bookmark=Bookmark("h" * 40, 120, ("s" * 40,), "1-2"),
    marks={ODD: MARK},
    departures=(Departure(MARK, 12.5, "stashed", 6),),
    calls=(CALL,),
    sessions={AUTHOR: Presence("id", "claude-code", 13.5, "lease", True, 14.5)},
    finding=FINDING,
    turns=15,
    scan_seconds=0.25,
    scan_cost=0.5,
    timeouts=1,
    paused_until=16.5,
)
VIEW = View(FINDING, "paths", Reminder(True, 17.5, "contents", "h" * 40, 18.5, 4, 2), "fault")
SESSION = Session(
    *(AUTHOR, 19.5, "/project/src", "/project", "/worktree", "cut short", 20.5, True, True, True, True, True),
    *((CALL,), {"/project": VIEW}, ("a problem",), ("told",), "command hooks", "no news"),
)


class TestFormat2:
    def test_the_sample_records_open_whole(self):
        assert codec.decode_ledger(read_toml(FIXTURES / "format-2/tree.toml"), "/project") == LEDGER
        assert codec.decode_session(read_toml(FIXTURES / "format-2/session.toml")) == SESSION

    def test_a_mark_on_a_file_that_was_added_by_force_opens(self):
        record = read_toml(FIXTURES / "format-2/tree.toml")
        record["marks"] = [record["marks"][0].replace("|key stored|", "|forced key stored|")]
        assert "forced" in record["marks"][0]
        assert codec.decode_ledger(record, "/project") == LEDGER

    @pytest.mark.parametrize("flagged", [frozenset(), frozenset({ODD})])
    def test_a_bookmark_keeps_what_hid_paths(self, flagged):
        ledger = LEDGER._replace(bookmark=LEDGER.bookmark._replace(flagged=flagged, exclusions="digest"))
        assert codec.decode_ledger(codec.encode(ledger), "/project") == ledger

    @pytest.mark.parametrize(
        "value", [CALL, CHANGE, MARK, FINDING, LEDGER, LEDGER.checkout, VIEW, VIEW.reminder, SESSION]
    )
    def test_the_samples_use_every_field(self, value):
        assert [name for name, default in value._field_defaults.items() if getattr(value, name) == default] == []

    @pytest.mark.parametrize("ledger", [LEDGER, Ledger()])
    def test_a_ledger_comes_back_through_json_too(self, ledger):
        assert codec.decode_ledger(json.loads(json.dumps(codec.encode(ledger))), "/project") == ledger

    @pytest.mark.parametrize("session", [SESSION, Session(AUTHOR, 1.0, "/", views={"/": View(own_paths_digest=None)})])
    def test_a_session_comes_back_through_json_too(self, session):
        assert codec.decode_session(json.loads(json.dumps(codec.encode(session)))) == session


junk = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text("|%1a", max_size=30),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
)


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
@pytest.mark.parametrize("name", ["session", "tree"])
@settings(max_examples=2000 if os.environ.get("STRESS") else 200)
@given(data=st.data())
def test_a_damaged_record_is_refused_or_can_be_stored_again(folder, name, data):
    decode = codec.decode_session if name == "session" else lambda record: codec.decode_ledger(record, "/project")
    record = read_toml(FIXTURES / folder / f"{name}.toml")
    record[data.draw(st.sampled_from(sorted(record.keys() - {"format"})))] = data.draw(junk)
    stored = None
    with suppress(ValueError):
        stored = codec.encode(decode(record))
    assert stored is None or codec.encode(decode(stored)) == stored


class TestFormat1:
    folder = FIXTURES / "format-1"

    def test_a_ledger_keeps_its_authors_finding_stashed_work_and_turns(self):
        ledger = codec.decode_ledger(read_toml(self.folder / "tree.toml"), "/project")
        assert {path: mark.authors for path, mark in ledger.marks.items()} == {
            "a": {AUTHOR, "outside"},
            "é\n\udcff%": {"unclear"},
        }
        [gone] = ledger.departures
        assert (gone.mark.change.path, gone.mark.authors, gone.fate) == ("b", {AUTHOR, "outside"}, "stashed")
        assert (ledger.finding.since, ledger.finding.is_open, ledger.paused_until) == (1798761600.5, True, 1798761660.5)
        assert [(call.kind, call.end) for call in ledger.calls] == [("command", 1798761610.5), ("edit", 1798761600.5)]

    def test_a_session_keeps_its_place_its_owed_note_and_its_problems(self):
        session = codec.decode_session(read_toml(self.folder / "session.toml"))
        assert (session.author, session.home, session.entered) == (AUTHOR, "/project", "/project/.claude/worktrees/w")
        assert (session.untold, session.told) == (("a problem",), ("fedcba9876543210",))
        assert (session.turn, session.agents_running, session.note_is_late) == ("cut short", True, True)
        view = session.views["/project"]
        assert (view.reminder.is_owed, view.finding, view.fault) == (
            True,
            Finding(1798761609.5, 1798761600.5, "merge/0"),
            "1111222233334444",
        )

    def test_history_and_switches_open(self, repo):
        shutil.copy(self.folder / "history.jsonl", history._path(str(repo.path)))
        shutil.copy(self.folder / "switches.toml", state_folder())
        assert json.loads(cadence("log", "--json", cwd=repo.path).stdout)["longest_wait"] == 90
        assert cadence("status", cwd=repo.path).stdout.startswith("off")
        assert "disabled" in cadence("plugins", cwd=repo.path).stdout

    @pytest.fixture
    def upgraded(self, repo):
        """Session "one" has reported its `a` beside the person's `notes`, and its `b` is in a stash."""
        repo.write("b", "stashed\n"), repo.git("stash")
        author, root, base = digest("one"), str(repo.path), repo.git("rev-parse", "HEAD:a")[:12]

        def mark(name, base, who):
            info = repo.write(name, f"{name}\n").stat()
            identity = (info.st_mtime_ns ^ info.st_ino ^ info.st_size << 20) & 0xFFFFFFFFFF
            return f'{name} = "{info.st_ctime_ns:x}-{identity:x}|{base}|{info.st_ctime}|0.0|{who}|"'

        marks, now = [mark("a", base, author), mark("notes", "", "outside")], time.time() + 0.01
        finding = f'digest = "0123456789abcdef"\nsince = {now}'
        (state_folder("trees") / f"{digest(root)}.toml").write_text(f"""format = 1
            seen = {now}
            head = "{repo.git("rev-parse", "HEAD").strip()}"
            branch = "main"
            stashes = ["{repo.git("rev-parse", "stash")[:12]} main"]
            stashed = {{b = "1-1|{base}|{now}|0.0|{author}|"}}
            [finding]\n{finding}
            [marks]\n{marks[0]}\n{marks[1]}""")
        (state_folder("sessions") / f"{author}.toml").write_text(f"""format = 1
            author = "{author}"
            began = {now}
            start = "{root}"
            home = "{root}"
            [views."{root}"]
            reported_at = {now}
            note = "owed"
            [views."{root}".finding]\n{finding}""")

    def test_a_session_carries_on_with_its_authors_and_its_owed_note(self, upgraded, one):
        note = one.prompt()
        assert (urged(note) + conditional(note), listed(note, "Not from this session")) == ('"a"', '"notes"')
        assert (urged(note), one.stop(), one.prompt()) == ('"a"', [], "")
        one.run("rm notes; git commit -am x")
        assert one.stop() == [CLEAN]

    def test_work_that_it_saw_stashed_is_still_the_sessions(self, upgraded, one):
        one.turn(), one.shell("git stash pop")
        assert one.verdicts()["b"] == "probable"
