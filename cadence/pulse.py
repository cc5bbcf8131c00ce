"""A few facts about each session, for readers that cannot afford to start the engine."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cadence import disk, records
from cadence.rules.text import digest


class Pulse(NamedTuple):
    session: str = ""
    host: int = 0
    home: str = ""
    entered: str = ""
    trees: tuple[str, ...] = ()
    due: float = 0.0
    door: str = ""
    ended: str = ""  # Why the session ended, if it has.
    files: int = -1  # At the last snapshot; -1 if unknown.
    since: float = 0.0
    last_turn: str = ""  # What the last turn's end said, or why it said nothing.


def read(session: str) -> Pulse:
    return _read(_path(session))


def write(pulse: Pulse) -> None:
    with suppress(OSError):  # The store fails with it, and the person is told that.
        folder, path = disk.state_folder("pulses"), _path(pulse.session)
        if not path.exists():
            disk.prune(folder)
        disk.write_toml(path, records.dump(pulse))


def latest(home: str) -> Iterator[Pulse]:
    """The sessions that started in a tree, most recently active first."""
    pulses = (_read(path) for _, path in disk.newest_first(_path("").parent))
    return (pulse for pulse in pulses if pulse.session and pulse.home == home)


def _path(session: str) -> Path:
    return disk.user_folder("state") / "pulses" / f"{digest(session)}.toml"


def _read(path: Path) -> Pulse:
    with suppress(OSError, ValueError, records.NewerFormatError):
        return records.parse(Pulse, disk.read_toml(path) or {})
    return Pulse()
