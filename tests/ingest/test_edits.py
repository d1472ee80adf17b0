import os
import time

import pytest
from desk import Desk, git, repository
from memorywhale.core.ids import Ref
from memorywhale.ingest import saving
from memorywhale.recall import removal

ERROR = "main.c:3:5: error: implicit declaration of function 'puts'\n"
BROKEN = "".join(f"// line {n}\n" for n in range(20)) + 'int main() { puts("x"); }\n'
FIXED = BROKEN.replace("int main", "#include <stdio.h>\nint main")


@pytest.fixture
def desk(box, need):
    need("git")
    return Desk(box, repository(box, {"main.c": BROKEN, "other.c": "int x;\n", ".gitignore": "*.local\n"}))


def write(desk, path, text):
    time.sleep(0.02)
    desk.box.write(f"{desk.cwd}/{path}", text)
    time.sleep(0.02)


def diffs(desk, failed):
    return {edit.path: edit.diff for fix in desk.advice(failed).fixes for edit in fix.edits}


def test_only_the_edit_after_the_failure_is_the_fix(desk):
    write(desk, "main.c", f"// unrelated work\n{BROKEN}")
    write(desk, "other.c", "int y;\n")
    failed = desk.type("make", ERROR, during=lambda: write(desk, "build.log", "one\n"))
    write(desk, "main.c", f"// unrelated work\n{FIXED}")
    desk.type("git commit -am wip", during=lambda: git(desk.cwd, "commit", "-am", "wip"))
    desk.type("make", during=lambda: write(desk, "build.log", "two\n"))
    assert desk.offered(failed) == "editing main.c"
    assert diffs(desk, failed) == {
        "main.c": "--- a/main.c\n+++ b/main.c\n@@ -19,4 +19,5 @@\n // line 17\n // line 18\n // line 19\n"
        '+#include <stdio.h>\n int main() { puts("x"); }\n'
    }
    assert desk.box.sql("SELECT * FROM snapshot_files") == []


def test_a_false_start_is_left_out_of_the_diff_and_an_undone_one_is_flaky(desk):
    failed = desk.type("make", ERROR)
    write(desk, "main.c", f"// false start\n{BROKEN}")
    desk.type("make", ERROR)
    write(desk, "main.c", FIXED)
    desk.type("make")
    assert "false start" not in diffs(desk, failed)["main.c"]
    other = desk.type("make", "main.c:1:1: error: unknown type name 'flaky'\n")
    write(desk, "main.c", FIXED)
    desk.type("make")
    assert (desk.advice(other).fixes, desk.advice(other).flaky) == ([], 1)


def test_an_edit_committed_before_the_look_is_the_fix(desk):
    desk.type("gcc main.c", ERROR, save=False)
    write(desk, "main.c", FIXED)
    git(desk.cwd, "commit", "-am", "fix")
    assert desk.offered(desk.type("gcc main.c") - 1) == "editing main.c"


def test_an_edit_undone_before_the_look_is_not_flaky(desk):
    failed = desk.type("make", ERROR)
    write(desk, "main.c", FIXED)
    desk.type("make", save=False)
    write(desk, "main.c", BROKEN)
    desk.type("ls")
    assert (desk.advice(failed).fixes, desk.advice(failed).flaky) == ([], 0)


def test_passing_in_another_directory_is_not_flaky(desk):
    failed = desk.type("make", ERROR)
    write(desk, "sub/Makefile", "")
    os.unlink(f"{desk.cwd}/sub/Makefile")
    desk.type("make", cwd=f"{desk.cwd}/sub")
    assert (desk.advice(failed).fixes, desk.advice(failed).flaky) == ([], 0)


def test_prose_that_the_error_does_not_name_is_no_fix(desk):
    failed = desk.type("make", ERROR)
    write(desk, "README.md", "Run make.\n")
    desk.type("make")
    assert (desk.advice(failed).fixes, desk.advice(failed).flaky) == ([], 1)


def test_turning_snapshots_off_drops_those_kept(desk):
    write(desk, "other.c", "int y;\n")
    desk.type("make", ERROR)
    assert desk.box.sql("SELECT path FROM snapshot_files") == [("other.c",)]
    desk.box.configure("[fixes]\nsnapshots = false\n")
    desk.type("make", ERROR)
    assert desk.box.sql("SELECT path FROM snapshot_files") == []
    assert desk.advice(desk.type("make") - 1).flaky == 0


def test_new_and_deleted_files(desk):
    failed = desk.type("make", ERROR)
    write(desk, "new.h", "int puts();\n")
    os.unlink(f"{desk.cwd}/other.c")
    desk.type("make")
    found = diffs(desk, failed)
    assert (found["new.h"].splitlines()[-1], found["other.c"].splitlines()[-1]) == ("+int puts();", "-int x;")


def test_what_a_command_wrote_is_that_commands(desk):
    failed = desk.type("make", ERROR)
    desk.type("git pull", during=lambda: write(desk, "main.c", FIXED))
    desk.type("make")
    assert (desk.offered(failed), diffs(desk, failed)) == ("git pull", {})


def test_an_edit_that_only_brings_a_new_error_is_no_fix(desk):
    failed = desk.type("make", ERROR)
    write(desk, "main.c", f"#include <stdioo.h>\n{BROKEN}")
    desk.type("make", "main.c:1:10: fatal error: stdioo.h: No such file or directory\n")
    assert desk.offered(failed) is None


def test_with_no_daemon_the_edit_is_still_found_afterwards(desk):
    desk.type("make", ERROR, save=False)
    write(desk, "main.c", FIXED)
    desk.type("make")
    assert diffs(desk, 1)["main.c"].startswith("--- a/main.c\tas last committed\n")


def test_outside_git_only_named_files_are_read(box):
    desk = Desk(box, box.write("plain/main.c", BROKEN).parent)
    write(desk, "diary.txt", "private words\n")
    failed = desk.type("make", ERROR)
    write(desk, "main.c", FIXED)
    write(desk, "diary.txt", "more private words\n")
    desk.type("make")
    assert "+#include <stdio.h>" in diffs(desk, failed)["main.c"]
    assert box.files_holding("private words") == []


def test_secrets_and_ignored_files_are_never_kept(desk):
    box, token = desk.box, "ghp_" + "a1B2" * 9
    box.write("outside.txt", "planted\n")
    write(desk, "forced.local", "x\n")
    git(desk.cwd, "add", "-f", "forced.local")
    write(desk, "quiet/.mwignore", 'capture = "off"\n')
    os.symlink(box.home / "outside.txt", f"{desk.cwd}/link.txt")
    hidden = [".env", "a.local", "forced.local", "deploy/id_rsa", "tls.pem", "secrets.yaml", "quiet/a.c"]
    for number, (text, output) in enumerate([(BROKEN, ERROR), (FIXED, "")]):
        for path in hidden:
            box.write(f"shop/{path}", f"planted {number}\n")
        write(desk, "main.c", f'{text}char *t = "{token}";\n')
        desk.type(f"cc main.c link.txt {' '.join(hidden)}", output)
        assert (box.files_holding("planted"), box.files_holding(token)) == ([], [])
    assert list(diffs(desk, 1)) == ["main.c"]
    removal.remove(desk.store, [Ref("command", 1)])
    assert box.files_holding("stdio.h") == []


def test_git_runs_nothing_and_writes_nothing(desk):
    root, trap = desk.cwd, f"touch {desk.box.home}/sprung; cat"
    write(desk, ".gitattributes", "other.c filter=a.b diff=d\n")
    for key in (
        "filter.a.b.clean",
        "filter.a.b.smudge",
        "diff.d.textconv",
        "diff.external",
        "core.fsmonitor",
    ):
        git(root, "config", key, trap)
    git(root, "config", "filter.a.b.required", "true")
    write(desk, "other.c", "int z;\n")

    def state():
        return {path: path.stat().st_mtime_ns for path in (desk.box.home / "shop/.git").rglob("*")}

    before, failed = state(), desk.type("make", ERROR)
    write(desk, "main.c", FIXED)
    write(desk, "other.c", "int w;\n")
    desk.type("make")
    assert list(diffs(desk, failed)) == ["main.c"]
    assert (state(), (desk.box.home / "sprung").exists()) == (before, False)


def test_a_snapshot_is_bounded_and_can_be_switched_off(desk):
    for number in range(150):
        desk.box.write(f"shop/data/{number}.txt", "word " * 10_000)
    write(desk, "main.c", f"// wanted\n{BROKEN}")
    desk.type("make", ERROR)
    assert 0 < desk.store.value("SELECT sum(length(content)) FROM snapshot_files") <= 1 << 20
    assert "wanted" in desk.store.value("SELECT content FROM snapshot_files WHERE path = 'main.c'")
    desk.box.configure("[fixes]\nsnapshots = false\n")
    write(desk, "main.c", f"// unwanted\n{FIXED}")
    desk.type("make", "main.c:1:1: error: unknown type name 'other'\n")
    saving.catch_up(desk.store)
    assert desk.box.files_holding("unwanted") == []
