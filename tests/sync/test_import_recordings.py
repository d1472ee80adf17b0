"""`mw import` of asciicasts and of the logs of `script`."""

import json
import shutil
from contextlib import closing

import pytest
from memorywhale.core.errors import MwError
from memorywhale.store.database import Store
from memorywhale.sync.imports import import_path
from recorded import mw

T = 1_700_000_000


def marked(line, output, status):
    prompt = f"\x1b]133;A\a> \x1b]133;B\a{line}\r\n\x1b]133;C\a"
    return [prompt, f"{output}\r\n\x1b]133;D;{status}\a"]


SHOWN = [*marked("make", "fatal: no rule", 2), *marked("env", "API_TOKEN=hunter2abc", 0)]
RUNS = [("make", 2, "fatal: no rule\n"), ("env", 0, "API_TOKEN=[REDACTED]\n")]


def cast(version, shown=SHOWN):
    if version == 1:
        return json.dumps(
            {"version": 1, "width": 80, "height": 24, "stdout": [[1, x] for x in shown]}, indent=1
        )
    size = {"width": 80, "height": 24} if version == 2 else {"term": {"cols": 80, "rows": 24}}
    events = [[n if version == 2 else 1, "o", text] for n, text in enumerate(shown, 1)]
    lines = [{"version": version, "timestamp": T} | size, [0, "i", "hunter3"], [0, "r", "90x30"], *events]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def bring(box, path, **options):
    with closing(Store(box.data)) as store:
        return import_path(store, str(path), **options)


def runs(box):
    rows = box.sql("SELECT id, command, exit_code FROM runs ORDER BY id")
    return [(*row[1:], json.loads(mw(box, "show", "--json", f"c:{row[0]}").output)["output"]) for row in rows]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_cast_is_split_at_its_marks(box, version):
    path = box.write("demo", cast(version))
    for dry_run in (True, False):
        report = bring(box, path, dry_run=dry_run)
        assert (report.added, report.redacted) == ({"sessions": 1, "commands": 2}, 1)
        assert runs(box) == ([] if dry_run else RUNS)
    start = 0 if version == 1 else T * 1000
    assert box.sql(f"SELECT started_at - {start}, duration_ms FROM runs") == [(1000, 1000), (3000, 1000)]
    assert b"hunter" not in box.stored_text()
    assert bring(box, box.write("moved", cast(version))).added == {}


def test_a_cast_that_grew_adds_its_rest_and_a_removed_one_stays_out(box):
    assert bring(box, box.write("a", cast(3, SHOWN[:2]) + '# note\n[1, "o", "to')).skipped == {"damaged": 1}
    assert bring(box, box.write("a", cast(3))).added == {"commands": 1}
    assert runs(box) == RUNS
    assert mw(box, "rm", "s:1").status == 0
    assert bring(box, box.write("a", cast(3, SHOWN * 2))).skipped == {"removed here earlier": 1}


def test_a_cast_without_prompts_is_one_run_and_hidden_output_is_not_kept(box):
    bring(box, box.write("a", cast(3, ["one\r\n", "two\r\n"]) + '[0, "x", "3"]\n'))
    bring(box, box.write("b", cast(2, [*marked("pass show a", "hunter2", 0), *marked(" id", "root", 0)])))
    assert runs(box) == [("", 3, "one\ntwo\n"), ("pass show a", 0, "")]
    with pytest.raises(MwError, match="v4"):
        bring(box, box.write("c", cast(4)))


@pytest.mark.parametrize(
    "recorder",
    ["asciinema rec -q --stdin log", "script -q log", "script -q -O log -T t", "script -q -B log -T t"],
)
def test_real_recorders(box, need, recorder):
    need(recorder.split()[0])
    box.write(".bashrc", r"PS1='\[\e]0;ready$((++n))> \a\]me@box:~$ '")
    terminal = box.terminal(*recorder.split(), env={"SHELL": shutil.which("bash")})
    terminal.prompt()
    terminal.run("echo héllo")
    terminal.send("read -sp $'pass\\x3a' word\r")
    terminal.until("pass:")
    terminal.run("hunter2")
    terminal.exit()
    bring(box, box.home / "log")
    assert runs(box)[0][::2] == ("echo héllo", "héllo\n")
    assert (len(runs(box)), b"hunter" in box.stored_text(), box.files_holding("hunter")) == (3, False, [])
    if "-T" in recorder:
        assert bring(box, box.home / "t").known == {"sessions": 1}
    if "-B" in recorder:
        (box.home / "t").unlink()
        with pytest.raises(MwError, match="keystrokes"):
            bring(box, box.home / "log")
