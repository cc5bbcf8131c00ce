"""Every command, with its help and an example."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from cadence.cli import commands, plugins
from cadence.cli.statusline import statusline
from cadence.rules.text import shown
from cadence.settings import nearest


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: {shown(message, 300)}; see `{self.prog} --help`\n")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices and value not in action.choices:
            self.error(f"`{value}` is not a command; the nearest is `{nearest(value, list(action.choices))}`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("commit-cadence", version("commit-cadence"))
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="cadence", description="Names what is still uncommitted.", epilog="example: cadence status")
    top.add_argument("--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version")
    add = partial(_command, top.add_subparsers(metavar="COMMAND", required=True))
    add("status", commands.status, "show the setting, and each uncommitted file", "status --json", json=True)
    add("on", partial(commands.switch, on=True), "turn the reminder on, in running sessions too", "on")
    add("off", partial(commands.switch, on=False), "turn the reminder off, in running sessions too", "off")
    add("log", commands.log, "show past reports, and whether commits followed", "log --json", json=True)
    add("watch", commands.watch, "show the red and green lines live, until Ctrl-C", "watch")
    add("statusline", statusline, "print a short segment for Claude Code's status line", "statusline")
    add("doctor", commands.doctor, "check each part, and name the fix for each fault", "doctor")
    add("config", commands.config, "show each setting, and the file it came from", "config")

    sinks = add("plugins", plugins.show, "list, switch, install and uninstall sinks", "plugins --json", json=True)
    add_sink = partial(_command, sinks.add_subparsers(metavar="ACTION"))
    for action, enabled in (("enable", True), ("disable", False)):
        switch = partial(plugins.switch, enabled=enabled)
        add_sink(action, switch, f"{action} a sink", f"plugins {action} model-note").add_argument(
            "name", metavar="NAME"
        )
    install = add_sink("install", plugins.install, "install a sink", "plugins install ./my-sink")
    install.add_argument("spec", metavar="SPEC", help="a folder, a wheel, or anything else that pip takes")
    uninstall = add_sink("uninstall", plugins.uninstall, "remove a sink", "plugins uninstall my-sink")
    uninstall.add_argument("spec", metavar="SPEC", help="the sink's name, or its package's")

    hook = add("run-hook", commands.run_hook, "answer one Claude Code hook: JSON in, JSON out", "run-hook Stop")
    hook.add_argument("event", metavar="EVENT", help="the hook event's name")
    add("serve", commands.serve, "answer the plugin's bridge, one JSON line at a time", "serve < requests.jsonl")
    return top


def _command(
    group: "argparse._SubParsersAction[_Parser]",
    name: str,
    run: Callable[..., int | None],
    summary: str,
    example: str,
    *,
    json: bool = False,
) -> _Parser:
    description = f"{summary[0].upper()}{summary[1:]}."
    command = group.add_parser(name, help=summary, description=description, epilog=f"example: cadence {example}")
    command.set_defaults(run=run)
    if json:
        command.add_argument(
            "--json", dest="as_json", action="store_true", default=argparse.SUPPRESS, help="print JSON"
        )
    return command
