"""State as plain tables, and back.

A field that is missing reads as its default, so adding one is safe. Any other change to
`cadence.rules.state` needs a new FORMAT and a migration here.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from cadence.rules.state import Mark

FORMAT = 1
Stored = TypeVar("Stored", bound=tuple[Any, ...])

# TOML cannot hold the surrogates that stand for bytes which are not UTF-8.
_UNSAFE = re.compile("[%\ud800-\udfff]")
_ESCAPED = re.compile("%([0-9a-f]{4})")


class NewerFormatError(Exception):
    """A later release wrote this record."""


def dump(value: tuple[Any, ...]) -> dict[str, Any]:
    return {"format": FORMAT, **_plain(value)}


def parse(kind: type[Stored], record: Mapping[str, Any]) -> Stored:
    """Raises ValueError for a record that is not ours."""
    try:
        if record["format"] > FORMAT:
            raise NewerFormatError
        value: Stored = _typed(kind, record)
    except (TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError("not a record of ours") from error
    return value


def escape(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):04x}", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, Mark):  # There may be thousands, and one string reads far faster than a table.
        stamp, base, since, batch, authors, assumed = value
        return f"{stamp}|{escape(base)}|{since}|{batch}|{' '.join(sorted(authors))}|{' '.join(sorted(assumed))}"
    if hasattr(value, "_fields"):
        return {name: _plain(item) for name, item in value._asdict().items() if item != value._field_defaults.get(name)}
    if isinstance(value, Mapping):
        return {escape(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _typed(kind: Any, data: Any) -> Any:
    if kind is Mark:
        stamp, base, since, batch, authors, assumed = data.split("|")
        people = frozenset(authors.split()), frozenset(assumed.split())
        return Mark(stamp, unescape(base), _finite(since), _finite(batch), *people)
    if hasattr(kind, "_fields"):
        return kind(**{name: _typed(kind.__annotations__[name], data[name]) for name in kind._fields if name in data})
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Mapping:
        return {unescape(key): _typed(parts[1], item) for key, item in data.items()}
    if origin is tuple:
        return tuple(_typed(parts[0], item) for item in data)
    if kind is float:
        return _finite(data)
    if not (data in parts if origin is Literal else isinstance(data, kind)):
        raise TypeError
    return unescape(data) if kind is str else data


def _finite(data: Any) -> float:
    if not math.isfinite(number := float(data)):
        raise TypeError
    return number
