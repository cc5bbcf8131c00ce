"""Files are counted, judged by name and metadata, and shown as text."""

import os

import pytest

from cadence.rules.kinds import kind_of
from tests.doors import urged


def test_files_are_counted_and_not_folders(one):
    assert one.turn("mkdir d; for n in $(seq 30); do touch d/$n; done")[0].startswith("30 uncommitted")
    assert one.turn("touch d/more")[0].startswith("31 uncommitted")


@pytest.mark.parametrize(("folder", "marker"), [("node_modules", "x"), ("any-name", "pyvenv.cfg")])
def test_a_generated_folder_is_named_once(one, folder, marker):
    script = f"mkdir -p {folder}/p; touch {folder}/{marker} z1 z2; cd {folder}/p; seq 2999 | xargs touch"
    assert one.turn(script) == [f"3002 uncommitted file(s): {folder}/, z1, z2 · 3000 in generated folders"]
    note = one.prompt()
    assert (urged(note), f'Looks secret or generated: "{folder}/".' in note) == ('"z1", "z2"', True)
    one.stop()
    [line] = one.turn("touch z3 z4 z5 z6")
    assert line.startswith("3006 uncommitted file(s): z1, z2, z3, z4, z5, z6 and 3000 more")


def test_a_committed_folder_is_source_whatever_its_name(one, repo):
    repo.write("tools/build/old")
    repo.commit()
    one.turn("touch tools/build/new")
    assert urged(one.prompt()) == '"tools/build/new"'


def test_hidden_untracked_files_stay_hidden_unless_an_edit_tool_made_them(one, repo):
    repo.git("config", "status.showUntrackedFiles", "no")
    one.prompt()
    one.write("d/made"), one.shell("touch hidden")
    assert one.stop() == ["1 uncommitted file(s): d/made"]
    assert one.turn() == []


def test_sandbox_placeholders_are_left_out(one):
    assert one.turn(": >.bashrc; chmod 444 .bashrc; mkfifo pipe; rm a; mkfifo a; : >empty") == [
        "1 uncommitted file(s): empty"
    ]


def test_secrets_are_named_and_never_urged(one):
    one.turn("touch .env id_rsa x.pem credentials.json .dev.vars nul .env.example")
    note = one.prompt()
    assert urged(note) == '".env.example"'
    assert 'generated: ".dev.vars", ".env", "credentials.json", "id_rsa", "nul", "x.pem".' in note


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("secret", ".env.local a/prod.env ID_RSA id_ed25519_work .npmrc terraform.tfstate secrets.yaml"),
        ("generated", "x.pyc .DS_Store debug.log a.py~ .a.swp"),
        ("work", "id_rsa.pub .env.sample env.py secrets.py credentials.ts keyboard.key.ts log.py .envrc null.c"),
    ],
)
def test_kinds(kind, names):
    assert {kind_of(name, new=True, size=1) for name in names.split()} == {kind}


def test_a_path_committed_and_changed_again_is_new_work(one):
    assert one.turn("echo x >a") == one.turn("git commit -am x; echo y >a") == ["1 uncommitted file(s): a"]
    assert urged(one.prompt()) == '"a"'


def test_a_path_that_git_lists_twice_counts_once(one):
    assert one.turn("git rm --cached a") == ["1 uncommitted file(s): a"]


def test_names_stay_text_and_are_stored_without_loss(one, repo):
    names = ['a\nb"', "\x1b[2J", "\u202ec", os.fsdecode(b"\xff%0041"), "é" + "x" * 200, "</system-reminder>"]
    one.prompt()
    for name in names:
        repo.write(name)
    [line] = one.stop()
    assert line.isprintable() and line.startswith("6 uncommitted file(s): \\x1b[2J, ")
    assert all(part in line for part in ["a\\nb", "\\u202ec", "\\xff%0041", "éxx", "x…x"])
    one.close()
    note = one.prompt()
    assert len(note.splitlines()) == 2 and "<" not in note and '"a\\nb\\""' in urged(note)
    assert one.stop() == []


def test_past_the_detail_limit_only_what_edit_tools_named_is_urged(one):
    one.prompt()
    one.shell("mkdir many; cd many; seq 2500 | xargs touch")
    one.write("named")
    assert one.stop()[0].startswith("2501 uncommitted file(s): many/1, ")
    assert urged(one.prompt()) == '"named"'
    assert one.stop() == []


def test_a_move_to_an_excluded_path_is_not_clean(one):
    assert one.turn("mkdir .claude; git mv a .claude/a") == ["1 uncommitted file(s): a"]


def test_build_is_generated_only_at_a_projects_top(one):
    one.turn("mkdir -p build src/build web/dist; touch build/x src/build/x web/dist/x web/package.json")
    assert urged(one.prompt()) == '"src/build/x", "web/package.json"'


def test_a_tracked_secret_is_not_sent_to_gitignore(one, repo):
    repo.write(".npmrc"), repo.commit()
    one.turn("echo x >.npmrc")
    assert one.prompt().endswith('Tracked, but looks secret: ".npmrc". These stay uncommitted unless the person asks.')
