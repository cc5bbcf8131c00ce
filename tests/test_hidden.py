"""A file of the person's that was hidden, until one short command both uncovered it and wrote to it."""

import pytest

from cadence.git import hiding
from cadence.git.creation import creation_time

APPEND = "echo model >>d/notes"
REWRITE = "cat d/notes >d/copy; echo model >>d/copy; mv d/copy d/notes"  # As `sed -i` does, it leaves a new file.

COMMITTED_RULE = "echo notes >.gitignore; git add .gitignore; git commit -m rule"
COMMITTED_NOTES = "git add d/notes; git commit -m notes"
IN_INFO = "mkdir -p .git/info; echo notes >.git/info/exclude"
IN_USERS_FILE = "echo notes >../ignore; git config core.excludesFile ../ignore"
IN_SETTINGS = f"""echo 'exclude = ["d/"]' >.cadence.toml; git add .cadence.toml; {COMMITTED_NOTES}"""
ASSUMED_UNCHANGED = f"{COMMITTED_NOTES}; git update-index --assume-unchanged d/notes"

# How the person hid it, and how the command uncovers it.
BY_A_CHANGED_RULE = [
    (COMMITTED_RULE, "echo other >.gitignore"),
    (COMMITTED_RULE, "rm .gitignore"),
    (COMMITTED_RULE, "git add -f d/notes"),
    (COMMITTED_RULE, "echo '!notes' >d/.gitignore"),
    (COMMITTED_RULE, "echo other >.gitignore; git commit -m rule .gitignore"),
    (COMMITTED_RULE, "git rm .gitignore; git commit -m gone"),
    ("echo '*' >d/.gitignore", "echo other >d/.gitignore"),
    (IN_INFO, ": >.git/info/exclude"),
    (IN_INFO, "rm .git/info/exclude"),
    (IN_USERS_FILE, ": >../ignore"),
    (IN_USERS_FILE, "git config --unset core.excludesFile"),
    (IN_SETTINGS, "git rm .cadence.toml; git commit -m gone"),
    (f"{COMMITTED_NOTES}; git update-index --skip-worktree d/notes", "git update-index --no-skip-worktree d/notes"),
    (ASSUMED_UNCHANGED, "git update-index --no-assume-unchanged d/notes"),
]
WITHOUT_A_TRACE = [("echo '*' >d/.gitignore", "rm d/.gitignore"), ("git init d", "rm -rf d/.git")]


@pytest.fixture
def creation_times(repo):
    if creation_time(str(repo.path)) is None:
        pytest.skip("this disk does not keep the time at which a file was made")


def hide_notes(one, how):
    one.shell(f"mkdir d; echo first >d/notes; {how}; echo person >>d/notes")


def test_a_file_that_a_command_only_uncovers_is_unclear(one):
    hide_notes(one, COMMITTED_RULE)
    one.turn("echo other >.gitignore")
    assert one.verdicts() == {".gitignore": "session", "d/notes": "unclear"}


@pytest.mark.parametrize(("hide", "uncover"), BY_A_CHANGED_RULE)
def test_a_change_to_what_hid_it_makes_it_probable(one, hide, uncover):
    hide_notes(one, hide)
    one.turn(f"{REWRITE}; {uncover}")
    assert one.verdicts()["d/notes"] == "probable"


@pytest.mark.usefixtures("creation_times")
@pytest.mark.parametrize(("hide", "uncover"), WITHOUT_A_TRACE)
def test_a_file_that_is_older_than_the_command_is_probable(one, hide, uncover):
    hide_notes(one, hide)
    one.turn(f"{APPEND}; {uncover}")
    assert one.verdicts()["d/notes"] == "probable"


@pytest.mark.usefixtures("creation_times")
def test_a_file_that_is_moved_in_and_added_to_is_probable(one):
    one.shell("mkdir d; echo person >../notes")
    one.turn(f"mv ../notes d/notes; {APPEND}")
    assert one.verdicts() == {"d/notes": "probable"}


def test_a_flag_counts_through_a_rename(one):
    hide_notes(one, ASSUMED_UNCHANGED)
    one.turn("git update-index --no-assume-unchanged d/notes; git mv d/notes moved; echo model >>moved")
    assert one.verdicts() == {"moved": "probable"}


@pytest.mark.parametrize("change", ["echo other >.gitignore", "rm .gitignore"])
def test_a_file_that_is_made_after_the_rules_changed_is_the_sessions(one, change):
    one.shell(COMMITTED_RULE)
    one.prompt(), one.run(change), one.write("written"), one.run("echo x >added; git add added")
    assert one.verdicts() == {".gitignore": "session", "written": "session", "added": "session"}


def test_a_rule_casts_no_doubt_on_itself_on_tracked_files_or_on_other_folders(one):
    one.turn("mkdir d; echo x >d/.gitignore; echo x >new; echo model >>a; echo '# none' >.cadence.toml")
    assert set(one.verdicts().values()) == {"session"}
    one.turn("echo y >.gitignore; echo more >>b")
    assert set(one.verdicts().values()) == {"session"}


@pytest.mark.parametrize(("flags", "verdict"), [(hiding.FLAG_LIMIT, "session"), (hiding.FLAG_LIMIT + 1, "probable")])
def test_past_the_limit_any_file_may_have_been_flagged(one, flags, verdict):
    one.shell(f"seq {flags} | xargs touch; git add .; git commit -m many")
    one.shell(f"seq {flags} | git update-index --assume-unchanged --stdin")
    one.prompt(), one.run("echo model >>a; git add a"), one.run("echo more >>b")
    assert one.verdicts() == {"a": verdict, "b": "session"}
