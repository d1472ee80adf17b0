"""What the picker offers."""

import json
import random
import time

import pytest
from memorywhale.recall.picking import ranking, shelves
from memorywhale.recall.picking.choices import choices
from memorywhale.store.database import Store
from recorded import mw, record
from sandbox import eventually

NOW = int(time.time() * 1000)
DAY = 86_400_000


def add(store, *commands, age=0, **columns):
    """The last is the newest."""
    row = {"machine": "here", "capture_kind": "full", "notes": "", "status": "finished", "exit_code": 0}
    with store.writing():
        for at, command in enumerate(commands, 1 - len(commands)):
            change = store.next_change()
            own = {"uid": f"{change:024x}", "change": change, "started_at": NOW - age + at * 1000}
            store.insert("runs", row | own | {"command": command} | columns)


def end_shelf(store):
    store.execute("UPDATE sqlite_sequence SET seq = (seq / 2048 + 1) * 2048 WHERE name = 'runs'")
    list(shelves.fill(store))


def offered(store, query="", **options):
    return [each.command for each in choices(store, query, **options).best_first]


@pytest.fixture
def store(box):
    return Store(box.data)


def test_words_match_in_any_order_and_letter_by_letter_with_smart_case(store):
    add(store, "git checkout main", "docker compose up", "make DEBUG=1", "debug", "echo ÉTÉ 日本語", "debug")
    assert offered(store)[:3] == ["debug", "echo ÉTÉ 日本語", "make DEBUG=1"]
    assert offered(store, "up dckr") == ["docker compose up"]
    assert offered(store, "gco") == ["git checkout main"]
    assert offered(store, "debug") == ["debug", "make DEBUG=1"]
    assert offered(store, "DEB") == ["make DEBUG=1"]
    assert offered(store, "été 日語") == ["echo ÉTÉ 日本語"]
    assert offered(store, "Été") == offered(store, "[^\\") == offered(store, ".*") == []
    assert ranking.marks(["up", "dkr"], "docker up") == [0, 3, 5, 7, 8]


def test_a_better_match_beats_habit_which_beats_a_little_recency(store):
    add(store, "cargo test", age=300 * DAY)
    add(store, *["make all"] * 20, age=2 * DAY)
    add(store, "make once", "tar -e site.tgz", age=DAY)
    assert offered(store, "make") == ["make all", "make once"]
    assert offered(store, "test") == ["cargo test", "tar -e site.tgz"]


def test_imported_history_does_not_pass_for_recent_and_an_old_exact_command_is_found(store):
    add(store, "yesterday", age=DAY)
    end_shelf(store)
    add(store, "make", "untimed rarity", started_at=0)
    add(store, *(f"make {number}" for number in range(40)), age=400 * DAY)
    add(store, "today")
    assert offered(store, limit=3) == ["today", "yesterday", "make 39"]
    assert offered(store, "make", limit=3)[0] == "make"
    assert choices(store, "rrty").best_first[0].started_at is None


def test_every_match_is_found_whichever_shelves_are_stored(store):
    rng, commands = random.Random(1), set()
    for _ in range(5):
        some = ["".join(rng.choices("abcD ", k=7)).strip() or "a" for _ in range(30)]
        add(store, *some, age=rng.randrange(9) * DAY)
        commands.update(some)
        end_shelf(store)
    store.execute("DELETE FROM shelves WHERE number != 2")
    assert choices(store, "", limit=500, quick=True).is_partial

    def holds(word, command):
        letters = iter(command if "D" in word else command.lower())
        return all(letter in letters for letter in word)

    for query in ("".join(rng.choices("abcdD ", k=4)) for _ in range(40)):
        wanted = [each for each in commands if all(holds(word, each) for word in query.split())]
        assert sorted(offered(store, query, limit=500)) == sorted(wanted), query


def test_scopes(box, store):
    box.write("repo/.git/config", "")
    root = str(box.home / "repo")
    store.execute("INSERT INTO other_machines VALUES ('laptop')")
    repository = {"identity": f"git-common-dir:{root}/.git", "name": "repo", "worktree_root": root}
    repository_id = store.insert("repositories", repository)
    record(box, ("in session", 0, ""))
    add(store, "at root", cwd=root, repository_id=repository_id)
    add(store, "below", cwd=f"{root}/src", repository_id=repository_id)
    add(store, "on laptop", cwd=root, machine="laptop")
    add(store, "over ssh", cwd=root, host="web")
    add(store, "agent's", cwd=root, agent="claude")
    add(store, "teammate's", cwd=root, owner="kim", repository_id=repository_id)
    session = store.value("SELECT uid FROM sessions")
    here = {"in session", "at root", "below"}
    for scope, wanted in {
        "machine": here,
        "directory": {"at root"},
        "repository": {"at root", "below"},
        "session": {"in session"},
        "all": here | {"on laptop", "over ssh"},
        "agents": {"agent's"},
    }.items():
        assert set(offered(store, scope=scope, cwd=root, session=session)) == wanted
    assert {each.host for each in choices(store, "", scope="all").best_first} == {None, "laptop", "web"}
    assert offered(store, scope="session") == offered(store, scope="repository", cwd="/") == []


def test_output_matches_come_after_commands_and_never_from_a_teammate(box):
    store = record(
        box, ("curl api", 7, "connection refused\n"), ("theirs", 1, "refused\n"), ("echo refused", 0, "")
    )
    store.execute("UPDATE runs SET owner = 'kim' WHERE command = 'theirs'")
    found = [(each.command, each.output) for each in choices(store, "refus").best_first]
    assert found == [("echo refused", None), ("curl api", "connection refused")]
    assert "# output: connection refused" in mw(box, "picker", "list", "refused").output


def test_shelves_follow_rm_and_forget(box):
    store = record(box, ("echo walrus-one", 0, ""), ("echo narwhal-two", 0, ""), ("echo kept", 0, ""))
    for removal, gone in (
        (("rm", "c:1"), "walrus"),
        (("forget", "narwhal-two", "--yes"), "narwhal"),
    ):
        end_shelf(store)
        assert offered(store, gone) and store.value("SELECT instr(body, ?) FROM shelves", gone.encode())
        assert mw(box, *removal).status == 0
        assert not offered(store, gone) and not box.files_holding(gone)
    assert offered(store) == ["echo kept", "echo [REDACTED]"]


def test_the_daemon_packs_an_existing_store(box, store):
    add(store, "old")
    store.execute("UPDATE sqlite_sequence SET seq = 5000 WHERE name = 'runs'")
    box.daemon()
    eventually(lambda: store.value("SELECT count(*) FROM shelves") == 2)
    assert [each["command"] for each in json.loads(box.text("mw", "picker", "list", "--json"))] == ["old"]
