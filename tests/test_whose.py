"""Only a session's own work is urged."""

import subprocess
import time

import pytest

from cadence.testing import Repo
from tests.doors import urged

SUBAGENT = [{"type": "subagent", "status": "running"}]


def test_work_from_before_or_between_turns_is_counted_and_never_urged(one, repo):
    repo.write("before")
    one.turn()
    repo.write("between")
    assert one.turn("echo x >a") == ["3 uncommitted file(s): a, before, between · 2 from outside this session"]
    note = one.prompt()
    assert urged(note) == '"a"'
    assert 'Not from this session: "before", "between".' in note


@pytest.mark.parametrize("reported_first", [False, True])
def test_a_file_changed_by_both_is_not_urged(one, repo, reported_first):
    repo.write("a", "person\n")
    if reported_first:
        one.turn()
    assert one.turn("echo model >>a") == ["1 uncommitted file(s): a · 1 also changed outside this session"]
    note = one.prompt()
    assert (urged(note), 'Also changed outside this session: "a".' in note) == ("", True)


def test_a_file_that_the_person_changes_after_the_report_is_not_urged(one, repo):
    one.turn("echo x >a; echo x >b")
    repo.write("a", "person\n")
    assert urged(one.prompt()) == '"b"'


def test_shell_edits_and_deletions_are_the_sessions(one):
    one.turn("sed -i.bak s/one/two/ a; rm a.bak b")
    assert urged(one.prompt()) == '"a", "b"'


def test_the_persons_deletion_is_not_the_sessions(one, repo):
    (repo.path / "b").unlink()
    one.turn("touch new")
    assert urged(one.prompt()) == '"new"'


@pytest.mark.parametrize(
    ("move", "expected"), [("mv", '"lib/x", "src/x"'), ("git mv", '"lib/x" (renamed from "src/x")')]
)
def test_a_moved_folder_is_the_sessions_at_both_ends(one, repo, move, expected):
    repo.write("src/x")
    repo.commit()
    one.turn(f"{move} src lib")
    assert urged(one.prompt()) == expected


def test_edit_tools_settle_overlapping_turns_and_the_rest_is_nobodys(one, session):
    two = session("two")
    one.prompt(), two.prompt()
    one.write("first"), two.write("second"), one.shell("touch shell")
    one.stop(), two.stop()
    assert (urged(one.prompt()), urged(two.prompt())) == ('"first"', '"second"')


def test_an_edit_tool_may_speak_after_the_other_session_has_looked(one, session, repo):
    two = session("two")
    one.prompt(), two.prompt()
    file = repo.write("first")
    two.stop()
    one.tool("Edit", tool_input={"file_path": str(file)})
    one.stop()
    assert (urged(one.prompt()), urged(two.prompt())) == ('"first"', "")


def test_a_failed_edit_claims_nothing(one, repo):
    file = repo.write("a")
    one.prompt()
    one.send("PostToolUseFailure", tool_name="Edit", tool_input={"file_path": str(file)})
    one.stop()
    assert 'Not from this session: "a"' in one.prompt()


def test_someone_elses_staged_file_is_warned_of(one, repo):
    repo.write("b")
    repo.git("add", "b")
    one.turn("echo x >a")
    assert 'Already staged: "b". A plain `git commit` would take these along.' in one.prompt()


@pytest.mark.parametrize("source", ["resume", "clear", "compact"])
def test_work_stays_the_sessions_after(source, one):
    one.turn("echo x >a")
    if source != "compact":
        one.send("SessionEnd", reason=source)
    one.session = "next" if source == "clear" else one.session
    one.send("SessionStart", source=source)
    assert one.turn("touch c") == ["2 uncommitted file(s): a, c"]
    assert urged(one.prompt()) == '"a", "c"'


def test_an_interrupted_turns_changes_are_the_sessions(one):
    one.prompt()
    one.shell("echo x >a")
    assert one.turn() == ["1 uncommitted file(s): a"]
    assert urged(one.prompt()) == '"a"'


def test_without_a_snapshot_at_the_prompt_its_time_decides(one, repo):
    repo.write("old")
    (repo.path / "b").unlink()
    index = repo.path / ".git/index"
    intact = index.read_bytes()
    index.write_bytes(b"broken")
    one.prompt()
    index.write_bytes(intact)
    one.shell("touch new")
    one.stop()
    assert urged(one.prompt()) == '"new"'


def test_a_door_that_missed_the_prompt_can_give_its_time(one, repo):
    repo.write("old")
    time.sleep(0.02)
    prompted = time.time()
    time.sleep(0.02)
    repo.write("new")
    assert one.stop(prompted_at=prompted) == ["2 uncommitted file(s): new, old · 1 from outside this session"]


def test_a_background_subagent_keeps_the_turn_open(one):
    one.prompt()
    one.stop(background_tasks=SUBAGENT)
    one.shell("touch late")
    assert one.turn() == ["1 uncommitted file(s): late"]
    assert urged(one.prompt()) == '"late"'


def test_a_branch_moved_under_the_checkout_is_not_the_sessions(one, repo):
    one.shell("git checkout -b other; echo x >a; echo y >c; git rm b; git add .; git commit -m x; git checkout main")
    one.turn("git update-ref refs/heads/main other; touch mine; git status")
    assert urged(one.prompt()) == '"mine"'


@pytest.mark.parametrize(
    ("before", "turns"),
    [
        ("", ["git stash -u", "git stash pop"]),
        ("", ["git stash -u", "git stash apply"]),
        ("git stash -u", ["git stash pop"]),
        ("", ["git rebase --autostash up"]),
        ("", ["mkdir docs; mv notes docs"]),
    ],
)
def test_the_persons_work_stays_theirs_when_a_turn_moves_it_about(one, before, turns):
    one.shell("seq 9 >a; git commit -am x; git checkout -b up; echo up >>a; git commit -am up; git checkout main")
    one.shell(f"(echo person; seq 9) >a; echo x >notes; {before}")
    for script in turns:
        lines = one.turn(script)
    assert lines[0].startswith("2 uncommitted") and urged(one.prompt()) == ""


def test_the_persons_file_is_the_sessions_once_committed_and_changed_again(one, repo):
    repo.write("a")
    one.turn("git commit -am theirs; echo mine >a")
    assert urged(one.prompt()) == '"a"'


def test_esc_during_a_tool_ends_the_turn(one, repo):
    one.prompt()
    one.write("mine")
    one.send("PostToolUseFailure", tool_name="Bash", is_interrupt=True)
    time.sleep(0.02)
    repo.write("person")
    one.turn()
    assert urged(one.prompt()) == '"mine"'


def test_a_look_before_an_edit_shows_the_persons_work_in_another_repository(one, tmp_path):
    file = Repo.create(tmp_path / "sibling").write("a", "person")
    time.sleep(0.02)
    one.prompt()
    one.send("look", tool_name="Edit", tool_input={"file_path": str(file)})
    one.write(file)
    assert one.stop()[0].endswith("1 also changed outside this session")


def test_a_finding_that_is_taken_back_does_not_use_up_the_sessions_own_note(one, session, tmp_path):
    two, sibling = session("two"), Repo.create(tmp_path / "sibling")
    one.prompt(), two.prompt()
    one.write(sibling.path / "first")
    file = sibling.write("second")
    one.stop()
    two.tool("Write", tool_input={"file_path": str(file)})
    assert len(two.stop()) == 1


def test_a_killed_hosts_turn_does_not_stay_open(session, repo):
    host = subprocess.Popen(["sleep", "60"])
    session("killed", CLAUDE_PID=str(host.pid)).prompt()
    host.kill(), host.wait()
    repo.write("person")
    one, resumed = session(), session("killed")
    one.turn("touch mine"), resumed.turn("touch its")
    assert (urged(one.prompt()), urged(resumed.prompt())) == ('"mine"', '"its"')
