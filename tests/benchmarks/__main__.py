"""Prints ratios against a baseline mod, as Markdown tables. Linux only."""

import argparse
import os
import tempfile
from contextlib import nullcontext
from pathlib import Path

from cadence.testing import Repo
from tests.benchmarks import commands, in_host, trees

VARIANTS = ["watched", "unwatched", "hooks"]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def cases(repos):
    for name, repo in repos.items():
        yield name, repo, lambda repo=repo: trees.dirty(repo, 1), nullcontext
    name, repo = list(repos.items())[-1]
    yield f"{name}, 10,000 dirty", repo, lambda: trees.dirty(repo, 10_000), nullcontext
    if len(repo.git("ls-files").splitlines()) >= 5000:
        yield f"{name}, 5,000 touched", repo, lambda: trees.dirty(repo, 1), lambda: trees.touched(repo, 5000)


def line(repos):
    header("tree", "door", "edit 400 ms earlier", "edit just now", "prompt", "prompt with note", "Read", "Write")
    for name, repo, dirt, touch in cases(repos):
        with dirt():
            with touch():
                base = in_host.latencies(repo, "baseline")
            row(name, "baseline", *(f"{base[key]:.1f} ms" for key in ("settled", "just now")), "", "", "", "")
            for variant in VARIANTS:
                with touch():
                    ours = in_host.latencies(repo, variant)
                ratios = (f"{ours[key]:.1f} ms, {base[key] / ours[key]:.2f}x" for key in ("settled", "just now"))
                row(
                    "",
                    variant,
                    *ratios,
                    *(f"{ours[k] - base[k]:+.0f} ms" for k in ("prompt", "prompt with note", "Read", "Write")),
                )


def costs(repos):
    header("tree", "door", "20 turns of three edits")
    name, repo = list(repos.items())[-1]
    with trees.dirty(repo, 0):
        for variant in ("baseline", "watched"):
            row(name, variant, "; ".join(f"{key}: {value:g}" for key, value in in_host.costs(repo, variant).items()))


def processes(repos):
    found = {}
    for name, repo, dirt, touch in cases(repos):
        with dirt(), touch():
            found[name] = commands.timings(repo)
    header("ms", *found)
    for program in commands.PROGRAMS:
        row(f"`{program}`", *(f"{times[program]:.0f}" for times in found.values()))
    ratios = {"run-hook Stop": "bare script", "run-hook PostToolUse": "python -c pass", "statusline": "python -c pass"}
    for ours, base in ratios.items():
        row(f"`{ours}` / `{base}`", *(f"{times[ours] / times[base]:.2f}" for times in found.values()))


def main():
    parts = {"line": line, "costs": costs, "processes": processes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[1000, 10_000, 80_000], help="sizes to generate")
    parser.add_argument("--tree", type=Path, help="also a clean scratch clone, which is written to; it must ignore *.o")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith(("XDG_", "CLAUDE", "CADENCE_", "GIT_"))]:
            del os.environ[name]
        os.environ["HOME"] = scratch
        Path(scratch, ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n")
        repos = {f"{size:,} files": trees.generate(Path(scratch, str(size)), size) for size in options.files}
        repos |= {options.tree.name: Repo(options.tree.resolve())} if options.tree else {}
        for part in options.only:
            parts[part](repos)


main()
