"""`cadence watch`: the rules' red and green lines, with no session behind them and nothing stored."""

import time

import anyio

from cadence import settings
from cadence.cli.terminal import Terminal
from cadence.rules import rhythm, turns, wording
from cadence.rules.facts import Event, Scene, Settings
from cadence.rules.state import State
from cadence.survey import FULL_PATIENCE, Survey


async def watch(tree: str, terminal: Terminal) -> None:
    def settings_of(folder: str) -> Settings:
        return settings.load(folder).settings._replace(enabled=True)  # Asking to watch outweighs `cadence off`.

    state, scene = State(), Scene(home=tree)
    terminal.print(terminal.paint("watching this working tree; Ctrl-C stops", "dim"))
    async with anyio.create_task_group() as watchers:
        survey = Survey(watchers)
        while True:
            event = Event("turn_end", "watch", time.time(), tree)
            sights = await survey.look(turns.begin(state, event, scene), settings_of, FULL_PATIENCE)
            outcome = rhythm.step(state, event, scene, sights, settings_of, time.time())
            state, reports, _ = rhythm.tell(outcome, event, settings.load(tree).problems)
            for report in reports:
                if report.text:
                    line = terminal.paint(wording.PREFIX + report.text, "green" if report.kind == "clean" else "red")
                    terminal.print(f"{terminal.paint(time.strftime('%H:%M:%S'), 'dim')} {line}")
            await anyio.sleep(max(0.5, 10 * (time.time() - event.at)))  # Git gets a tenth of the time at most.
