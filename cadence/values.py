"""The frozen values that sinks receive and return."""

from dataclasses import dataclass
from typing import Literal

from cadence.rules.facts import Kind, Whose

Happening = Literal["dirty", "clean", "note", "turn", "fault"]


@dataclass(frozen=True)
class File:
    """An uncommitted path, relative to the working tree's root. The name is raw: escape it before showing it."""

    path: str
    state: str
    whose: Whose
    kind: Kind


@dataclass(frozen=True)
class Report:
    """Something that happened in one working tree. `text` is safe to show as it is."""

    kind: Happening
    text: str
    session: str
    root: str
    at: float
    count: int = 0
    files: tuple[File, ...] = ()
    since: float = 0.0
    head: str = ""
    branch: str = ""


@dataclass(frozen=True)
class Line:
    """A line for the host to show the person. The host puts `commit-cadence: ` in front."""

    text: str
    place: Literal["transcript", "sidebar"] = "transcript"
    colour: Literal["red", "green"] = "red"


@dataclass(frozen=True)
class Moment:
    """What `cadence log` needs to know of a past report."""

    kind: Happening
    session: str
    at: float
    count: int
    since: float
    head: str
    branch: str
