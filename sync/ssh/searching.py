"""One search of several machines at once."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import tzinfo
from typing import Annotated

import msgspec
from msgspec.structs import asdict, replace

from ...core.errors import MwError
from ...core.ids import Ref, far_id
from ...recall.search import Hit, Scope, search
from ...recall.search.query import Query, parse
from ...recall.search.records import Matching, Method, Ranking
from ...store.database import Store
from ...store.sources import SOURCES, source_of
from .connection import Connection, Warn
from .machines import Machine, Plan, from_home, label_of, own_machine
from .scripts import SERVE
from .wire import GarbledError


class Search(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `recall.search`."""

    query: str
    scope: Scope
    limit: int = 20
    matching: Matching = "words"
    method: Method = "keyword"
    ranking: Ranking = "default"
    use_feedback: bool = False
    explain: bool = False
    context: int = 0


class Question(msgspec.Struct, frozen=True):
    search: Search
    # The name that it was asked by, or None for all that its store holds.
    asked_as: str | None
    home: str
    zone: str | None
    utc_offset: Annotated[int, msgspec.Meta(gt=-86400, lt=86400)]


class Found(msgspec.Struct):
    hit: Hit
    uid: str
    # Where it was recorded.
    machine: str
    # Whose store it is in, unless that is ours.
    remote: str | None = None

    @property
    def ref(self) -> str:
        return far_id(self.hit.ref, self.remote)

    def fields(self) -> dict[str, object]:
        """Another store's ids are text, which no command takes for an id of this one."""
        own = asdict(self.hit) | {"ref": self.ref, "machine": self.machine, "remote": self.remote}
        if self.remote:
            session = self.hit.session_id and far_id(f"s:{self.hit.session_id}", self.remote)
            own |= {"id": far_id(self.hit.id, self.remote), "session_id": session}
        return own


class Answer(msgspec.Struct):
    machine: str
    found: list[Found]


def search_machines(
    current_store: Callable[[], Store], plan: Plan, question: Question, zone: tzinfo | None, warn: Warn
) -> list[Found]:
    """Best first. A machine that fails or is late costs a warning."""
    asked, is_all = question.search, None in plan.labels
    with ThreadPoolExecutor(len(plan.remote) or 1) as pool, ExitStack() as stopping:
        pending = {}
        for machine in plan.remote:
            try:
                connection = Connection(machine, SERVE, warn, may_ask=False)
            except MwError as error:
                warn(str(error))
                continue
            stopping.callback(connection.stop)
            its_question = replace(question, asked_as=None if is_all else machine.name)
            pending[machine] = pool.submit(_ask, connection, its_question)
        store = current_store()
        labels = {None} if is_all else {label and label.lower() for label in plan.labels}
        found = _stored(store, asked, labels, zone)
        answers: dict[Machine, Answer] = {}
        for machine, future in pending.items():
            try:
                answers[machine] = future.result()
            except MwError as error:
                warn(f"{error}; it was not searched")
    if not is_all:
        # What has come here from those machines, whichever name it carries.
        theirs = [answers[each].machine if each in answers else label_of(store, each) for each in plan.remote]
        others = {label.lower() for label in theirs if label} - labels - {own_machine(store.data).lower()}
        found += _stored(store, asked, others, zone)
    for answer in answers.values():
        found += [each for each in answer.found if not _was_removed(store, each)]
    once: dict[tuple[str, str], Found] = {}
    for each in found:
        once.setdefault((each.hit.source, each.uid), each)
    return sorted(once.values(), key=_merit, reverse=True)[: _limit(asked, zone)]


def answer(store: Store, question: Question, zone: tzinfo | None) -> Answer:
    """The asked machine's part."""
    own, asked = own_machine(store.data), question.search
    labels = {None} if question.asked_as is None else {own.lower(), question.asked_as.lower()}
    cwd = asked.scope.cwd
    places = {cwd, cwd and os.path.expanduser(from_home(cwd, question.home))}
    searches = [replace(asked, scope=replace(asked.scope, cwd=place)) for place in places]
    return Answer(own, [found for each in searches for found in _stored(store, each, labels, zone)])


def _stored(store: Store, asked: Search, labels: Iterable[str | None], zone: tzinfo | None) -> list[Found]:
    found = []
    for label in labels:
        with store.reading():
            arguments = asdict(replace(asked, scope=replace(asked.scope, machine=label)))
            for hit in search(store, **arguments, zone=zone):
                sql = f"SELECT uid, machine FROM {source_of(hit.id).table} WHERE id = ?"
                found.append(Found(hit, *store.row(sql, Ref.of(hit.id).row)))
    return found


def _ask(connection: Connection, question: Question) -> Answer:
    with connection.in_use() as wire:
        connection.greet()
        wire.send("search", question)
        its_answer = wire.receive("found", Answer)
        for each in its_answer.found:
            source, hit = SOURCES.get(each.hit.source), each.hit
            if not (source and source.first_id <= hit.id <= source.last_id and hit.created_at.tzinfo):
                raise GarbledError("a hit has no proper id or time")
            hit.ref, each.remote = str(Ref.of(hit.id)), connection.machine.name
        return its_answer


def _limit(asked: Search, zone: tzinfo | None) -> int:
    if asked.matching in ("exact", "regex"):
        return asked.limit
    return parse(asked.query, Query([], asked.scope, asked.limit, asked.ranking), zone).limit


def _was_removed(store: Store, found: Found) -> bool:
    return bool(store.row("SELECT 1 FROM tombstones WHERE uid = ?", found.uid))


def _merit(found: Found) -> tuple[object, ...]:
    # A machine with no full match offers loose ones, which one store would not have put first.
    hit = found.hit
    return not hit.loose, round(hit.score + (hit.feedback.nudge if hit.feedback else 0), 3), hit.created_at
