"""Only what is proven to be a session's own is urged."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from cadence.rules.facts import Limits
from cadence.rules.text import digest
from cadence.testing import Repo
from tests.doors import PATIENT, HookDoor, cadence, conditional, listed, state_folder, urged

SUBAGENT = [{"id": "agent", "type": "subagent", "status": "running"}]
SERVER = [{"id": "shell1", "type": "shell", "status": "running"}]
REAL = Limits()


def limits(**chosen):
    return {"TEST_LIMITS": json.dumps(chosen)}


def append(repo, name, line="person"):
    with (repo.path / name).open("a") as file:
        file.write(f"{line}\n")


class TestWhen:
    def test_work_from_before_or_between_turns_is_counted_and_never_urged(self, one, repo):
        repo.write("before", "1")
        one.turn()
        repo.write("between", "2")
        assert one.turn("echo x >a") == ["3 uncommitted file(s): a, before, between · 2 from outside this session"]
        note = one.prompt()
        assert (urged(note), listed(note, "Not from this session")) == ('"a"', '"before", "between"')

    def test_a_save_while_the_model_thinks_is_outside_and_brings_no_note(self, one, repo):
        one.prompt()
        append(repo, "b")
        assert one.stop() == ["1 uncommitted file(s): b · 1 from outside this session"]
        assert one.prompt() == ""

    def test_a_save_between_two_calls_is_outside(self, one, repo):
        one.prompt()
        one.run("echo x >first")
        append(repo, "b")
        one.run("echo y >second")
        one.stop()
        assert one.verdicts() == {"first": "session", "b": "outside", "second": "session"}

    def test_a_save_while_a_dialog_waits_is_outside(self, session, repo):
        one = session(**limits(just_before=REAL.just_before))
        one.prompt()
        call = one.begin()
        append(repo, "b")
        time.sleep(1.2)
        one.finish(call, lambda: one.shell("echo x >made"))
        one.stop()
        note = one.prompt()
        assert (listed(note, "Not from this session"), urged(note) + conditional(note)) == ('"b"', '"made"')

    @pytest.mark.parametrize("tool", ["Bash", "Edit"])
    def test_a_save_at_a_dialog_to_the_file_that_the_call_then_changes_is_not_urged(self, session, repo, tool):
        one = session(**limits(just_before=REAL.just_before))
        one.prompt()
        call = one.begin(tool, tool_input={"file_path": "a"})
        append(repo, "a")
        time.sleep(1.2)
        one.finish(call, lambda: append(repo, "a", "model"))
        one.stop()
        assert one.verdicts()["a"] in ("mixed", "probable")

    def test_a_save_during_a_long_command_puts_both_files_on_the_conditional_line(self, session, repo):
        one = session(**limits(short_call=REAL.short_call))
        one.prompt()
        one.finish(one.begin(), lambda: (append(repo, "b"), one.shell("sleep 2.1; echo x >made.txt")))
        one.stop()
        assert one.prompt().splitlines()[1:] == [
            'Changed while a command of this session ran: "b", "made.txt". The person may have been editing at the '
            "time, so commit these only if you know that your command changed them."
        ]

    @pytest.mark.parametrize("quick_scan", [20, -1], ids=["quick tree", "slow tree"])
    @pytest.mark.parametrize("by_edit_tool", [False, True])
    def test_a_save_that_a_call_then_builds_on_is_not_urged(self, session, repo, by_edit_tool, quick_scan):
        one = session(**limits(quick_scan=quick_scan))
        one.prompt()
        append(repo, "a")
        one.write("a", append=True) if by_edit_tool else one.run("echo model >>a")
        one.stop()
        note = one.prompt()
        assert ('"a"' in note, urged(note)) == (True, "")

    def test_on_a_slow_tree_an_edit_is_still_proven_and_a_command_is_only_probable(self, session):
        one = session(**limits(quick_scan=-1))
        one.turn()
        one.prompt()
        one.write("edited")
        one.finish({"tool_name": "Bash"}, lambda: one.shell("echo x >made"))
        one.stop()
        note = one.prompt()
        assert (urged(note), conditional(note)) == ('"edited"', '"made"')

    @pytest.mark.parametrize("ending", ["Interrupt", "StopFailure", None])
    def test_a_save_after_esc_a_refused_dialog_or_an_api_error_is_not_urged(self, one, repo, ending):
        one.prompt()
        one.write("mine")
        one.begin()
        if ending:
            one.send(ending)
            one.settle()
        time.sleep(0.03)
        append(repo, "b")
        one.turn(), one.turn()
        assert one.verdicts() == {"mine": "session", "b": "outside" if ending else "unclear"}

    def test_a_save_after_a_killed_host_is_not_urged(self, session, repo):
        killed = session("killed")
        killed.prompt(), killed.begin()
        if not isinstance(killed, HookDoor):
            killed.process.kill(), killed.close()
        append(repo, "b")
        resumed = session("killed")
        resumed.turn("echo x >mine"), resumed.turn()
        assert resumed.verdicts() == {"b": "unclear", "mine": "session"}

    def test_a_save_before_a_first_shell_escape_is_not_urged(self, one, repo):
        append(repo, "b")
        assert one.stop() == ["1 uncommitted file(s): b · 1 from outside this session"]
        assert one.prompt() == ""

    def test_a_dev_server_that_a_subagent_left_claims_nothing_and_holds_no_note(self, one, repo):
        one.prompt()
        one.finish(one.begin(agent_id="sub"), tool_response={"backgroundTaskId": "shell1"})
        one.stop(background_tasks=SERVER)
        append(repo, "b")
        one.prompt(), one.run("echo x >mine"), one.stop(background_tasks=SERVER)
        note = one.prompt()
        assert (urged(note), listed(note, "Author unknown")) == ('"mine"', '"b"')

    @pytest.mark.parametrize("ending", ["notification", "stopped", "absent"])
    def test_a_background_shells_file_is_unclear_and_later_saves_are_outside(self, one, repo, ending):
        one.prompt()
        one.finish(one.begin(), tool_response={"backgroundTaskId": "shell1"})
        repo.write("by-the-shell", "1")
        if ending == "notification":
            one.prompt(prompt="<task-notification><task-id>shell1</task-id><status>completed</status>")
        elif ending == "stopped":
            one.send("PostToolUse", tool_name="TaskStop", tool_input={"task_id": "shell1"})
        one.stop(**{"background_tasks": []} if ending == "absent" else {})
        one.turn()
        append(repo, "b")
        assert one.verdicts() == {"by-the-shell": "unclear", "b": "outside"}

    def test_a_workflow_agents_command_is_the_sessions(self, one):
        one.prompt()
        one.stop(background_tasks=SUBAGENT)
        one.run("echo x >late", agent_id="agent")
        assert one.turn() == ["1 uncommitted file(s): late"]
        assert urged(one.prompt()) == '"late"'

    def test_overlapping_turns_each_get_their_own_command(self, one, session):
        two = session("two")
        one.prompt(), two.prompt()
        one.run("echo 1 >first"), two.run("echo 2 >second")
        one.stop(), two.stop()
        assert (urged(one.prompt()), urged(two.prompt())) == ('"first"', '"second"')

    def test_overlapping_commands_are_nobodys_and_an_edit_among_them_is_its_sessions(self, one, session):
        two = session("two")
        one.prompt(), two.prompt()
        call = two.begin()
        two.finish(call, lambda: (one.run("echo 1 >shell"), one.write("edited")))
        one.stop(), two.stop()
        assert one.verdicts() == {"shell": "unclear", "edited": "session"}
        assert two.verdicts() == {"shell": "unclear", "edited": "outside"}

    def test_another_sessions_snapshot_in_mid_call_takes_nothing_away(self, one, session, repo):
        two = session("two")
        one.prompt(), two.prompt()
        one.finish(one.begin(), lambda: (repo.write("first"), two.stop()))
        one.stop()
        assert (urged(one.prompt()), two.prompt()) == ('"first"', "")

    def test_a_failed_edit_claims_nothing_and_a_failed_command_does(self, one, repo):
        one.prompt()
        one.finish(one.begin("Edit", tool_input={"file_path": "a"}), lambda: append(repo, "a"), "PostToolUseFailure")
        one.finish(one.begin(), lambda: one.shell("echo x >b"), "PostToolUseFailure")
        assert one.verdicts() == {"a": "outside", "b": "session"}

    @pytest.mark.parametrize("moment", ["after the tool", "at the turn's end"])
    def test_the_persons_formatter_leaves_a_file_the_sessions(self, one, repo, moment):
        one.prompt()
        one.write("a")
        if moment == "after the tool":
            call = one.begin("Edit", tool_input={"file_path": "a"})
            one.finish(call, lambda: append(repo, "a", "model"), hooks_done=False)
        append(repo, "a", "formatted")
        one.stop(at=time.time())
        assert one.verdicts()["a"] in ("session", "probable")

    def test_a_file_that_the_person_changes_after_the_report_is_not_urged(self, one, repo):
        one.turn("echo x >a; echo y >b")
        append(repo, "a")
        assert urged(one.prompt()) == '"b"'

    def test_the_persons_deletion_is_not_the_sessions(self, one, repo):
        one.prompt()
        (repo.path / "b").unlink()
        one.run("touch new"), one.stop()
        assert urged(one.prompt()) == '"new"'

    def test_shell_edits_and_deletions_are_the_sessions(self, one):
        one.turn("sed -i.bak s/one/two/ a; rm a.bak b")
        assert urged(one.prompt()) == '"a", "b"'


class TestWhat:
    @pytest.mark.parametrize("reported_first", [False, True])
    def test_a_file_changed_by_both_is_not_urged(self, one, repo, reported_first):
        append(repo, "a")
        if reported_first:
            one.turn()
        assert one.turn("echo model >>a") == ["1 uncommitted file(s): a · 1 also changed outside this session"]
        note = one.prompt()
        assert (urged(note), listed(note, "Also changed outside this session")) == ("", '"a"')

    def test_committing_its_own_hunk_does_not_make_the_rest_the_sessions(self, one, repo):
        append(repo, "a")
        one.turn("echo model >>a")
        stage = "git update-index --cacheinfo 100644,$(printf 'one\\nmodel\\n' | git hash-object -w --stdin),a"
        one.turn(f"{stage}; git commit -m hunk; echo more >>a")
        assert one.verdicts() == {"a": "mixed"}

    @pytest.mark.parametrize("script", ["mv a z", "git mv a z", "mv a z; echo x >>z", "cp a z"])
    def test_the_persons_lines_are_not_urged_under_a_new_name(self, one, repo, script):
        append(repo, "a")
        one.turn(script)
        assert one.verdicts()["z"] in ("outside", "mixed", "unclear")

    @pytest.mark.parametrize(
        ("move", "expected"), [("mv", '"lib/x", "src/x"'), ("git mv", '"lib/x" (renamed from "src/x")')]
    )
    def test_a_moved_folder_is_the_sessions_at_both_ends(self, one, repo, move, expected):
        repo.write("src/x"), repo.commit()
        one.turn(f"{move} src lib")
        assert urged(one.prompt()) == expected

    def test_a_soft_reset_onto_a_main_that_has_moved_on_urges_nothing(self, one):
        one.shell("git checkout -b task; echo t >b; git commit -am t; git checkout main")
        one.shell("echo m >a; echo m >c; git add .; git commit -m m")
        assert one.turn("git checkout task; git reset --soft main")[0].startswith("3 uncommitted")
        assert set(one.verdicts().values()) == {"unclear"}

    def test_a_branch_moved_under_the_checkout_is_not_the_sessions(self, one):
        one.shell(
            "git checkout -b other; echo x >a; echo y >c; git rm b; git add .; git commit -m x; git checkout main"
        )
        one.turn("git update-ref refs/heads/main other; touch mine; git status")
        assert urged(one.prompt()) == '"mine"'

    @pytest.mark.parametrize(
        "script", ["git checkout other -- a", "git show other:a >a", "git restore -s other a; git add a"]
    )
    def test_a_commits_content_is_not_the_sessions(self, one, script):
        one.shell("git checkout -b other; echo theirs >a; git commit -am x; git checkout main; sleep 0.02")
        one.turn(f"{script}; echo mine >new; git add new")
        assert one.verdicts() == {"a": "unclear", "new": "session"}

    @pytest.mark.parametrize(
        "steps",
        [
            ["git diff a >../p; git checkout a", "sed -i s/^1$/model/ a", "git apply ../p"],
            ["git diff a >../p; git checkout a", "sed -i s/^1$/model/ a; git commit -am x", "git apply ../p"],
            ["mv a ../kept", "mv ../kept z"],
            ["git stash", "git stash pop; git mv a z; echo model >>z"],
        ],
    )
    def test_what_a_command_set_aside_is_still_the_persons_when_it_is_put_back(self, one, repo, steps):
        one.shell("seq 20 >a; git commit -am x; echo person >>a")
        for step in steps:
            one.turn(step)
        name = "z" if (repo.path / "z").exists() else "a"
        assert one.verdicts()[name] in ("mixed", "outside", "unclear")

    def test_so_is_what_a_command_set_aside_with_no_snapshot_before_it(self, open_door, session, repo):
        one, two = open_door("hooks"), session("two")
        one.shell("seq 20 >a; git commit -am x; echo person >>a")
        one.prompt()
        patient, one.env = one.env, one.env | limits(call_wait=0)
        call = one.begin()
        one.env = patient

        def set_aside():
            one.shell("git diff a >../p; git checkout a")
            two.turn()  # The first look at the tree since the command was announced.

        one.finish(call, set_aside)
        one.run("git apply ../p; echo model >>a")
        assert one.verdicts() == {"a": "unclear"}

    @pytest.mark.parametrize("hidden", [".env", "ignored/notes", "node_modules/notes"])
    def test_the_persons_file_is_not_the_sessions_when_it_is_moved_into_view(self, one, repo, hidden):
        repo.write(".git/info/exclude", "ignored/\n"), repo.write(hidden)
        one.turn(f"mv {hidden} z")
        assert one.verdicts()["z"] == "unclear"

    @pytest.mark.parametrize("script", ["git cherry-pick -n other", "git merge --squash other"])
    def test_a_merge_of_anothers_commit_is_not_the_sessions(self, one, script):
        one.shell("seq 20 >a; git commit -am x; git checkout -b other; echo theirs >>a; git commit -am theirs")
        one.shell("git checkout main; sed -i s/^1$/first/ a; git commit -am first")
        one.turn(script)
        assert one.verdicts() == {"a": "unclear"}

    def test_a_file_that_the_person_stops_tracking_is_not_urged_back_in(self, one):
        one.turn("echo model >>a")
        one.shell("git rm --cached a; git commit -m untrack")
        assert one.verdicts() == {"a": "unclear"}

    def test_a_write_through_a_hard_link_to_a_dirty_file_is_not_hidden_by_a_whole_scan(self, one, repo):
        os.link(repo.path / "a", repo.path / "../link")
        one.turn(), one.prompt(), one.write("a", append=True)
        append(repo, "../link")
        one.write("b"), one.run("git commit -qm b b")
        one.write("a", append=True)
        assert one.verdicts()["a"] != "session"

    def test_a_write_through_a_hard_link_is_seen_before_an_edit(self, one, repo):
        os.link(repo.path / "a", repo.path / "../link")
        one.turn(), one.prompt()
        append(repo, "../link")
        edit = one.begin("Write", tool_input={"file_path": str(repo.path / "a")})
        one.settle()  # As at a dialog, the whole tree is looked at again.
        one.finish(edit, lambda: one.shell("echo ours >>a"))
        assert one.verdicts() == {"a": "mixed"}

    def test_an_edit_that_the_person_changed_in_its_dialog_is_not_urged(self, one, repo):
        call = one.begin("Edit", tool_input={"file_path": "a"})
        one.finish(call, lambda: append(repo, "a"), tool_response={"userModified": True})
        assert one.verdicts() == {"a": "unclear"}

    @pytest.mark.parametrize(
        ("steps", "verdict"),
        [
            (["git rebase --autostash up"], "session"),
            (["git stash", "git merge up", "git stash pop"], "session"),
            (["sed -i s/^9$/person/ a; git rebase --autostash up"], "unclear"),
            (["git add a; sed -i s/^9$/person/ a; git rebase --autostash up"], "unclear"),
            (["git add a; git checkout HEAD a; sed -i s/^9$/person/ a; git rebase --autostash up"], "unclear"),
            (["git commit -am x; sed -i s/^9$/person/ a; git stash; git merge up; git stash pop"], "unclear"),
            (["git stash", "sed -i s/^9$/person/ a; git stash; git merge up", "git stash pop"], "unclear"),
        ],
    )
    def test_work_that_git_carries_onto_a_new_base_keeps_its_author_if_nothing_was_added(self, one, steps, verdict):
        one.shell("seq 20 >a; git commit -am x; git checkout -b up; echo up >>a; git commit -am up; git checkout main")
        one.turn("sed -i s/^1$/model/ a")
        for step in steps:
            one.shell(step), one.turn()
        assert one.verdicts() == {"a": verdict}

    def test_lines_that_an_amend_takes_out_of_a_commit_are_not_the_sessions(self, one, repo):
        append(repo, "a"), append(repo, "b"), repo.commit()
        one.turn("echo model >>a")
        one.turn("git reset HEAD~ -- a; git commit --amend --no-edit")
        assert one.verdicts() == {"a": "unclear"}

    @pytest.mark.parametrize(("move", "verdict"), [("git mv", "unclear"), ("mv", "probable")])
    @pytest.mark.parametrize("name", ["a", "new"])
    def test_a_moved_file_is_not_urged_once_the_persons_commit_to_it_is_undone(self, one, name, move, verdict):
        one.shell(f"seq 20 >a; git commit -am x; echo person >>{name}; git add .; git commit -m theirs")
        one.turn(f"{move} {name} z")
        assert one.verdicts()["z"] == "session"
        one.shell("git reset --soft HEAD~")
        assert one.verdicts()["z"] == verdict

    def test_an_undone_commit_is_urged_again(self, one):
        one.turn("echo x >a"), one.turn("git commit -am x"), one.turn("git reset --soft HEAD~")
        assert urged(one.prompt()) == '"a"'

    @pytest.mark.parametrize(
        "steps",
        [
            ["cp a a.new; mv a.new a"],
            [f"{sys.executable} -c \"import os; os.chmod('a', os.stat('a').st_mode); os.utime('a')\""],
            ["git stash; git stash pop"],
            ["git stash", "git stash pop"],
            ["git checkout -b feature/x; git stash", "git stash pop"],
            ["git diff >../patch; git checkout a", "git apply ../patch"],
        ],
    )
    def test_the_sessions_work_stays_its_own_when_the_person_handles_it(self, one, steps):
        one.turn("echo x >a")
        for step in steps:
            one.shell(step), one.turn()
        assert one.verdicts() == {"a": "session"}

    @pytest.mark.parametrize(
        ("before", "turns"),
        [
            ("", ["git stash -u", "git stash pop"]),
            ("", ["git stash -u", "git stash apply"]),
            ("git stash -u", ["git stash pop"]),
            ("git stash -u", ["git stash apply; echo x >>a; echo x >>notes"]),
            ("", ["git rebase --autostash up"]),
            ("", ["mkdir docs; mv notes docs"]),
        ],
    )
    def test_the_persons_work_stays_theirs_when_a_turn_moves_it_about(self, one, before, turns):
        one.shell("seq 9 >a; git commit -am x; git checkout -b up; echo up >>a; git commit -am up; git checkout main")
        one.shell(f"(echo person; seq 9) >a; echo x >notes; {before}")
        for script in turns:
            one.turn(script)
        verdicts = one.verdicts()
        assert len(verdicts) == 2 and not {"session", "probable"} & set(verdicts.values())

    def test_the_persons_file_is_the_sessions_once_committed_and_changed_again(self, one, repo):
        repo.write("a")
        one.turn("git commit -am theirs; echo mine >a")
        assert urged(one.prompt()) == '"a"'

    @pytest.mark.parametrize(("then", "verdict"), [("true", "mixed"), ("git commit -am theirs", "session")])
    def test_an_edit_on_top_of_the_persons_rename(self, one, then, verdict):
        one.shell("seq 20 >a; git commit -am x; git mv a z")
        one.turn()
        one.turn(f"{then}; echo model >>z")
        assert one.verdicts() == {"z": verdict}

    def test_conflict_markers_are_named_and_not_urged(self, one):
        one.shell("echo x >a; git stash; echo y >a; git commit -am y")
        [line] = one.turn("git stash pop || true; git add -u")
        note = one.prompt()
        assert line == "1 uncommitted file(s): a · 1 with conflict markers"
        assert (urged(note), listed(note, "Holding conflict markers")) == ("", '"a"')

    def test_a_flood_in_a_new_folder_is_named_once_and_other_files_keep_their_author(self, one):
        [line] = one.turn("mkdir many; (cd many; seq 2500 | xargs touch); echo x >a")
        assert line == "2501 uncommitted file(s): a, many/ · 2500 in generated folders"
        assert urged(one.prompt()) == '"a"'

    def test_someone_elses_staged_file_is_warned_of(self, one, repo):
        repo.write("b"), repo.git("add", "b")
        one.turn("echo x >a")
        assert 'Already staged: "b". A plain `git commit` would take these along.' in one.prompt()

    def test_an_edit_under_a_tilde_is_measured_and_shows_the_persons_earlier_work(self, one, cadence_home):
        other = Repo.create(cadence_home / "other")
        append(other, "a")
        one.prompt()
        one.write("~/other/new.txt"), one.write("~/other/a", append=True)
        assert one.stop() == [
            f"2 uncommitted file(s): a, new.txt · in {other.path} · 1 also changed outside this session"
        ]
        assert urged(one.prompt()) == '"new.txt"'


@contextmanager
def stuck_lock(repo):
    script = "import fasteners, sys\nwith fasteners.InterProcessLock(sys.argv[1]): print(flush=True); input()"
    lock = state_folder() / "locks" / digest(str(repo.path))
    with subprocess.Popen([sys.executable, "-c", script, lock], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        holder.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            holder.kill()


@contextmanager
def unwritable_state(repo):
    """Neither folder takes a file, as on a full disk."""
    kept, temporary = state_folder().with_name("kept"), os.environ["TMPDIR"]
    folder = state_folder()
    folder.rename(kept), folder.touch(), os.rename(temporary, f"{temporary}.kept"), open(temporary, "w").close()
    yield
    folder.unlink(), kept.rename(folder), os.unlink(temporary), os.rename(f"{temporary}.kept", temporary)


@contextmanager
def deleted_state(repo):
    shutil.rmtree(state_folder(), ignore_errors=True)
    yield


class TestMissingEvidence:
    @pytest.mark.parametrize("harm", [stuck_lock, unwritable_state, deleted_state])
    @pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse", "Stop"])
    @pytest.mark.parametrize("door_kind", ["hooks", "bridge"])
    def test_a_fault_at_one_event_urges_nothing_of_the_persons(self, session, repo, harm, event):
        one = session(**limits(lock_wait=0.05, turn_end_lock_wait=0.05))
        send = one.send

        def harmed(name, **fields):
            if name != event:
                return send(name, **fields)
            with harm(repo):
                return send(name, **fields)

        one.turn(), one.prompt()
        append(repo, "a"), append(repo, "b")
        one.send = harmed
        one.run("echo model >>a"), one.stop()
        one.send = send
        append(repo, "later")
        one.turn("echo x >mine")
        assert urged(one.prompt()) == '"mine"'

    def test_a_stuck_lock_is_told_once_and_leaves_other_trees_alone(self, session, repo, tmp_path):
        one = session(**limits(lock_wait=0.05, turn_end_lock_wait=0.05))
        two = session("two", Repo.create(tmp_path / "other").path)
        one.turn()
        with stuck_lock(repo):
            [told] = one.turn() + one.turn()
            assert two.turn("echo x >a") == ["1 uncommitted file(s): a"]
        assert told.startswith("another process is holding this tree's state")

    def test_two_containers_with_the_same_process_id_each_keep_their_own(self, session):
        one, two = session("one", CLAUDE_PID="7"), session("two", CLAUDE_PID="7")
        one.prompt(), two.prompt()
        one.run("echo 1 >first"), two.run("echo 2 >second")
        one.stop(), two.stop()
        assert one.verdicts() == {"first": "session", "second": "outside"}
        assert two.verdicts() == {"first": "outside", "second": "session"}

    @pytest.mark.parametrize("in_mid_call", [False, True])
    def test_a_clock_that_steps_back_does_not_give_the_work_away(self, session, tmp_path, in_mid_call):
        (clock := tmp_path / "clock").write_text("30")
        one = session(TEST_CLOCK=str(clock))
        one.turn(), one.prompt()
        if in_mid_call:
            one.finish(one.begin(), lambda: (clock.unlink(), one.shell("echo x >a")))
        else:
            clock.unlink(), one.run("echo x >a")
        assert one.stop() == ["1 uncommitted file(s): a"]

    def test_calls_that_passed_during_the_install_are_one_long_command(self, session, repo, tmp_path):
        repo.write("before", "1"), time.sleep(0.6)
        (missed := tmp_path / "missed").touch()
        repo.write("during", "2")
        one = session(CADENCE_MISSED_CALLS=str(missed))
        one.stop()
        assert (one.verdicts(), missed.exists()) == ({"before": "outside", "during": "probable"}, False)

    def test_for_a_script_that_sends_no_tool_event_the_turn_is_one_long_command(self, repo):
        def hook(event):
            return cadence("run-hook", event, cwd=repo.path, stdin=b'{"session_id": "script"}', program=PATIENT).stdout

        repo.write("before", "1"), time.sleep(0.03)
        hook("UserPromptSubmit"), repo.write("during", "2"), hook("Stop")
        note = json.loads(hook("UserPromptSubmit"))["hookSpecificOutput"]["additionalContext"]
        assert (urged(note), conditional(note)) == ("", '"during"')


@pytest.mark.parametrize("source", ["resume", "clear", "compact"])
def test_work_stays_the_sessions_after(source, one):
    one.turn("echo x >a")
    if source != "compact":
        one.send("SessionEnd", reason=source)
    one.session = "next" if source == "clear" else one.session
    one.send("SessionStart", source=source)
    assert one.turn("touch c") == ["2 uncommitted file(s): a, c"]
    assert urged(one.prompt()) == '"a", "c"'


def test_a_resumed_session_is_live_although_its_prompt_was_lost(one, session):
    one.turn(), one.end()
    resumed, two = session(), session("two")
    resumed.write("f")
    two.prompt(), two.write("f", append=True)
    assert two.verdicts() == {"f": "mixed"}


def test_a_finding_that_is_taken_back_does_not_use_up_the_sessions_own_note(one, session, tmp_path):
    two, sibling = session("two"), Repo.create(tmp_path / "sibling")
    one.prompt(), two.prompt()
    one.write(sibling.path / "first"), two.write(sibling.path / "second")
    assert (len(one.stop()), len(two.stop()), urged(two.prompt())) == (1, 1, '"second"')
