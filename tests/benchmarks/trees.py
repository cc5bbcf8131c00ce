"""Trees to measure, and the states to put them in."""

import os
import random
import shutil
import time
from contextlib import contextmanager

from cadence.testing import Repo


def generate(path, files):
    """A tree of seeded random shape, with about fifteen files in a folder."""
    repo, chance, folders = Repo.create(path), random.Random(files), ["."]
    for number in range(files // 15):
        folders.append(f"{chance.choice(folders[: 40 + number // 8])}/dir{number}")
    for number in range(files):
        repo.write(f"{chance.choice(folders)}/file{number}.c", f"line {number}\n" * chance.randrange(1, 600))
    repo.write(".gitignore", "*.o\n/out/\n")
    time.sleep(1.1)  # Git reads again any file that is as new as the index.
    repo.commit()
    os.sync()
    return repo


@contextmanager
def dirty(repo, count):
    """That many new files, in a folder that git tracks: a new folder would be one path to the baseline."""
    folder = next(path for path in repo.git("ls-files").splitlines() if "/" in path).rpartition("/")[0]
    files = [repo.write(f"{folder}/bench-{number}") for number in range(count)]
    try:
        yield
    finally:
        for file in [*files, *repo.path.glob("bench-*")]:
            shutil.rmtree(file) if file.is_dir() else file.unlink()


@contextmanager
def touched(repo, count):
    """That many unchanged files with a new time, which git must read until it may refresh its index."""
    for name in random.Random(0).sample(repo.git("ls-files").splitlines(), count):
        os.utime(repo.path / name, follow_symlinks=False)
    time.sleep(1.1)
    try:
        yield
    finally:
        repo.git("status")
