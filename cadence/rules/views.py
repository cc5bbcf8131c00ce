"""What an event makes one session say about one tree."""

from dataclasses import replace
from typing import NamedTuple

from cadence.events import Event, Origin, TurnEnded
from cadence.rules import findings, note, reminders, sessions, wording
from cadence.rules.facts import Facts, Settings
from cadence.rules.reminders import Chance
from cadence.rules.reports import WHOSE, File, Happening, Report
from cadence.rules.snapshot import Fault, Snapshot
from cadence.rules.state import Finding, Ledger, Session, View
from cadence.rules.text import digest
from cadence.rules.work import Viewer, Work, work_of

REPORT_FILES = 200


class TreeStep(NamedTuple):
    """What one event does in one tree: the work as the session sees it, its view, and what it says."""

    tree: str
    settings: Settings
    work: Work
    view: View
    reports: tuple[Report, ...] = ()


def begin(session: Session, event: Event, tree: str, ledger: Ledger, facts: Facts) -> TreeStep:
    """A session that is new to a tree inherits its finding, so that the person is not told twice."""
    ended = sessions.ended_authors(ledger, facts) - {session.author}
    work = work_of(ledger, Viewer(session.author, ended, event.origin.owns_everything))
    return TreeStep(tree, facts.settings[tree], work, session.views.get(tree, View(ledger.finding)))


def advance(
    tree_step: TreeStep, session: Session, event: Event, measured: Snapshot | Fault | None, chance: Chance | None
) -> TreeStep:
    reminder = reminders.advance(tree_step.view.reminder, event, tree_step.work)
    tree_step = tree_step._replace(view=tree_step.view._replace(reminder=reminder))
    where = wording.where(tree_step.tree, session.home)
    match event, measured:
        case TurnEnded(), Fault() as fault:
            return _with_fault(tree_step, event.origin, wording.unknown(fault.cause, where))
        case TurnEnded(), Snapshot():
            return _with_line(tree_step, event.origin, where)
        case _, Snapshot() as snapshot if _can_give_note(tree_step, snapshot, chance):
            return _with_note(tree_step, event.origin, session)
    return tree_step


def is_due_a_note(tree_step: TreeStep, chance: Chance) -> bool:
    return reminders.is_due(tree_step.view.reminder, tree_step.work, tree_step.settings, chance)


def _can_give_note(tree_step: TreeStep, snapshot: Snapshot, chance: Chance | None) -> bool:
    """Whether a note is due, and the snapshot covers every file that it would invite the model to commit."""
    if chance is None or not is_due_a_note(tree_step, chance):
        return False
    return all(snapshot.covers(path) for path in note.invited_files(tree_step.work))


def has_open_finding(view: View) -> bool:
    return view.finding is not None and view.finding.is_open


def _with_fault(tree_step: TreeStep, origin: Origin, text: str) -> TreeStep:
    """The finding stands while git fails, and each cause is told once."""
    if tree_step.view.fault == digest(text):
        return tree_step
    report = Report.of("fault", text, origin, tree_step.tree)
    return tree_step._replace(view=tree_step.view._replace(fault=digest(text)), reports=(report,))


def _with_line(tree_step: TreeStep, origin: Origin, where: str | None) -> TreeStep:
    ledger, before = tree_step.work.ledger, tree_step.view._replace(fault=None)
    assert ledger.scanned is not None  # A turn's end scans the whole tree.
    # The ledger's time is used, and not our snapshot's, since another session may have scanned later.
    view, line = findings.at_turn_end(before, tree_step.work, ledger.scanned, where)

    finding = view.finding or before.finding  # A clean tree's reports tell of the finding that has just closed.
    turn_report = _report(tree_step, origin, "turn", "", finding)
    if line is None:
        return tree_step._replace(view=view, reports=(turn_report,))
    work = tree_step.work._replace(ledger=ledger._replace(finding=view.finding))
    line_report = replace(turn_report, kind=line.kind, text=line.text)
    return tree_step._replace(work=work, view=view, reports=(line_report, turn_report))


def _with_note(tree_step: TreeStep, origin: Origin, session: Session) -> TreeStep:
    root = tree_step.work.ledger.checkout.root
    is_root_obvious = root == session.home == session.start_folder == origin.cwd
    text = note.text(tree_step.work, is_asked_for=tree_step.settings.ask_for_commits, names_root=not is_root_obvious)
    reminder = reminders.offered(tree_step.view.reminder, tree_step.work, origin.at)
    report = _report(tree_step, origin, "note", text, tree_step.view.finding)
    return tree_step._replace(view=tree_step.view._replace(reminder=reminder), reports=(report,))


def _report(tree_step: TreeStep, origin: Origin, kind: Happening, text: str, finding: Finding | None) -> Report:
    work = tree_step.work
    listed = wording.foremost(work.items, REPORT_FILES)
    return replace(
        Report.of(kind, text, origin, tree_step.tree),
        count=work.total,
        files=tuple(File(item.path, item.mark.change.state, WHOSE[item.verdict], item.kind) for item in listed),
        since=finding.since if finding else 0.0,
        head=work.ledger.checkout.head or "",
        branch=work.ledger.checkout.branch or "",
        verdicts={item.path: item.verdict for item in listed},
    )
