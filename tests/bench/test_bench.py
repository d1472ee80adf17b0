import json
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
from commandline import Mw
from memorywhale.bench import desk, results, running
from memorywhale.bench.atuin import Atuin
from memorywhale.bench.cases import CASES, SEARCHES_BESIDE_ATUIN, UNTIMED, Case
from memorywhale.bench.timing import Times
from memorywhale.bench.world.building import Manifest
from memorywhale.bench.world.work import Work
from memorywhale.cli import tree
from memorywhale.cli.help import subcommands_of
from memorywhale.core.errors import MwError
from memorywhale.core.paths import DataDir
from memorywhale.daemon import lifetime
from memorywhale.serve import decision_tools, tools
from memorywhale.serve.web import api, login, pages
from memorywhale.store.database import Store
from sandbox import PATH

WORDS = [shlex.split(case.line) for case in CASES]
OPENAPI = json.loads(Path(api.__file__).with_name("openapi.json").read_text())


def test_every_command_is_timed_or_has_a_reason_not_to_be():
    commands = {tree.path_of(each) for each in tree.every_command() if not subcommands_of(each.command)}
    timed = {" ".join(words[:count]) for words in WORDS for count in (1, 2, 3)}
    untimed = {name for names in UNTIMED.values() for name in names.split(", ")}
    assert commands - timed == untimed - {"mw"}


def test_every_tool_is_timed():
    timed = {words[1] for words in WORDS if words[0] == "mcp"}
    assert timed == {tool.name for tool in (*tools.TOOLS, *decision_tools.TOOLS)}


def test_every_route_is_timed():
    def shape(path):
        return re.sub(r"\{.*?\}", "*", path.partition("?")[0])

    timed = {(words[0], shape(words[1])) for words in WORDS if words[0] in ("GET", "POST")}
    routes = {(min(route.methods), shape(route.path)) for route in (*pages.routes, *login.routes)}
    routes |= {("GET", "/api/v1" + shape(path).removeprefix("/api/v1")) for path in OPENAPI["paths"]}
    # `/runs/make` stands for the route of any program.
    assert (routes | {("POST", "/mcp")}) - timed == {("GET", "/runs/*")}


def test_a_seed_gives_the_same_work_again_and_another_seed_does_not():
    def first_runs(seed):
        work = Work(seed, 0.0001)
        runs = work.runs(work.topic())
        return [next(runs) for _ in range(50)]

    assert first_runs(5) == first_runs(5) != first_runs(6)


def test_each_target_is_judged():
    def size(name, store_bytes):
        return results.Size(name, 1, {}, store_bytes, 100, None)

    def times(factor):
        found = {case: Times([10.0 * factor], [100.0], [30.0 * factor]) for case in SEARCHES_BESIDE_ATUIN}
        found[Case("GET /", "query")] = Times([60.0 * factor], [60.0])
        found[Case("mw stats", "query")] = Times([10.0 * factor**3], [100.0])
        return found | {Case("mw export", "sweep"): Times([100.0 * factor**3])}

    judged = results.judge(1, [size("tenth", 20), size("full", 90)], [times(1), times(2)])
    assert {row.case: row.misses for row in judged.cases if row.misses} == {"mw stats": ["daemon", "growth"]}
    assert [verdict.met for verdict in judged.verdicts] == [False, True, True, False, True]


def test_a_tiny_run_builds_a_store_and_times_each_face_on_a_copy(direct, monkeypatch, tmp_path):
    monkeypatch.setattr(desk, "WARMING_SECONDS", 0)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", [sys.executable])
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("HOME", str(direct.home))
    monkeypatch.setattr("tempfile.tempdir", str(direct.home))
    mw, kept, before = Mw(direct), tmp_path / "stores", set(direct.home.iterdir())
    options = ["bench", "--keep", kept, "--size", "full"]
    only = ["--only", "--limit 20 {rare}", "--only", "GET /command/", "--only", "mw-remember --from"]
    found = mw.json(*options, "--seed", 3, "--scale", 0.001, "--rounds", 1, *only)

    (size,) = found["sizes"]
    assert (size["counts"]["sessions"], size["counts"]["turns"]) == (5, 500)
    assert size["counts"]["runs"] == pytest.approx(1000, abs=50)
    assert size["store_bytes"] > 0 and size["distinct_bytes"] > 100_000
    figures = [row["sizes"]["full"] for row in found["cases"]]
    assert [(each["daemon"]["count"], each["direct"]["count"]) for each in figures] == [(1, 1)] * 4
    assert figures[0]["atuin"]["count"] == 1

    store = Store(DataDir(str(kept / "full")))
    assert store.value("SELECT count(*) FROM runs") == size["counts"]["runs"]
    assert store.value("SELECT count(*) FROM passages WHERE indexing > 1") == 0
    assert store.value("SELECT count(*) FROM failures WHERE outcome = 'passed'") > 0
    assert set(direct.home.iterdir()) == before and not lifetime.answering_pid(direct.data)
    assert mw.json("history") == []
    assert mw(*options, "--rounds", 0).startswith("Seed 3\n")
    monkeypatch.setattr("memorywhale.knowledge.code.indexing.find_spec", lambda _: None)
    (skipped,) = mw.json(*options, "--only", "mw code index")["cases"]
    assert (skipped["failure"], skipped["skipped"]) == ("", "the `code` extra is not installed")
    assert "seed 3 and scale 0.001" in mw.refusal(*options, "--seed", 4, status=2)


def test_what_is_not_ours_is_left_alone(direct, monkeypatch, tmp_path):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    mw = Mw(direct)
    assert "--list" in mw.refusal("bench", "--only", "no such thing", status=2)
    (tmp_path / "full").mkdir()
    (tmp_path / "full/mine.txt").write_text("mine")
    assert "in the way" in mw.refusal("bench", "--keep", tmp_path)
    assert (tmp_path / "full/mine.txt").read_text() == "mine"
    monkeypatch.setattr(running, "_COPY_BYTES", 1e18)
    assert "try a smaller --scale" in mw.refusal("bench", "--keep", tmp_path / "new")


def test_a_directory_that_only_has_the_name_of_our_atuins_is_left_alone(direct, tmp_path):
    (home := tmp_path / "full-atuin").mkdir()
    (home / "history").write_text("mine")
    with pytest.raises(MwError, match="in the way"):
        Atuin("/bin/true", home).fill(direct.data)
    assert [(path.name, path.read_text()) for path in home.iterdir()] == [("history", "mine")]


def test_our_atuin_is_filled_again_from_nothing(direct, tmp_path):
    direct.data.create()
    (atuin := Atuin(shutil.which("true"), tmp_path / "atuin")).fill(direct.data)
    (stale := tmp_path / "atuin/stale").touch()
    atuin.fill(direct.data)
    assert not stale.exists()


def test_a_directory_that_appears_while_another_store_is_built_is_left_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(running, "build", lambda *_: 1 / 0)
    (mine := tmp_path / "mine.txt").touch()
    with pytest.raises(FileExistsError):
        running._build(tmp_path, 1, 0.001, bool)
    assert mine.exists()


def test_an_mw_that_pip_put_in_the_users_home_is_found_from_the_desks(direct, monkeypatch, tmp_path):
    monkeypatch.setattr("site.USER_BASE", "/home/dev/.local")
    direct.configure("")
    Store(direct.data).close()
    place = desk.Desk(tmp_path / "desk", Path(direct.data.root), Manifest(1, 1, str(tmp_path), 0, {}))
    place.time(["sh", "-c", f"'{sys.executable}' -c 'import site; print(site.getuserbase())' > base"])
    assert (tmp_path / "base").read_text() == "/home/dev/.local\n"


def test_under_nohup_a_hangup_is_still_ignored(direct, monkeypatch):
    handled = []
    monkeypatch.setattr(
        "signal.getsignal", lambda number: signal.SIG_IGN if number == signal.SIGHUP else None
    )
    monkeypatch.setattr("signal.signal", lambda number, _: handled.append(number))
    Mw(direct).refusal("bench", "--only", "no such thing", status=2)
    assert signal.SIGTERM in handled and signal.SIGHUP not in handled
