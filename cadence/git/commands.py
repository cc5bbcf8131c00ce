"""The questions that we ask git. None of them writes in the repository, or refreshes its index."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from cadence.git import process
from cadence.git.status import Status, parse_status

GIT_LIMIT = 8.0  # Seconds for one measurement.
PATH_LIMIT = 100  # On one command line, which has only so much room.
STASH_LIMIT = 20
_LINE_LIMIT = 24_000  # Characters of paths. Windows allows 32,767 for the whole command line.

# These would point git at another repository, or change how it reads our paths.
_DROPPED = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
# No index refresh, no fetch in a partial clone, and messages that can be told apart.
_FORCED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
# A file that breaks its `working-tree-encoding` is compared as it is, so the answer beside these is right.
_HARMLESS = ("error: BOM is ", "error: failed to encode ")


class GitError(Exception):
    """Git could not answer. The message is the cause, for the person."""


class Overrides(NamedTuple):
    """What one command is told, over and above the configuration and our environment."""

    config: Mapping[str, str] = {}
    env: Mapping[str, str] = {}


NO_OVERRIDES = Overrides()


class Git:
    """Git in one working tree. An untrusted tree's configuration gets to run nothing."""

    def __init__(self, root: str, *, trusted: bool) -> None:
        self.root, self.trusted = root, trusted
        self.config: dict[str, str] = {}
        self.config_files: set[str] = set()

    async def read_config(self) -> None:
        listing = fields(await self._start(["config", "-z", "--list", "--show-scope", "--show-origin"]))
        config, files = {}, set()
        for scope, origin, entry in zip(listing[::3], listing[1::3], listing[2::3], strict=False):
            key, has_value, value = entry.partition("\n")
            config[key] = value if has_value else "true"
            files.add(file := os.path.join(self.root, origin.removeprefix("file:")))
            if key.startswith("include") and key.endswith(".path"):  # It may come to exist later.
                files.add(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
            if not self.trusted and scope in ("local", "worktree") and _names_a_filter(key, value):
                raise GitError(f"its own git configuration names a program to run ({key})")
        self.config, self.config_files = config, files

    def says(self, key: str, *, on: bool) -> bool:
        """Whether a switch in the configuration is set, and set this way."""
        words = ("true", "yes", "on", "1") if on else ("false", "no", "off", "0")
        return self.config.get(key, "unset").lower() in words

    async def status(self, paths: Iterable[str] = (), *options: str, overrides: Overrides = NO_OVERRIDES) -> Status:
        # Looking inside a submodule would obey a configuration that `read_config` has not seen.
        guard = () if self.trusted else ("--ignore-submodules=dirty",)
        command = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", *guard, *options)
        pathspec = ("--", *literal(paths))
        try:
            output = await self.run(*command, *pathspec, overrides=overrides)
        except GitError:
            if not self._is_partial_clone():
                raise
            # Finding renames may need a blob that only the remote has.
            output = await self.run(*command, "--no-renames", *pathspec, overrides=overrides)
        return read_status(output)

    async def stashes(self) -> tuple[str, ...]:
        """The commit ids of the newest stash entries, newest first."""
        options = ("-g", "-z", f"-{STASH_LIMIT}", "--no-show-signature", "--format=%H", "--ignore-missing")
        return tuple(fields(await self.run("log", *options, "refs/stash", "--")))

    async def has_ref(self, name: str) -> bool:
        return bool(await self.run("rev-parse", "--quiet", "--verify", name, allow=1))

    async def staged_paths(self, head: str) -> list[str]:
        """The paths at which the index differs from a commit."""
        return fields(await self.run("diff-index", "--cached", "-z", "--name-only", "--no-renames", head, "--"))

    async def untracked(self, paths: Iterable[str]) -> list[str]:
        """The untracked files at and below these paths that are not ignored."""
        return fields(await self.list_files(paths, "--others", "--exclude-standard"))

    async def list_files(self, paths: Iterable[str], *options: str) -> bytes:
        """What `ls-files -z` prints about these paths. If there are none, git is not run."""
        return b"".join([await self.run("ls-files", "-z", *options, "--", *literal(batch)) for batch in batches(paths)])

    async def committed_folders(self, head: str, folders: Collection[str]) -> set[str]:
        """Which of these folders a commit has. If they are many, its other folders come too."""
        paths = literal(folders) if fits_one_command(folders) else []
        return set(fields(await self.run("ls-tree", "-rdz", "--name-only", head, "--", *paths)))

    async def line_counts(
        self, head: str, tracked: Collection[str], untracked: Iterable[str]
    ) -> dict[str, tuple[int, int]]:
        """Lines added and removed in each text file. `git diff` would rewrite the index, so this is plumbing."""
        base = head or (await self.run("hash-object", "-t", "tree", os.devnull)).decode().strip()
        options = ("--numstat", "-z", "--no-ext-diff", "--no-textconv")
        output = b""
        if tracked:  # Unless it is given paths, git reads every file that was merely touched.
            paths = literal(tracked) if fits_one_command(tracked) else []
            output = await self.run("diff-index", "-M", "--ignore-submodules", *options, base, "--", *paths)
        for path in untracked:
            with suppress(GitError):  # It has gone, or cannot be read.
                output += await self.run("diff", "--no-index", *options, "--", "/dev/null", f"./{path}", allow=1)
        counts, remaining = {}, iter(fields(output))
        for field in remaining:
            added, removed, path = field.split("\t", 2)
            if not path:  # The old and the new name follow.
                _, path = next(remaining), next(remaining).removeprefix("./")
            if added != "-":
                counts[path] = (int(added), int(removed))
        return counts

    async def version(self) -> str:
        return (await self.run("version")).decode(errors="replace").strip()

    async def run(
        self, *arguments: str, allow: int = 0, stdin: bytes = b"", overrides: Overrides = NO_OVERRIDES
    ) -> bytes:
        """Git's output. Raises GitError if it complains, or ends with a code other than 0 and `allow`."""
        # Any value but "true", which is git's own monitor, names a program.
        monitor = "true" if self.trusted and self.config.get("core.fsmonitor") == "true" else ""
        config = {"core.fsmonitor": monitor, "core.hooksPath": os.devnull, **overrides.config}
        options = [word for key, value in config.items() for word in ("-c", f"{key}={value}")]
        return await self._start([*options, *arguments], allow, stdin, overrides.env)

    async def _start(
        self, arguments: list[str], allow: int = 0, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None
    ) -> bytes:
        env = {name: value for name, value in os.environ.items() if name not in _DROPPED} | _FORCED
        env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self.root)  # A broken repository is not its parent.
        env.update(extra_env or {})
        try:
            result = await process.capture([_program(), *arguments], cwd=self.root, env=env, stdin=stdin)
        except OSError as error:
            raise GitError(f"git could not start: {error.strerror}") from None
        if len(result.output) <= process.OUTPUT_LIMIT:
            _check(result, allow)
        return result.output

    def _is_partial_clone(self) -> bool:
        return any(key.endswith(".promisor") or key == "extensions.partialclone" for key in self.config)


def read_status(output: bytes) -> Status:
    cut = len(output) > process.OUTPUT_LIMIT
    if cut or output.endswith(b"\0"):
        with suppress(ValueError):
            return parse_status(fields(output), cut=cut)
    raise GitError("git's answer is not a status")


def fields(output: bytes) -> list[str]:
    """Split what a command printed under `-z`."""
    return output.decode(errors="surrogateescape").split("\0")[:-1]


def literal(paths: Iterable[str]) -> list[str]:
    """Pathspecs in which no character is special."""
    return [f":(literal){path}" for path in paths]


def batches(paths: Iterable[str]) -> Iterator[list[str]]:
    """The paths in order, in lists that each fit a command line."""
    batch: list[str] = []
    length = 0
    for path in paths:
        cost = len(path.encode(errors="replace")) + len(' ":(literal)"')
        if batch and (len(batch) == PATH_LIMIT or length + cost > _LINE_LIMIT):
            yield batch
            batch, length = [], 0
        batch.append(path)
        length += cost
    if batch:
        yield batch


def fits_one_command(paths: Collection[str]) -> bool:
    return len(next(batches(paths), [])) == len(paths)


def _names_a_filter(key: str, value: str) -> bool:
    return bool(value) and key.startswith(("filter.", "lfs.extension.")) and key.endswith((".clean", ".process"))


def _check(result: process.Result, allow: int) -> None:
    lines = result.errors.decode(errors="replace").splitlines()
    # Git survives a filter that fails, with exit code 0 and a wrong answer.
    for line in lines:
        if line.startswith(("error: ", "fatal: ")) and not line.startswith(_HARMLESS):
            raise GitError(f"git says: {line}")
    if result.code not in (0, allow):
        raise GitError(f"git says: {lines[0]}" if lines else f"git ended with status {result.code}")


def _program() -> str:
    """Git's full path. A relative entry in PATH would find a `git` inside the repository."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if program := shutil.which(os.path.join(folder, "git.exe" if os.name == "nt" else "git")):
            return program
    raise GitError("git is not on PATH")
