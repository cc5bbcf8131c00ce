"""Handing reports to the sinks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import anyio

from cadence.registry import BACKGROUND, Registry, Sink, SinkError
from cadence.rules.text import shown
from cadence.values import Line, Report

ADDITION_LIMIT = 2000
BACKLOG_LIMIT = 50
_OBSERVED_BY = {"dirty": "cadence_report", "clean": "cadence_report", "note": "cadence_report", "turn": "cadence_turn"}


@dataclass
class Delivery:
    lines: list[tuple[str, Line]] = field(default_factory=list)  # Each with the tree that it is about.
    note: str = ""
    reports: list[Report] = field(default_factory=list)  # What happened, for `observe` to pass on.


async def deliver(registry: Registry, reports: Iterable[Report], *, sidebar_open: bool) -> Delivery:
    """Call the hooks that the host is waiting for."""
    delivery, notes = Delivery(), []
    for report in reports:
        if report.kind == "note":
            if not (note := await _note(registry, report)):
                continue
            notes.append(note)
        elif report.kind != "turn":
            line = await registry.first("cadence_show", (Line, bool), report=report, sidebar_open=sidebar_open)
            if isinstance(line, Line):
                place = line.place if sidebar_open else "transcript"
                delivery.lines.append((report.root, replace(line, text=shown(str(line.text), 2000), place=place)))
        delivery.reports.append(report)
    delivery.note = "\n\n".join(notes)
    return delivery


def observers(registry: Registry, reports: Iterable[Report]) -> list[Sink]:
    hooks = {_OBSERVED_BY.get(report.kind) for report in reports}
    return [sink for sink in registry.sinks if sink.state == "enabled" and hooks.intersection(sink.hooks)]


async def observe(registry: Registry, sinks: Iterable[Sink], reports: list[Report]) -> None:
    """Call the hooks that nobody waits for. Each sink hears of things in the order that they happened."""

    async def tell(sink: Sink) -> None:
        async with sink.in_order:
            for report in reports:
                if hook := _OBSERVED_BY.get(report.kind):
                    with suppress(SinkError):
                        await registry.ask(sink, hook, BACKGROUND, report=report)

    async with anyio.create_task_group() as group:
        for sink in sinks:
            if sink.in_order.statistics().tasks_waiting < BACKLOG_LIMIT:
                group.start_soon(tell, sink)


async def _note(registry: Registry, report: Report) -> str:
    if not (note := await registry.first("cadence_note", str, report=report)):
        return ""
    additions = dict.fromkeys(registry.implementers("cadence_add_to_note"), "")

    async def add(sink: Sink) -> None:
        additions[sink] = (await registry.answer(sink, "cadence_add_to_note", str, report=report) or "")[
            :ADDITION_LIMIT
        ]

    async with anyio.create_task_group() as group:
        for sink in additions:
            group.start_soon(add, sink)
    return "\n".join(filter(None, [note, *additions.values()]))
