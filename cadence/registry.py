"""Finding sinks, and calling them so that each can harm only itself."""

import inspect
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
import pluggy

from cadence import disk, hookspecs, settings
from cadence.rules.text import shown

QUICK, SLOW, BACKGROUND = 0.5, 2.0, 5.0  # Seconds for a line or note, for an import or the store, and for an observer.
RETRY_IMPORT = 600
HOOKS = [name for name in vars(hookspecs) if name.startswith("cadence_")]
T = TypeVar("T")

_running: ContextVar["Sink | None"] = ContextVar("running", default=None)


class SinkError(Exception):
    """A sink raised, exited or ran out of time."""


class Sink:
    def __init__(self, name: str, load: Callable[[], object], version: str = "", *, ours: bool = False) -> None:
        self.name, self.load, self.version, self.ours = name, load, version, ours
        self.state = "disabled"
        self.hooks: list[str] = []
        self.in_order = anyio.Lock()
        self._overdue: dict[str, list[Any]] = {}

    async def call(self, label: str, function: Callable[[], Any], seconds: float) -> Any:
        """Run some of the sink's code on a thread, where even an async hook that blocks holds up nobody."""
        ended: list[tuple[Any, BaseException | None]] = []

        def run() -> None:
            _running.set(self)
            try:
                result = function()
                ended.append((anyio.run(_awaited, result, seconds) if inspect.isawaitable(result) else result, None))
            except BaseException as error:  # sys.exit too.
                ended.append((None, error))

        if self._overdue.get(label, True):  # Until a late call has ended, no more threads are spent on that hook.
            with anyio.move_on_after(seconds):
                await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
            self._overdue[label] = ended
        result, error = ended[0] if ended else (None, TimeoutError(f"no answer in {seconds:g} s"))
        if error:
            raise SinkError(self.blame(f"{label}: {type(error).__name__}: {error}")) from error
        return result

    def blame(self, fault: str) -> str:
        """Keep the fault for `cadence plugins`, and for the session to tell."""
        fault = shown(fault, 200)
        with suppress(OSError):
            disk.write_toml(disk.state_folder() / fault_file(self.name).name, {"fault": fault, "at": time.time()})
        return fault

    def last_fault(self) -> tuple[str, float]:
        with suppress(OSError, ValueError, TypeError, KeyError):
            if table := disk.read_toml(fault_file(self.name)):
                return shown(str(table["fault"]), 200), float(table["at"])
        return "", 0.0


class Registry:
    """The sinks in use: those installed, unless some are given."""

    def __init__(self, sinks: list[Sink] | None = None) -> None:
        self.sinks = sinks or []
        self._given = sinks is not None
        self._loaded_for: object = None
        self._manager = pluggy.PluginManager("cadence")
        self._manager.add_hookspecs(hookspecs)
        self._loading = anyio.Lock(fast_acquire=True)

    async def refresh(self) -> None:
        """Load the sinks, and again after one was installed, removed or switched."""
        disabled, folders = ((), []) if self._given else (settings.switches().disabled, sink_folders())
        async with self._loading:
            if self._loaded_for == (disabled, folders):
                return
            for plugin in self._manager.get_plugins():
                self._manager.unregister(plugin)
            self.sinks = self.sinks if self._given else list(_discover(folders))
            for sink in self.sinks:
                if sink.name not in disabled:
                    await self._register(sink)
            self._loaded_for = (disabled, folders)

    def implementers(self, hook: str) -> list[Sink]:
        """In pluggy's calling order."""
        by_name = {sink.name: sink for sink in self.sinks}
        return [by_name[found.plugin_name] for found in reversed(getattr(self._manager.hook, hook).get_hookimpls())]

    async def ask(self, sink: Sink, hook: str, seconds: float, **arguments: object) -> Any:
        """Call one sink. Pluggy's own call would stop at the first exception, and cannot time out."""
        for found in getattr(self._manager.hook, hook).get_hookimpls():
            if found.plugin_name == sink.name:
                return await sink.call(hook, partial(found.function, *map(arguments.get, found.argnames)), seconds)
        return None

    async def first(self, hook: str, expect: type[T] | tuple[type[T], ...], **arguments: object) -> T | None:
        for sink in self.implementers(hook):
            if (answer := await self.answer(sink, hook, expect, **arguments)) is not None:
                return answer
        return None

    async def answer(
        self, sink: Sink, hook: str, expect: type[T] | tuple[type[T], ...], **arguments: object
    ) -> T | None:
        """One sink's answer, or None if it passes or fails."""
        with suppress(SinkError):
            result = await self.ask(sink, hook, SLOW if sink.ours or hook == "cadence_history" else QUICK, **arguments)
            if result is not None and result is not False:
                if isinstance(result, expect):
                    return result
                sink.blame(f"{hook} returned a {type(result).__name__}")
        return None

    @property
    def has_store(self) -> bool:
        return bool(self.implementers("cadence_save"))

    async def store(self, hook: str, **arguments: object) -> Any:
        """Call the first sink that can save. Only that one is the store."""
        stores = self.implementers("cadence_save")
        return await self.ask(stores[0], hook, SLOW, **arguments) if stores else None

    def problems(self, since: float) -> list[str]:
        """The sinks that have failed lately. The store's faults are told where state is saved."""
        failed = [
            sink
            for sink in self.sinks
            if sink.state != "disabled"
            and (fault := sink.last_fault())[1] >= since
            and not fault[0].startswith(("cadence_load", "cadence_save"))
        ]
        return [f"the sink {shown(sink.name)} has a fault; `/commit-cadence doctor` says more" for sink in failed]

    async def _register(self, sink: Sink) -> None:
        sink.state = "failed"
        fault, at = sink.last_fault()
        if fault.startswith("import: TimeoutError") and time.time() - at < RETRY_IMPORT and not sink.ours:
            return  # Or every command hook would wait for it again.
        with suppress(SinkError):
            plugin = await sink.call("import", sink.load, SLOW * 3 if sink.ours else SLOW)
            try:
                sink.hooks = _check(self._manager, plugin)
                self._manager.register(plugin, sink.name)
                sink.state = "enabled"
            except Exception as error:
                sink.blame(" ".join(str(error).split()))
                if self._manager.get_name(plugin) == sink.name:
                    self._manager.unregister(name=sink.name)


class _Muffled(io.TextIOBase):
    def write(self, text: str) -> int:
        if (sink := _running.get()) and text.strip():
            sink.blame("it printed to stdout, which is discarded")
        return len(text)


def claim_stdout() -> io.BufferedWriter:
    """Take the real stdout for ourselves. Whatever a sink or its children print there is dropped."""
    ours = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    sys.stdout = _Muffled()
    return ours


def sinks_folder() -> Path:
    return disk.user_folder("data") / "sinks"


def sink_folders() -> list[str]:
    """One folder for each package that `cadence plugins install` has put there."""
    with suppress(OSError):
        return sorted(entry.path for entry in os.scandir(sinks_folder()) if not entry.name.startswith("."))
    return []


def _discover(folders: list[str]) -> Iterator[Sink]:
    from importlib import metadata

    # Last on the path, so that a sink's dependencies never replace ours.
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(str(sinks_folder()))] + folders
    points = [(point.module.startswith("cadence_plugins."), point) for point in metadata.entry_points(group="cadence")]
    # Pluggy calls the last registered first, so ours are the ones fallen back on. A namesake replaces one of ours.
    by_name = {
        point.name: (ours, point) for ours, point in sorted(points, key=lambda pair: (not pair[0], pair[1].name))
    }
    for ours, point in by_name.values():
        yield Sink(point.name, point.load, point.dist.version if point.dist else "", ours=ours)


def _check(manager: pluggy.PluginManager, plugin: object) -> list[str]:
    """The hooks that a sink implements. Raises ValueError for one that would never be called."""
    hooks = []
    for name in dir(plugin):
        if options := manager.parse_hookimpl_opts(plugin, name):
            hooks.append(hook := options.get("specname") or name)
            if hook not in HOOKS:
                raise ValueError(f"{hook} is not a hook; the nearest is {settings.nearest(hook, HOOKS)}")
            if options.get("wrapper") or options.get("hookwrapper"):
                raise ValueError(f"{hook} is a wrapper, but each sink is called alone")
        elif name.startswith("cadence_") and inspect.isroutine(getattr(plugin, name)):
            raise ValueError(f"{name} lacks @cadence.hookimpl")
    if ("cadence_load" in hooks) != ("cadence_save" in hooks):
        raise ValueError("a store needs both cadence_load and cadence_save")
    return hooks


def fault_file(name: str) -> Path:
    return disk.user_folder("state") / f"fault-{name.encode(errors='replace').hex()[:100]}.toml"


async def _awaited(awaitable: Any, seconds: float) -> Any:
    with anyio.fail_after(seconds):
        return await awaitable
