"""Keeps state in the user's state folder, one TOML file for each session and each working tree."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadence import hookimpl, prune, read_toml, state_folder, write_toml

# Parsing TOML is slow, so the last few records are kept beside the bytes that they came from.
_parsed: dict[Path, tuple[bytes, Mapping[str, Any] | None]] = {}


@hookimpl(trylast=True)
def cadence_load(key: str) -> Mapping[str, Any] | None:
    path = _path(key)
    if not path.exists():
        return None
    data = path.read_bytes()
    if path not in _parsed or _parsed[path][0] != data:
        _keep(path, data, read_toml(path))
    return _parsed[path][1]


@hookimpl(trylast=True)
def cadence_save(key: str, record: Mapping[str, Any]) -> None:
    path = _path(key)
    if not path.exists():
        prune(path.parent)
    write_toml(path, record)
    _keep(path, path.read_bytes(), record)


def _path(key: str) -> Path:
    kind, _, name = key.partition("/")
    return state_folder(kind) / f"{name}.toml"


def _keep(path: Path, data: bytes, record: Mapping[str, Any] | None) -> None:
    if len(_parsed) > 16:
        _parsed.clear()
    _parsed[path] = (data, record)
