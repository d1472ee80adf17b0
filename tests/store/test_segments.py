from memorywhale.daemon import worker
from memorywhale.ingest import saving
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall.search import search
from memorywhale.store import segments
from memorywhale.store.database import Store

WORDS = ["walrus", "narwhal", "manatee"]


def fragmented(box):
    store = Store(box.data)
    for word in WORDS:
        add_note(store, f"the {word} needs water", Origin(), force=True)
        saving.index_all(store)
    return store


def segment_count(store):
    return store.value("SELECT count(DISTINCT segid) FROM note_index_idx")


def test_merging_keeps_every_hit_and_then_writes_nothing(box):
    store = fragmented(box)
    before = search(store, "water")
    assert (segment_count(store), len(before)) == (3, 3)
    list(segments.merge(store))
    assert segment_count(store) == 1
    assert [hit.id for hit in search(store, "water")] == [hit.id for hit in before]
    watcher = Store(box.data)
    state = watcher.state()
    assert list(segments.merge(store)) == []
    assert watcher.state() == state


def test_the_worker_merges_only_after_a_rest_and_not_again_soon(box, monkeypatch):
    store, clock = fragmented(box), [0]
    monkeypatch.setattr(worker.time, "monotonic", lambda: clock[0])
    running = worker.Worker(box.data)

    def segments_at(second):
        clock[0] = second
        running._plan_upkeep()
        while running._chores:
            running._step_chore(next(iter(running._chores)))
        return segment_count(store)

    assert [segments_at(second) for second in (0, 59, 61)] == [3, 3, 1]
    for word in WORDS[:2]:
        add_note(store, f"feed the {word}", Origin(), force=True)
        saving.index_all(store)
    assert [segments_at(second) for second in (70, 200)] == [3, 3]
    assert segments_at(700) < 3
