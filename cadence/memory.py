"""Loading and saving state through the store sink, and carrying on when that fails."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import anyio
from fasteners import InterProcessLock

from cadence import disk, records
from cadence.records import Stored
from cadence.registry import Registry, SinkError
from cadence.rules.state import Ledger, Session, State
from cadence.rules.text import digest


class _Held(NamedTuple):
    record: object
    value: Any
    unsaved: bool = False  # It exists only in this process.


class Memory:
    """A record lives in the store; failing that, in the spare folder; failing that, in this process."""

    def __init__(self, registry: Registry) -> None:
        self.problems: dict[str, str] = {}  # One message for each kind of trouble.
        self._registry = registry
        self._turnstile = anyio.Lock(fast_acquire=True)
        self._held: dict[str, _Held] = {}
        self._protected: set[str] = set()  # Records in the store that must not be replaced.

    @asynccontextmanager
    async def locked(self, seconds: float) -> AsyncIterator[None]:
        """Keep out other tasks, in the order that they came, and other processes. Raises TimeoutError."""
        async with self._turnstile:
            lock = None
            # Where no lock can be made, saving fails too, and says so.
            with anyio.fail_after(seconds), suppress(OSError, RuntimeError):
                path = disk.state_folder() / "lock"
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
                wanted = InterProcessLock(path)
                while not wanted.acquire(blocking=False):
                    await anyio.sleep(0.002)
                lock = wanted
            try:
                yield
            finally:
                if lock:
                    lock.release()

    async def session(self, session_id: str) -> Session:
        return await self._load(Session, _key("sessions", session_id))

    async def ledgers(self, trees: Iterable[str]) -> dict[str, Ledger]:
        return {tree: await self._load(Ledger, _key("trees", tree)) for tree in dict.fromkeys(trees) if tree}

    async def save(self, session_id: str, state: State) -> None:
        with anyio.CancelScope(shield=True):
            for key, value in _by_key(session_id, state).items():
                if key not in self._held or value != self._held[key].value:
                    await self._save(key, value)

    def forget_others(self, session_id: str, state: State) -> None:
        """An event is over: let go of its problems, and of records that can be loaded again."""
        keys = _by_key(session_id, state)
        self._held = {key: held for key, held in self._held.items() if key in keys or held.unsaved}
        self.problems.clear()

    async def _load(self, kind: type[Stored], key: str) -> Stored:
        value = kind()
        if key in self._held and self._held[key].unsaved:
            return self._held[key].value  # type: ignore[no-any-return]
        self._protected.discard(key)
        try:
            value = self._parse(kind, key, await self._registry.store("cadence_load", key=key))
        except records.NewerFormatError:
            self._protected.add(key)
            self.problems["newer"] = "stored state comes from a newer release and is left as it is; update to use it"
        except (SinkError, ValueError) as error:
            self._held.pop(key, None)
            if isinstance(error.__cause__ if isinstance(error, SinkError) else error, ValueError):
                self.problems["damaged"] = "stored state was damaged, so it starts afresh"
            else:
                self._protected.add(key)
                self._complain(error)
        with suppress(OSError, ValueError, records.NewerFormatError):
            if spare := disk.read_toml(disk.spare_folder() / key.replace("/", "-")):
                value = self._parse(kind, key, spare)
        return value

    def _parse(self, kind: type[Stored], key: str, record: Mapping[str, Any] | None) -> Stored:
        if key not in self._held or self._held[key].record != record:
            self._held[key] = _Held(record, kind() if record is None else records.parse(kind, record))
        return self._held[key].value  # type: ignore[no-any-return]

    async def _save(self, key: str, value: Session | Ledger) -> None:
        record, stored = records.dump(value), False
        if self._registry.has_store and key not in self._protected:
            try:
                await self._registry.store("cadence_save", key=key, record=record)
                stored = True
            except SinkError as error:
                self._complain(error)
        with suppress(OSError):
            spare = disk.spare_folder() / key.replace("/", "-")
            if stored:
                spare.unlink(missing_ok=True)
            elif self._registry.has_store:
                spare.parent.mkdir(0o700, exist_ok=True)
                disk.write_toml(spare, record)
                disk.prune(spare.parent)
                stored = True
        self._held[key] = _Held(record, value, unsaved=not stored)

    def _complain(self, error: Exception) -> None:
        reason = getattr(error.__cause__, "strerror", None) or error
        self.problems.setdefault("store", f"state cannot be stored ({reason}), so it is kept only for now")


def _key(kind: str, name: str) -> str:
    return f"{kind}/{digest(name)}"


def _by_key(session_id: str, state: State) -> dict[str, Session | Ledger]:
    """Trees come first: killed in between, a session repeats its line, and the finding is not lost."""
    ledgers = {_key("trees", tree): ledger for tree, ledger in state.ledgers.items()}
    return {**ledgers, _key("sessions", session_id): state.session}
