"""A disk that is really full, and one that really ignores case. They are mounted, so they need STRESS=1 and root."""

import ctypes
import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cadence import disk
from cadence.testing import Repo
from tests.doors import CLEAN, cadence, conditional, eventually, urged

pytestmark = pytest.mark.skipif(not os.environ.get("STRESS"), reason="mounts file systems; see `tox -e stress`")

CLONE_NEWNS = 0x20000
NFC, NFD = "caf\u00e9", "cafe\u0301"
NO_ROOM = "state cannot be stored (No space left on device), so it is kept only for now"


@pytest.fixture(scope="module", autouse=True)
def _private_mounts():
    """No other process sees what is mounted from here on, and it all goes when this one ends."""
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(CLONE_NEWNS):
        pytest.skip("needs root on Linux")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder
        # Nothing is cached until the disk is full, or dropping a copy in the background would make room.
        self.in_place_of_cache = folder / "cache/commit-cadence"
        self.in_place_of_cache.touch()

    def fill(self):
        with open(self.folder / "filler", "ab", buffering=0) as filler, pytest.raises(OSError) as refusal:
            while True:
                filler.write(bytes(4096))
        assert refusal.value.errno == errno.ENOSPC
        self.in_place_of_cache.unlink()

    def free(self):
        (self.folder / "filler").unlink()

    def records(self):
        return {path: path.read_bytes() for path in self.folder.glob("state/*/*/*.toml")}


@pytest.fixture
def small_disk(_scratch_folders, tmp_path, monkeypatch):
    """Holds our state, our cache and all temporary files."""
    (folder := tmp_path / "small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder], check=True)
    for variable, name in {"XDG_STATE_HOME": "state", "XDG_CACHE_HOME": "cache", "TMPDIR": "tmp"}.items():
        (folder / name).mkdir()
        monkeypatch.setenv(variable, str(folder / name))
    # Python passes over a temporary folder that is full, so it must find no other.
    (site := tmp_path / "patient.py").write_text(
        "import runpy, tempfile\n"
        f"tempfile._candidate_tempdir_list = lambda: [{str(folder / 'tmp')!r}]\n"
        f"runpy.run_path({str(Path(__file__).with_name('patient.py'))!r})"
    )
    monkeypatch.setattr("tests.doors.PATIENT", [sys.executable, "-I", str(site)])
    yield SmallDisk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_told_once_loses_nothing_and_urges_nothing_of_the_persons(small_disk, one, repo):
    one.turn("echo ours >a")
    small_disk.fill()
    before, lines, notes = small_disk.records(), [], []
    for turn in range(3):
        notes.append(one.prompt())
        repo.write(f"persons{turn}"), repo.write("b", f"the person's {turn}\n")
        notes += [one.write("b", append=True), one.run(f"echo {turn} >ours{turn}")]
        lines += one.stop()
    assert (len(before), small_disk.records()) == (2, before)
    assert [line for line in lines if "uncommitted file(s)" not in line] == [NO_ROOM]
    assert [line.split()[0] for line in lines if line != NO_ROOM] == ["4", "6", "8"]
    assert "No space left on device" in cadence("doctor", cwd=repo.path).stdout

    small_disk.free()
    lines = one.turn("echo later >later")
    notes.append(one.prompt())
    assert NO_ROOM not in lines and '"a"' in urged(notes[-1]) and '"later"' in urged(notes[-1])
    named = " ".join(urged(note) + conditional(note) for note in notes)
    assert "persons" not in named and '"b"' not in named
    one.run("git add -A; git commit -m x"), one.close()
    assert one.stop() == [CLEAN]
    assert cadence("doctor", cwd=repo.path).stdout.startswith("no fault(s) found")


def test_a_first_session_on_a_full_disk_is_told_once_and_recovers(small_disk, one):
    small_disk.fill()
    assert (one.turn("echo ours >a") + one.turn() + one.turn()).count(NO_ROOM) == 1
    small_disk.free()
    one.turn("echo later >b"), one.close()
    assert '"b"' in urged(one.prompt())
    assert (small_disk.folder / "state/commit-cadence/.gitignore").read_text() == "*\n"


@pytest.fixture
def folding(tmp_path, cadence_home):
    """A repository at `Café/Repo`, in NFC, on a disk that answers to any case and form of a name."""
    store, mount = tmp_path / "store", tmp_path / "mount"
    store.mkdir(), mount.mkdir()
    with subprocess.Popen([sys.executable, Path(__file__).with_name("folding_disk.py"), store, mount]) as server:
        eventually(lambda: os.path.ismount(mount) or server.poll() is not None)
        assert server.poll() is None, "it needs /dev/fuse, libfuse2 and fusepy"
        try:
            repo = Repo.create(mount / NFC.title() / "Repo")
            assert repo.git("config", "core.ignorecase") == "true\n"
            yield repo
        finally:
            server.terminate()


@pytest.mark.parametrize("door_kind", ["hooks", "bridge"])
@pytest.mark.parametrize("spelling", [f"{NFC.upper()}/repo", f"{NFD.title()}/Repo"])
def test_a_tree_is_one_under_two_spellings(folding, session, spelling):
    one, other = session("one", folding.path), session("other", folding.path.parents[1] / spelling)
    one.prompt(), other.prompt()
    one.write("ours"), other.write("theirs"), other.run("echo theirs >b")
    assert [line.split()[0] for line in one.stop() + other.stop()] == ["3", "3"]
    assert (urged(one.prompt()), urged(other.prompt())) == ('"ours"', '"b", "theirs"')
    assert len(list(disk.state_folder("trees").glob("*.toml"))) == 1
    folding.commit()
    assert one.stop() + other.stop() == [CLEAN, CLEAN]


@pytest.mark.parametrize("door_kind", ["hooks", "bridge"])
def test_an_edit_is_credited_however_it_spells_the_file(folding, session, tmp_path):
    for name in ("Src/Main.py", f"1{NFC}", f"2{NFD}", "README.md", "Docs/guide"):
        folding.write(name)
    folding.commit()
    stored = tmp_path / "store" / NFC.title() / "Repo"
    for name in ("README.md", "Docs"):  # Git goes on using the old names.
        (stored / name).rename(stored / name.lower())
    one = session(folder=folding.path)
    one.prompt()
    for name in ("src/MAIN.py", "SRC/New.py", f"1{NFD}", f"2{NFC}", "readme.md", "docs/guide"):
        one.write(name)
    one.stop()
    assert urged(one.prompt()) == f'"1{NFC}", "2{NFD}", "Docs/guide", "README.md", "Src/Main.py", "Src/New.py"'
