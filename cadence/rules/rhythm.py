"""(state, event, what git saw) -> (state, what happened): when to report, remind and close."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from cadence.rules import authorship, turns, wording
from cadence.rules.facts import Change, Event, Fault, Scene, Settings, Sight, Snapshot, Whose
from cadence.rules.state import Finding, Ledger, Session, State, View
from cadence.rules.text import digest
from cadence.values import File, Happening, Report

REPORT_FILES = 200
LOOKS_PER_INTERVAL = 10  # How often a long turn is sampled, to learn when its shell commands began a change.


class Outcome(NamedTuple):
    state: State
    reports: list[Report]
    cleared: list[str]  # The trees whose red entries go now.


def owes_note(session: Session, event: Event) -> bool:
    """Whether this event should carry a note, if git confirms it. Ask before `turns.begin`."""
    carries = event.kind == "prompt" or (event.kind == "tool" and session.late)
    return carries and not turns.is_held(session, event) and any(v.note == "owed" for v in session.views.values())


def step(
    state: State,
    event: Event,
    scene: Scene,
    sights: Mapping[str, Sight],
    settings: Callable[[str], Settings],
    now: float,
) -> Outcome:
    owed, held = owes_note(state.session, event), turns.is_held(state.session, event)
    due = event.is_due(state.session.due)
    session, ledgers = turns.begin(state, event, scene, sights)
    trees = [_Tree(tree, session, ledgers[tree], event, settings(tree)) for tree in session.views]
    for tree in trees:
        tree.step(sights.get(tree.folder), now, remind=owed, nudge=due and not held)

    if session.opened and (event.kind == "prompt" or due or not session.due):
        late = owed and not due and any(tree.view.note == "owed" and tree.folder not in sights for tree in trees)
        next_look = min((tree.next_look for tree in trees if tree.next_look), default=0.0)
        session = session._replace(late=late, due=event.at if late else next_look)
    session = session._replace(views={tree.folder: tree.view for tree in trees if not tree.finished})
    return Outcome(
        turns.finish(State(session, {tree.folder: tree.ledger for tree in trees}), event),
        [report for tree in trees for report in tree.reports],
        [tree.folder for tree in trees if tree.cleared],
    )


def tell(outcome: Outcome, event: Event, problems: Iterable[str]) -> Outcome:
    """Give the person each problem once a session, at a turn's end."""
    session = outcome.state.session
    fresh = tuple(text for text in dict.fromkeys([*session.untold, *problems]) if digest(text) not in session.told)
    reports = outcome.reports
    if event.kind == "turn_end":
        reports = reports + [Report("fault", text, event.session, session.home, event.at) for text in fresh]
        session = session._replace(untold=(), told=(*session.told, *map(digest, fresh))[-100:])
    else:
        session = session._replace(untold=fresh)
    return outcome._replace(state=outcome.state._replace(session=session), reports=reports)


class _Tree:
    """One event's effect on one tree."""

    snapshot: Snapshot

    def __init__(self, folder: str, session: Session, ledger: Ledger, event: Event, settings: Settings) -> None:
        self.folder, self.session, self.event, self.settings = folder, session, event, settings
        self.ledger, self.view = ledger, session.views[folder]
        self.reports: list[Report] = []
        self.cleared = self.finished = False
        self.where = wording.where(folder, session.home)
        self.interval = settings.long_turn_minutes * 60 if settings.enabled else 0
        self.next_look = self.interval and event.at + self.interval / LOOKS_PER_INTERVAL

    def step(self, sight: Sight | None, now: float, *, remind: bool, nudge: bool) -> None:
        event, guest = self.event, self.folder != self.session.home
        if event.kind == "turn_end" or (event.kind == "prompt" and self.session.prompted == event.at):
            self.view = self.view._replace(nudged="")
        if event.cause in ("compact", "undelivered") and self.view.note == "sent" and self._has_own_work(assumed=True):
            self.view = self.view._replace(note="owed")
        self._sweep()

        dropped = not self.settings.enabled or (guest and isinstance(sight, Fault) and sight.kind == "gone")
        if dropped:
            self._close()
        elif isinstance(sight, Fault):
            self._fail(sight)
        elif sight:
            self._observe(sight, now)
            if event.kind == "turn_end":
                self._report()
            if remind and self.view.note == "owed":
                self._remind()
            if nudge and self.interval:
                self._nudge()
        # A tree that the session merely worked in is let go when nothing more is owed for it.
        idle = self.view == View() and (dropped or isinstance(sight, Snapshot))
        passing = guest and self.folder != self.session.entered
        self.finished = event.kind == "turn_end" and not event.busy and passing and idle

    def _observe(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot = snapshot
        self.ledger = authorship.observe(self.ledger, snapshot, now)._replace(timeouts=0, retry_at=0.0)
        if self.event.kind == "turn_end" and not self.session.prompted and self.event.prompted is None:
            self.ledger = authorship.assume(self.ledger, self.session.author)

    def _fail(self, fault: Fault) -> None:
        if fault.kind == "slow" and self.event.at >= self.ledger.retry_at:
            pause = min(60 * 2 ** min(self.ledger.timeouts, 10), 900)
            self.ledger = self.ledger._replace(timeouts=self.ledger.timeouts + 1, retry_at=self.event.at + pause)
        if self.event.kind == "turn_end" and self.view.fault != digest(fault.cause):
            self.view = self.view._replace(fault=digest(fault.cause))
            text = wording.unknown(fault.cause, self.where)
            self.reports.append(Report("fault", text, self.event.session, self.folder, self.event.at))

    def _report(self) -> None:
        snapshot, view, at = self.snapshot, self.view._replace(fault=""), self.event.at
        self.view = view
        if snapshot.changes or snapshot.operation:
            mixed = "\0".join(change.path for change in self._piles["mixed"])
            mixed = mixed and digest(mixed)
            # A finding that was taken back is another session's word, which is not enough for this one's own work.
            untold = not view.reported_at and self._has_own_work()
            if snapshot.digest != view.finding.digest or (mixed and mixed != view.mixed) or untold:
                since = view.finding.since or min((mark.since for mark in self.ledger.marks.values()), default=at)
                finding = Finding(snapshot.digest, since, "standing" if self._sidebar_open else view.finding.red)
                self.view = view._replace(
                    finding=finding, reported_at=at, mixed=mixed, operation=snapshot.operation, note="owed"
                )
                self.ledger = self.ledger._replace(finding=finding._replace(red=finding.red or self.ledger.finding.red))
                self._say("dirty", wording.dirty(snapshot, self._piles, self.where))
        else:
            if view.finding.digest:
                stashed = self.ledger.stashed_at > max(view.reported_at, view.finding.since)
                self._say("clean", wording.clean(self.where, stashed=stashed))
            self._close()
        self._say("turn", "")

    def _close(self) -> None:
        def closed(finding: Finding) -> Finding:
            return Finding(red="stale" if finding.red else "")

        self.view = View(closed(self.view.finding))
        self.ledger = self.ledger._replace(finding=closed(self.ledger.finding))
        self._sweep()

    def _sweep(self) -> None:
        """Clear old red entries. A closed sidebar would ignore that, so until it opens they stay stale."""
        if self._sidebar_open and self.view.finding.red == "stale":
            self.cleared = True
            self.view = self.view._replace(finding=self.view.finding._replace(red=""))
            if self.ledger.finding.red == "stale":
                self.ledger = self.ledger._replace(finding=self.ledger.finding._replace(red=""))

    def _remind(self) -> None:
        # A clean tree may be dirty again by the turn's end, and an operation begun since the report may be over.
        if self.snapshot.changes and self.snapshot.operation in ("", self.view.operation):
            self._note()

    def _nudge(self) -> None:
        view, head, at = self.view, self.snapshot.head or "unborn", self.event.at
        if view.nudged not in ("", head):
            self.view = view = view._replace(nudged="", committed_at=at)
        ages = [self.ledger.marks[change.path].since for change in self._piles["session"] if change.kind == "work"]
        if view.nudged or not ages or not wording.can_commit(self.snapshot) or self.reports:
            return
        deadline = max(min(ages), self.session.prompted, view.committed_at) + self.interval
        if at < deadline:
            self.next_look = min(self.next_look, deadline)
        else:
            self.view = view._replace(nudged=head)
            self._note()

    def _note(self) -> None:
        self.view = self.view._replace(note="sent")
        name_root = self.folder != self.session.home or not self.snapshot.root == self.session.start == self.event.cwd
        self._say("note", wording.note(self.snapshot, self._piles, name_root=name_root))

    def _say(self, kind: Happening, text: str) -> None:
        snapshot, event = self.snapshot, self.event
        facts = (snapshot.total, self._files, self.view.finding.since, snapshot.head, snapshot.branch)
        self.reports.append(Report(kind, text, event.session, self.folder, event.at, *facts))

    def _has_own_work(self, *, assumed: bool = False) -> bool:
        author = self.session.author
        return any(
            author in mark.authors or (assumed and author in mark.assumed) for mark in self.ledger.marks.values()
        )

    def _whose(self, path: str) -> Whose:
        return authorship.whose(self.ledger.marks.get(path), self.session.author)

    @cached_property
    def _piles(self) -> wording.Piles:
        piles: dict[Whose, list[Change]] = {"session": [], "mixed": [], "outside": [], "unclear": []}
        for change in self.snapshot.changes:
            piles[self._whose(change.path) if change.path in self.ledger.marks else "unclear"].append(change)
        return piles

    @cached_property
    def _files(self) -> tuple[File, ...]:
        listed = wording.work_first(self.snapshot.changes, REPORT_FILES)
        return tuple(File(change.path, change.state, self._whose(change.path), change.kind) for change in listed)

    @property
    def _sidebar_open(self) -> bool:
        return self.event.sidebar == "open"
