"""Cutting the middle out of long output that nothing relies on. It deletes no row, and is local."""

from typing import NamedTuple

import msgspec

from ..core import styled
from ..core.ids import Ref
from ..core.records import now_ms
from ..store import deletion, passages
from ..store.database import Store
from ..store.deletion import RUN_MEMORY_ID, Steps
from ..store.passages import Indexing, Passage

_DAY_MS = 86_400_000
# What each command keeps in a large session that is old.
_BYTES_IN_OLD_SESSION = 1024
_RUNS_AT_ONCE = 20

_SESSION_MEMORY_ID = f"runs.session_id + {Ref('session', 0).memory_id}"
_STORED_BYTES = f"(SELECT coalesce(sum(size), 0) FROM passages WHERE memory_id = {RUN_MEMORY_ID})"
_UNPROTECTED = f"""
    runs.status = 'finished' AND exit_code = 0
    AND NOT EXISTS (SELECT 1 FROM json_each(stage_exit_codes) WHERE value != 0)
    AND NOT EXISTS (SELECT 1 FROM failures WHERE run_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM failures WHERE retry_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM unexamined WHERE run_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM notes WHERE run_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM case_runs WHERE run_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM recipe_runs WHERE run_id = runs.id)
    AND NOT EXISTS (SELECT 1 FROM links WHERE from_id IN ({RUN_MEMORY_ID}, {_SESSION_MEMORY_ID}))
    AND NOT EXISTS (SELECT 1 FROM links WHERE to_id IN ({RUN_MEMORY_ID}, {_SESSION_MEMORY_ID}))
    AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = runs.session_id AND status = 'recording')
"""
# A session that a lesson came from has given up what it had to teach, so it counts as old sooner.
_OLD_LARGE_SESSIONS = f"""
    SELECT id FROM sessions WHERE coalesce(ended_at, started_at) <= iif(EXISTS (
        SELECT 1 FROM notes WHERE session_id = sessions.id AND review = 'approved' AND kind = 'lesson'
    ), ?1, ?2)
    AND (SELECT sum({_STORED_BYTES}) FROM runs WHERE session_id = sessions.id) > ?3
"""


class Rules(NamedTuple):
    min_session_bytes: int
    stale_days: int
    max_output_bytes: int


class Cut(msgspec.Struct):
    run_id: int
    command: str
    stored_bytes: int
    # At most.
    kept_bytes: int
    reason: str


def plan(store: Store, rules: Rules) -> list[Cut]:
    """Largest first. Nothing is changed."""
    cutoffs = (now_ms() - days * _DAY_MS for days in (max(1, rules.stale_days // 4), rules.stale_days))
    found = store.rows(
        f"SELECT id, command, {_STORED_BYTES} AS size, session_id IN ({_OLD_LARGE_SESSIONS}) AS is_old"
        f" FROM runs WHERE size > ?4 AND (is_old OR size > ?5) AND {_UNPROTECTED} ORDER BY size DESC, id",
        *cutoffs,
        rules.min_session_bytes,
        least := min(_BYTES_IN_OLD_SESSION, rules.max_output_bytes),
        rules.max_output_bytes,
    )
    return [
        Cut(run_id, command, size, least, "old session")
        if is_old
        else Cut(run_id, command, size, rules.max_output_bytes, "long output")
        for run_id, command, size, is_old in found
    ]


def compact(store: Store, rules: Rules) -> list[Cut]:
    """Returns what was cut. Each command is cut whole or not at all, so it can be interrupted."""
    made: list[Cut] = []
    if cuts := plan(store, rules):
        deletion.finish(_steps(store, cuts, made))
        store.wipe_log()
    return made


def _steps(store: Store, cuts: list[Cut], made: list[Cut]) -> Steps:
    for start in range(0, len(cuts), _RUNS_AT_ONCE):
        with store.writing():
            for cut in cuts[start : start + _RUNS_AT_ONCE]:
                # Something may have come to rely on it since the plan.
                if store.row(f"SELECT 1 FROM runs WHERE id = ? AND {_UNPROTECTED}", cut.run_id):
                    _cut_run(store, Ref("command", cut.run_id).memory_id, cut.kept_bytes)
                    # So that other machines keep theirs whole.
                    store.execute(
                        "UPDATE runs SET output_version = ? WHERE id = ?", passages.COMPACTED, cut.run_id
                    )
                    made.append(cut)
        yield
    yield from deletion.reclaim(store)


def _cut_run(store: Store, memory_id: int, room: int) -> None:
    """Each stream has half of the room, and what the other does not need."""
    streams = [passages.of_stream(store, memory_id, number) for number in (0, 1)]
    sizes = [sum(each.size for each in stream) for stream in streams]
    for number, stream in enumerate(streams):
        if sizes[number] > (share := room - min(sizes[1 - number], room // 2)):
            _cut_stream(store, memory_id, number, stream, share // 2)


def _cut_stream(store: Store, memory_id: int, number: int, stream: list[Passage], each_end: int) -> None:
    """Readers put the marker where the positions jump."""
    before, after = 0, sum(each.size for each in stream)
    for passage in stream:
        after -= passage.size
        head_size, tail_size = each_end - before, each_end - after
        before += passage.size
        if passage.size <= max(head_size, tail_size):
            continue
        text = passages.text(store, passage.text_id) if max(head_size, tail_size) > 0 else b""
        passages.drop(store, [passage])
        indexing = Indexing.WAITING if passage.indexing else Indexing.NEVER
        shared = {"stream": number, "times": passage.times, "indexing": indexing}
        if head_size > 0:
            place = {"position": passage.position, "first_line": passage.first_line}
            passages.add(
                store, memory_id, styled.cut(text, head_size)[0], title=passage.title, **place, **shared
            )
        if tail_size > 0:
            gone, tail = styled.cut(text, max(len(styled.plain(text)) - tail_size, 0), round_up=True)
            position = max(passage.position, passage.end - len(styled.plain(tail)))
            first_line = passage.first_line + gone.count(b"\n")
            passages.add(store, memory_id, tail, position=position, first_line=first_line, **shared)
