import json
import shlex
import sys
from pathlib import Path

import pytest
from desk import Desk
from memorywhale.core.errors import MwError, UsageError
from memorywhale.core.ids import Ref
from memorywhale.knowledge import review
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.recall import forgetting, removal
from memorywhale.sync.mempalace.syncing import sync


def counts(result):
    return result.added, result.updated, result.deleted, result.unchanged, result.waiting


def test_the_palace_follows_the_store_through_a_crash(direct):
    palace, desk = direct.write("the palace.json", "{}"), Desk(direct)
    command = shlex.join([sys.executable, str(Path(__file__).with_name("palace_server.py")), str(palace)])
    direct.configure(f"mempalace_command = {json.dumps(command)}")
    store = desk.store

    def drawers():
        return {each["content"].split("\n")[1]: each for each in json.loads(palace.read_text()).values()}

    desk.type("make", "error: no rule\n")
    texts = ("A fatal thought", "An unwelcome idea", "Soon stale", "The code word is plover")
    fatal, _, stale, _ = (add_note(store, text, Origin()).id for text in texts)
    add_note(store, "Waiting for review", Origin(agent="claude"))
    assert (counts(sync(store, "work", limit=2, dry_run=True)), drawers()) == ((2, 0, 0, 0, 3), {})

    with pytest.raises(MwError, match=r"stopped answering.*out of memory"):
        sync(store, "work")
    assert drawers().keys() == {"A fatal thought", "Soon stale", "The code word is plover"}
    assert drawers()["Soon stale"]["content"].startswith(
        "[memorywhale note #3]\nSoon stale\n(remembered by human on 20"
    )

    removal.remove(store, [Ref("note", fatal)])
    review.retire(store, [stale])
    forgetting.forget(store, [b"plover"])
    result = sync(store, "work", limit=1)
    assert (counts(result), result.problems) == ((1, 1, 2, 0, 0), ["MemPalace refused n:2: no room"])
    assert drawers().keys() == {"The code word is [REDACTED]", "make"}
    assert drawers()["make"]["content"] == "[memorywhale command #1]\nmake\nexit 1 in /shop\nerror: no rule"

    # The refused drawer is tried again, and uses up the limit.
    add_note(store, "One more", Origin())
    assert counts(sync(store, "work", limit=1, dry_run=True)) == (1, 0, 0, 2, 1)
    review.retire(store, [6])

    # With nothing to send, no server is started.
    store.execute("DELETE FROM mempalace_drawers WHERE drawer_id IS NULL")
    review.retire(store, [2])
    direct.configure('mempalace_command = "no-such-server"')
    assert counts(sync(store, "work")) == (0, 0, 0, 2, 0)
    assert b"next `mw sync-mempalace`" in direct.call("mw", "rm", "c:1").stderr
    assert direct.text("mw", "sync-mempalace", "--dry-run", "--wing", "other") == (
        "wing other: would add 1, update 0, delete 1, skip 0 unchanged\n"
    )
    with pytest.raises(MwError, match=r"cannot start no-such-server.*mempalace_command"):
        sync(store, "other")
    with pytest.raises(UsageError, match="wing"):
        sync(store, "../up")
