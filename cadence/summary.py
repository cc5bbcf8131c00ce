"""Summing up an event in the session's pulse."""

from collections.abc import Mapping

from cadence import pulse
from cadence.rules.facts import Event, Fault, Sight, Snapshot
from cadence.rules.rhythm import Outcome


def take_pulse(event: Event, outcome: Outcome, sights: Mapping[str, Sight], active: list[str]) -> None:
    session, ledgers = outcome.state
    old = pulse.read(event.session)
    new = old._replace(
        session=event.session,
        host=event.host,
        home=session.home,
        entered=session.entered,
        trees=tuple(session.views),
        due=session.due,
        door=event.door,
        ended=(event.cause or "other") if event.kind == "end" else "",
    )
    if sights and sights.keys() >= set(active):
        totals = [sight.total for sight in sights.values() if isinstance(sight, Snapshot)]
        since = min((mark.since for ledger in ledgers.values() for mark in ledger.marks.values()), default=0.0)
        failed = any(isinstance(sight, Fault) and tree in active for tree, sight in sights.items())
        new = new._replace(
            files=-1 if failed else sum(totals), since=since or (old.since if old.files > 0 else event.at)
        )
    if event.kind == "turn_end":
        new = new._replace(last_turn=_account(outcome, sights, active))
    if new != old:
        pulse.write(new)


def _account(outcome: Outcome, sights: Mapping[str, Sight], active: list[str]) -> str:
    """What a turn's end said, or why it said nothing."""
    if any(report.kind != "turn" for report in outcome.reports):
        return "it showed a line"
    if not outcome.state.ledgers:
        return "it said nothing, as the session is in no repository"
    if not active:
        return "it said nothing, as commit-cadence was off"
    if any(isinstance(sight, Fault) for sight in sights.values()):
        return "it said nothing, as git failed in a way that was already told"
    if any(view.finding.digest for view in outcome.state.session.views.values()):
        return "it said nothing, as the same paths were already reported"
    return "it said nothing, as the working tree was clean"
