"""The first moments of a daemon."""

import os
import threading

import pytest
from memorywhale.cli import app
from memorywhale.cli.installation import purge
from memorywhale.daemon import lifetime
from memorywhale.store.database import Store


def test_one_that_is_still_starting_cannot_take_over_during_a_purge(box, monkeypatch):
    Store(box.data).close()
    was_locked, remove = [], purge.remove_if_present

    def watched_removal(path):
        was_locked.append(lifetime.is_locked(box.data))
        remove(path)

    monkeypatch.setattr(purge, "remove_if_present", watched_removal)
    purge._purge(box.data)
    assert was_locked and all(was_locked)
    with pytest.raises(FileNotFoundError):
        lifetime.claim(box.data)
    assert not os.path.exists(box.data.root)


def test_it_loads_its_query_code_at_once_when_there_is_something_to_hint_from(box, monkeypatch):
    delays = []
    monkeypatch.setattr(threading.Timer, "start", lambda timer: delays.append(timer.interval))
    store = Store(box.data)
    store.wipe_log()
    app.Answerer(box.data)
    store.execute("INSERT INTO recordings VALUES ('filler', zeroblob(1000000))")
    store.wipe_log()
    app.Answerer(box.data)
    assert delays == [app._WARM_UP_AT_LEISURE, app._WARM_UP_AFTER]
