"""When a session's turns open and close, and which trees it follows."""

from collections.abc import Iterable

from cadence.rules.facts import Event, Scene
from cadence.rules.state import DETAIL_LIMIT, Ledger, Session, State, Turn, View
from cadence.rules.text import digest

TREE_LIMIT = 8
ABANDONED = 24 * 3600  # A turn this old is closed, even if its host cannot be shown to be dead.


def is_held(session: Session, event: Event) -> bool:
    """Whether a note must wait. Ask before `begin`: a prompt that finds its turn open follows an Esc."""
    busy = session.busy if event.busy is None else event.busy
    cut_short = session.interrupted or (_opened(session, event) not in (0, event.prompted) and not session.busy)
    return event.hold or busy or (event.kind == "prompt" and cut_short)


def begin(state: State, event: Event, scene: Scene, found: Iterable[str] = ()) -> State:
    """Bring the session up to the event, and record its turn in each tree that it follows."""
    session = state.session
    opened, prompted = _opened(session, event), session.prompted
    start = event.at if event.kind == "prompt" else event.prompted or 0.0
    if start > session.closed or event.kind == "prompt":
        # A prompt that only interjects leaves a long turn's clock running.
        prompted = prompted if opened and (event.hold or event.kind != "prompt") else start
        opened = opened or start
    entered = scene.entered if event.entered or scene.entered else session.entered
    session = session._replace(
        author=session.author or digest(event.session),
        began=session.began or event.at,
        start=event.project or session.start or event.cwd,
        home=scene.home,
        entered=entered if entered != scene.home else "",
        host=event.host,
        opened=opened,
        prompted=prompted,
        interrupted=session.interrupted and event.kind != "prompt",
    )
    named = [scene.home, session.entered, scene.visited, scene.wrote_in]
    session = _follow(session, state, [*named, *found])
    ledgers = {tree: _join(state.ledgers.get(tree, Ledger()), tree, session, event, scene) for tree in session.views}
    # Whoever is at work in a tree may have been at work in a submodule of it that has only now been found.
    others = [turn for turn in ledgers.get(scene.home, Ledger()).turns if turn.author != session.author]
    for tree in ledgers.keys() - {*state.session.views, *named}:
        guests = (turn._replace(end=turn.end or event.at, named={}) for turn in others)
        ledgers[tree] = ledgers[tree]._replace(turns=(*ledgers[tree].turns, *guests))
    return State(session, ledgers)


def finish(state: State, event: Event) -> State:
    """Close the turn if the event ends it, once its last snapshot has been credited."""
    session = state.session
    if event.kind in ("turn_end", "end") and event.at >= session.prompted:
        busy = bool(event.busy) and event.kind == "turn_end"  # A subagent keeps the turn open.
        session = session._replace(busy=busy, interrupted=event.interrupted, late=False, due=0.0)
        if not busy:
            session = session._replace(opened=0.0, closed=event.at)

    def settled(tree: str, ledger: Ledger) -> Ledger:
        away, end = _is_away(session, tree), 0.0 if session.opened else event.at
        turns = [
            t._replace(away=away, end=end) if (t.author, t.end) == (session.author, 0) else t for t in ledger.turns
        ]
        return ledger._replace(turns=tuple(turn for turn in turns if not 0 < turn.end <= ledger.seen)[-100:])

    return State(session, {tree: settled(tree, ledger) for tree, ledger in state.ledgers.items()})


def _opened(session: Session, event: Event) -> float:
    """When the open turn began. A turn does not outlive its host."""
    survives = event.host == session.host and event.cause != "resume" and event.at - session.opened < ABANDONED
    return session.opened if survives else 0.0


def _is_away(session: Session, tree: str) -> bool:
    return bool(session.entered) and tree == session.home


def _follow(session: Session, state: State, trees: Iterable[str]) -> Session:
    views, untold = dict(session.views), session.untold
    for tree in trees:
        if not tree or tree in views:
            continue
        if len(views) < TREE_LIMIT or tree in (session.home, session.entered):
            views[tree] = View(finding=state.ledgers.get(tree, Ledger()).finding)  # Takes back an open finding.
        elif (notice := f"only {TREE_LIMIT} working trees are measured at once; more have changed") not in untold:
            untold += (notice,)
    return session._replace(views=views, untold=untold)


def _join(ledger: Ledger, tree: str, session: Session, event: Event, scene: Scene) -> Ledger:
    turns, mine = [], None
    for turn in ledger.turns:
        own = turn.author == session.author
        if own and not turn.end and turn.start == session.opened:
            mine = turn
        elif not turn.end and (own or turn.host in scene.dead_hosts or event.at - turn.start > ABANDONED):
            # Nobody saw it end, so it ends at its last sign of life.
            turns.append(turn._replace(end=max(turn.start, ledger.seen, *turn.named.values())))
        else:
            turns.append(turn)
    if session.opened:
        mine = mine or Turn(session.author, session.opened, host=session.host, away=_is_away(session, tree))
        if event.kind == "tool" and tree == scene.wrote_in and len(mine.named) < DETAIL_LIMIT:
            mine = mine._replace(named={**mine.named, scene.wrote: event.at})
        turns.append(mine)
    return ledger._replace(turns=tuple(turns))
