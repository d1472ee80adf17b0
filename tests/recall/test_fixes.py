import time

import pytest
from desk import NO_TORCH, NO_YAML, Desk
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.cli.hints import contract_line, prompt_line
from memorywhale.core.ids import Ref
from memorywhale.core.records import Edit
from memorywhale.ingest import saving
from memorywhale.ingest.attempts.retries import retry_of
from memorywhale.ingest.attempts.roles import main_step, role_of
from memorywhale.ingest.attempts.steps import steps_of
from memorywhale.recall import forgetting, removal
from memorywhale.recall.fixes.advice import summary_of
from memorywhale.recall.fixes.credit import Credit
from memorywhale.recall.fixes.hints import Hint
from memorywhale.recall.fixes.lookup import advice_for_text

REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused\n"
NO_SQRT = "/usr/bin/ld: main.c:(.text+0x2b): undefined reference to `sqrt'\n"


@pytest.fixture
def desk(box):
    return Desk(box)


def story(desk, failing, output, between, retry):
    failed = desk.type(failing, output)
    for command in between:
        desk.type(*command) if isinstance(command, tuple) else desk.type(command)
    desk.type(retry)
    return failed


@pytest.mark.parametrize(
    ("between", "retry", "fix"),
    [
        (["ls", "pip install pyyaml", "git status", "cat app.py"], "python app.py", "pip install pyyaml"),
        (
            ["pip install requests", "mkdir notes", "pip install pyyaml"],
            "python3 app.py",
            "pip install pyyaml",
        ),
        (
            [("pip install yaml", "ERROR: No matching distribution found for yaml\n"), "pip install pyyaml"],
            "python app.py",
            "pip install pyyaml",
        ),
        (["export PYTHONPATH=vendor"], "python app.py", "export PYTHONPATH=vendor"),
        (["source .venv/bin/activate"], "time python app.py 2>&1 | tail -3", "source .venv/bin/activate"),
        (
            ["sudo apt update && sudo apt install -y python3-yaml | tail -1"],
            "python app.py",
            "sudo apt install -y python3-yaml",
        ),
        (["./setup.sh", "./other"], "python app.py", "./setup.sh"),
        ([], "pip install pyyaml && python app.py", "pip install pyyaml"),
        ([], "PYTHONPATH=vendor python app.py", "PYTHONPATH=vendor python app.py"),
        ([], ".venv/bin/python app.py", ".venv/bin/python app.py"),
        (["ls", "git diff", "git add -A", "pip list", "pytest -q"], "python app.py", None),
        (["./one", "./two"], "python app.py", None),
        (["git reset --hard", "git clean -fdx"], "python app.py", None),
        (["rm -rf photos"], "python app.py", None),
        (["rm -rf ~ .cache"], "python app.py", None),
        (["git checkout ."], "python app.py", None),
        (["docker compose down -v"], "python app.py", None),
        (["./deploy.sh production"], "python app.py", None),
        (["npm publish"], "python app.py", None),
        (["kill -9 4242"], "python app.py", None),
        (["alias ll='ls -l'"], "python app.py", None),
        (["git checkout -b fix-yaml", "git commit -m 'add yaml'", "uv sync"], "python app.py", "uv sync"),
        (["pip install yaml", "pip uninstall -y yaml", "uv sync"], "python app.py", "uv sync"),
        (["git stash"], "python app.py", None),
        (["git switch main"], "python app.py", None),
        (["rm yaml.py"], "python app.py", "rm yaml.py"),
        (["rm -rf .venv", "uv sync"], "python app.py", "rm -rf .venv && uv sync"),
        (["rm -rf .venv", "./mkenv"], "python app.py", "rm -rf .venv && ./mkenv"),
        ([("npm install", "\nup to date in 1s\n", 0), "uv sync"], "python app.py", "uv sync"),
        (["find . -name '*.pyc' -delete"], "python app.py", "find . -name '*.pyc' -delete"),
        (["uv sync"], "python app.py 2>/dev/null || true", None),
        (["uv sync"], "python app.py >log 2>&1; echo done", None),
        (["uv sync"], "python app.py 2>&1 | head -1", None),
        (["uv sync"], "python app.py >log 2>&1 &", None),
        (["uv sync"], "python app.py >log 2>&1 && echo done;", "uv sync"),
        (["uv sync"], "python app.py; echo $?", "uv sync"),
        ([f"mkdir {n}" for n in range(6)], "python app.py", None),
        (["pip install pyyaml"], "python other.py", None),
        (["pip install pyyaml"], "python app.py --help", None),
    ],
)
def test_the_credit_goes_to_what_changed_something(desk, between, retry, fix):
    assert desk.offered(story(desk, "python app.py", NO_YAML, between, retry)) == fix


@pytest.mark.parametrize(
    ("failed", "later", "kind"),
    [
        ("pytest tests/a.py::one -x", "python -m pytest", "RESTARTED"),
        ("pytest tests/a.py::one", "pytest -q tests", "REPEATED"),
        ("pytest", "pytest tests/b.py", None),
        ("pytest", "pytest -k other", None),
        ("pytest", "pytest -m 'not slow'", None),
        ("git commit -m a", "git commit --no-verify -m a", None),
        ("cargo test", "cargo test parser", None),
        ("cargo build", "cargo build --features vendored-ssl", "AMENDED"),
        ("make", "make -j8", "REPEATED"),
        ("make", "make clean", None),
        ("make", "make CC=clang", "AMENDED"),
        ("gcc main.c", "gcc main.c -lm", "AMENDED"),
        ("gcc main.c", "gcc main.c util.c", "AMENDED"),
        ("gcc main.c", "gcc -c main.c", None),
        ("gcc main.c", "gcc other.c", None),
        ("git push", "git push -u origin topic", "AMENDED"),
        ("apt install jq", "sudo apt install jq", "RESTARTED"),
        ("./run.sh", "bash run.sh", "RESTARTED"),
        ("pip install --no-cache-dir -r a.txt", "pip install -r a.txt", "REPEATED"),
        ("gcc -lyaml main.c", "gcc main.c", "AMENDED"),
        ("go run main.go", "go run .", "AMENDED"),
        ("gcc pool.cpp", "g++ pool.cpp", "RESTARTED"),
        ("python3 mailer/cli.py", "python3 -m mailer.cli", "RESTARTED"),
        ("git remote add origin a:b", "git remote set-url origin a:b", "AMENDED"),
        ("git remote add origin a:b", "git remote remove origin", None),
        ("pip install yaml", "pip install pyyaml", "AMENDED"),
        ("pip install yaml", "pip install flask", None),
        ("npm run build", "npm run lint", None),
        ("sh -c 'cd web && npm test'", "npm test 2>&1 | tail -20", "REPEATED"),
        ("python", "python", None),
        ("pip install a[b]", "pip install 'a[b]'", "RESTARTED"),
        ("ssh-add key", "ssh-agent ssh-add key", "RESTARTED"),
        ("sed -i s/a/b/ a.txt", "sed -E -i s/a/b/ a.txt", "AMENDED"),
        ("gcc main.c", "gcc -E main.c", None),
        ("conv --from yaml a.txt", "conv --from toml a.txt", "AMENDED"),
        ("docker run --rm yaml", "docker run --rm alpine", None),
        ("cc -am=1 a.c", "cc a.c", "REPEATED"),
        ("java -cp out App", "java -cp out:lib App", "AMENDED"),
        ("java -cp out App", "java -cp lib App", None),
        ("jq .yaml a.json", "jq '.[].yaml' a.json", "AMENDED"),
        ("jq .yaml a.json", "jq . a.json", None),
        ("pip install dist/yaml", "pip install yaml==2.1", "AMENDED"),
    ],
)
def test_what_counts_as_another_attempt(failed, later, kind):
    retry = retry_of(main_step(failed), main_step(later), "error: no such yaml")
    assert (retry and retry.name) == kind


@given(
    st.lists(
        st.sampled_from([*"\"'\\|&;<>()$`#\n=- ", "sh -c ", "git ", "<<E", "E", "sudo ", "cd ", "a", "2"])
    )
)
def test_any_line_can_be_read(parts):
    line = "".join(parts)
    for step in steps_of(line):
        assert role_of(step)
        assert retry_of(step, step, "") is None or retry_of(step, step, "").name == "REPEATED"
    assert (main_step(line) is None) == (not steps_of(line))


def test_the_fix_is_for_that_error_anywhere_and_for_no_other(desk):
    story(desk, "python app.py", NO_YAML, ["pip install pyyaml"], "python app.py")
    elsewhere = desk.another("/blog")
    again = elsewhere.type("pytest | tail", NO_YAML.replace("app.py", "/blog/x.py"), 0, stages="1 0")
    assert elsewhere.offered(again) == "pip install pyyaml"
    assert elsewhere.offered(elsewhere.type("python app.py", NO_TORCH)) is None


def test_getting_on_to_another_error_counts_unless_that_one_hides_it(desk):
    first = desk.type("python app.py", NO_YAML)
    desk.type("pip install pyyaml")
    second = desk.type("python app.py", NO_TORCH)
    desk.type("cp broken.py app.py")
    desk.type("python app.py", '  File "app.py", line 1\n    x = (\nSyntaxError: invalid syntax\n')
    assert (desk.offered(first), desk.offered(second)) == ("pip install pyyaml", None)


def test_other_terminals_count_where_they_can_have_helped(desk):
    failed, beside, far = desk.type("python app.py", REFUSED), desk.another(), desk.another("/blog")
    beside.type("export PORT=1")
    far.type("npm install")
    beside.type("docker compose up -d")
    desk.type("python app.py")
    assert desk.offered(failed) == "docker compose up -d"


def test_a_variation_that_fails_too_is_passed_over_and_not_counted_twice(desk):
    lock = "fatal: Unable to create '/shop/.git/index.lock': File exists.\n"
    failed = story(desk, "git add -A", lock, [("git add -A src", lock), "rm .git/index.lock"], "git add -A")
    assert desk.offered(failed) == "rm .git/index.lock"
    failed = story(desk, "gcc main.c", NO_SQRT, [("gcc main.c -lz", NO_SQRT)], "gcc main.c -lm")
    assert [(fix.summary, fix.worked) for fix in desk.advice(failed).fixes] == [("gcc main.c -lm", 1)]


def test_going_back_to_a_command_that_failed_too_is_no_fix(desk):
    between = [("TZ=UTC python app.py", NO_YAML), "uv sync"]
    assert desk.offered(story(desk, "python app.py", NO_YAML, between, "python app.py")) == "uv sync"


def test_libraries_put_in_order_are_a_fix(desk):
    assert desk.offered(story(desk, "gcc -lm main.c", NO_SQRT, [], "gcc main.c -lm")) == "gcc main.c -lm"


def test_an_edit_is_told_beside_a_command_that_only_reads_the_file():
    edits = (Edit("a.c", ""),)
    assert summary_of(Credit(("gcc -O2 a.c",), edits=edits)) == "gcc -O2 a.c  # and edits to a.c"
    assert summary_of(Credit(("sed -i 1d a.c",), edits=edits)) == "sed -i 1d a.c"


def test_earlier_tries_give_way_to_what_the_error_asked_for(desk):
    untidy = "go: updates to go.mod needed; to update it:\n\tgo mod tidy\n"
    failed = story(desk, "go build", untidy, ["go mod download", "go mod tidy"], "go build")
    (fix,) = desk.advice(failed).fixes
    assert (fix.summary, fix.commands) == ("go mod tidy", ["go mod download", "go mod tidy"])
    gone = "E: Package 'python-pip' has no installation candidate\n"
    failed = story(desk, "apt install python-pip", gone, ["apt update"], "apt install python3-pip")
    assert desk.offered(failed) == "apt install python3-pip"


def test_a_shared_consequence_does_not_carry_a_fix_to_another_cause(desk):
    both = "error: the {} is out of order\nerror: no compiler has been chosen\n"
    failed = story(desk, "./prepare", both.format("compiler"), ["export CC=gcc"], "./prepare")
    assert desk.offered(failed) == "export CC=gcc"
    assert desk.offered(desk.type("./prepare", both.format("toolchain"))) is None


def test_the_errors_own_words_widen_or_narrow_the_credit(desk):
    stale = "/usr/bin/ld: liba.a: error adding symbols: archive has no index; run ranlib to add one\n"
    assert (
        desk.offered(story(desk, "make", stale, ["ar t liba.a", "ranlib liba.a"], "make")) == "ranlib liba.a"
    )
    dirty = "npm error Git working directory not clean.\n"
    assert desk.offered(story(desk, "npm version 2", dirty, ["git stash"], "npm version 2")) == "git stash"


def test_losing_a_lesser_line_while_the_main_error_stays_is_no_fix(desk):
    main = "error: cannot lock ref 'refs/remotes/origin/a/b'\n"
    failed = desk.type("git fetch", f"{main}error: some local refs could not be updated\n")
    desk.type("git gc")
    desk.type("git fetch", main)
    assert desk.advice(failed).fixes == []


def test_terminals_may_be_saved_in_any_order(desk):
    other = desk.another()
    desk.type("python app.py", NO_YAML, save=False)
    other.type("pip install pyyaml", save=False)
    other.type("python app.py", save=False)
    saving.save_turn(desk.store, other.writer.journal.uid)
    saving.save_all(desk.store)
    assert desk.offered(3) == "pip install pyyaml"


def test_passing_with_nothing_done_is_flaky_and_casts_doubt_on_a_guess(desk):
    failed = story(desk, "python app.py", REFUSED, ["ls"], "python app.py")
    assert (desk.advice(failed).flaky, desk.advice(failed).fixes) == (1, [])
    story(desk, "python app.py", REFUSED, ["touch notes"], "python app.py")
    assert desk.offered(failed) is None


def test_what_throws_work_away_is_in_no_fix(desk):
    failed = story(desk, "python app.py", NO_YAML, ["rm -r photos", "pip install pyyaml"], "python app.py")
    assert desk.advice(failed).fixes[0].commands == ["pip install pyyaml"]
    rejected = " ! [rejected]        main -> main (non-fast-forward)\n"
    assert desk.offered(story(desk, "git push", rejected, [], "git push -f")) is None
    assert desk.offered(story(desk, "git push", rejected, ["git pull"], "git push")) == "git pull"


def test_a_guess_at_a_failing_test_must_work_twice(desk):
    wrong = "FAILED tests/t.py::test_total - assert 1 == 2\n"
    assert desk.offered(story(desk, "pytest", wrong, ["rm tests/t.py"], "pytest")) is None
    assert desk.offered(story(desk, "pytest", wrong, ["make fixtures"], "pytest")) is None
    assert desk.offered(story(desk, "pytest", wrong, ["make fixtures"], "pytest")) == "make fixtures"


@pytest.mark.parametrize("earlier", [NO_YAML, "python: can't open file 'app.py': [Errno 2] No such file\n"])
def test_failing_sooner_is_no_progress(desk, earlier):
    failed = desk.type("python app.py", "NameError: name 'total' is not defined\n")
    desk.type("deactivate")
    desk.type("python app.py", earlier)
    assert desk.advice(failed).fixes == []


def test_a_command_that_wrote_another_projects_file_says_whose(desk):
    story(desk, "python app.py", NO_YAML, ["echo pass > app.py"], "python app.py")
    advice = desk.advice(desk.another("/blog").type("python app.py", NO_YAML))
    assert "echo pass > app.py in shop;" in prompt_line(Hint(0, advice, advice.fixes[0], None, True))


def test_an_error_still_printed_behind_a_pipe_has_not_gone(desk):
    failed = desk.type("./report", "the licence has expired\n")
    desk.type("touch notes")
    desk.type("./report 2>&1 | tail", "the licence has expired\n", 0)
    assert desk.advice(failed).fixes == []


def test_a_fix_is_counted_confirmed_and_demoted(desk):
    def line():
        return contract_line(advice_for_text(desk.store, "⎿  ModuleNotFoundError: No module named 'yaml'"))

    desk.type("python app.py", NO_YAML)
    assert line() == "seen once; no fix recorded yet"
    desk.type("pip install pyyaml")
    desk.type("python app.py")
    assert line() == "seen once; worked once; possible fix: pip install pyyaml"
    story(desk, "python app.py", NO_YAML, ["pip install pyyaml"], "python app.py")
    assert line() == "seen 2 times; worked 2 of 2 times; confirmed fix: pip install pyyaml"
    desk.type("python app.py", NO_YAML)
    desk.type("pip install pyyaml")
    last = desk.type("python app.py", NO_YAML)
    assert line() == "seen 4 times; worked 2 of 3 times; historical candidate: pip install pyyaml"
    assert desk.offered(last) is None


def test_part_of_a_line_finds_the_error_only_if_it_is_unambiguous(desk):
    story(desk, "python app.py", NO_YAML, ["pip install pyyaml"], "python app.py")
    desk.type("python train.py", NO_TORCH)
    assert advice_for_text(desk.store, "No module named 'yaml'").fixes
    assert advice_for_text(desk.store, "No module named 'yaml_extras'") is None
    assert advice_for_text(desk.store, "ModuleNotFoundError: No module named").fixes == []


def test_an_error_that_names_no_cause_stays_in_its_project(desk):
    vague = 'Traceback (most recent call last):\n  File "t.py", line 3, in check\nAssertionError\n'
    story(desk, "python t.py", vague, ["rm -r cache"], "python t.py")
    assert desk.offered(desk.type("python t.py", vague)) == "rm -r cache"
    assert desk.offered(desk.another("/blog").type("python t.py", vague)) is None


def test_what_is_no_error(desk):
    runs = [
        desk.type("grep x file", "", 1),
        desk.type("python app.py", "^CTraceback (most recent call last):\nKeyboardInterrupt\n", 130),
        desk.type("cat old.log", NO_YAML, 0),
        desk.type("make | grep warning", "", 1, stages="0 1"),
        desk.type("diff a b", "< error: one\n> error: two\n", 1),
    ]
    assert [desk.advice(run) for run in runs] == [None] * len(runs)


def test_a_running_servers_error_counts_and_staying_up_is_passing(desk):
    def look():
        saving.save_all(desk.store)
        assert desk.advice(1).error == "ModuleNotFoundError: No module named 'yaml'"

    failed = desk.type("python server.py", NO_YAML, during=look)
    desk.type("pip install pyyaml")
    desk.type("python server.py", "^C", 130)
    assert desk.offered(failed) is None
    desk.type(
        "python server.py",
        "^C",
        130,
        during=lambda: time.sleep(1.1 + desk.store.value("SELECT duration_ms FROM runs") / 500),
    )
    assert desk.offered(failed) == "pip install pyyaml"


def test_removing_a_run_removes_what_was_learned_from_it(desk):
    failed = story(desk, "gcc main.c", NO_SQRT, [], "gcc main.c -lm -Dplanted")
    assert desk.offered(failed) == "gcc main.c -lm -Dplanted"
    removal.remove(desk.store, [Ref("command", failed + 1)])
    assert (desk.offered(failed), desk.box.files_holding("Dplanted")) == (None, [])
    removal.remove(desk.store, [Ref("command", failed)])
    assert desk.box.files_holding("sqrt") == []


def test_a_forgotten_text_leaves_the_gist_too_and_the_fix_stays(desk):
    source = (
        'Traceback (most recent call last):\n  File "t.py", line 3, in f\n    assert key == "HunterTwo"\n'
    )
    failed = story(desk, "python t.py", f"{source}AssertionError\n", ["rm -r cache"], "python t.py")
    assert "huntertwo" in desk.store.value("SELECT gist FROM failures")
    forgetting.forget(desk.store, forgetting.spellings("HunterTwo"))
    assert (desk.box.files_holding("huntertwo"), desk.offered(failed)) == ([], "rm -r cache")


def test_lessons_that_quote_the_error_or_are_tied_to_it(direct):
    desk = Desk(direct)
    yaml, torch, sqrt = (desk.type("make", output) for output in (NO_YAML, NO_TORCH, NO_SQRT))
    direct.text("mw", "remember", "No module named yaml: the package is called pyyaml")
    direct.text("mw", "remember", "--for", f"c:{sqrt}", "link the maths library")
    assert [[lesson.id for lesson in desk.advice(run).lessons] for run in (yaml, torch, sqrt)] == [
        [1],
        [],
        [2],
    ]
    direct.text("mw", "memory", "stale", "1")
    assert desk.advice(yaml).lessons == []


def test_the_commands(direct):
    assert direct.text("mw", "hint", "--", "ModuleNotFoundError: No module named 'yaml'") == ""
    assert "needs a line" in direct.refusal("mw", "hint", "--", " ", status=2)
    assert "no error" in direct.refusal("mw", "fix")
    direct.remember("python", "app.py", stderr=NO_YAML, exit_code=1)
    direct.remember("pip", "install", "pyyaml", "\x1b]0;title\a", exit_code=0)
    direct.remember("python", "app.py", exit_code=0)
    assert direct.text("mw", "hint", "No", "module", "named", "'yaml'").endswith("possible fix: mw fix c:1\n")
    shown = direct.text("mw", "fix")
    assert "worked once" in shown
    assert "$ pip install pyyaml '\\x1b]0;title\\x07'" in shown
    assert "evidence: c:1 failed, c:2, c:3 got past it" in shown
    assert direct.json("fix", "1")["fixes"][0]["step_run_ids"] == [2]
    assert "no error was found in c:2" in direct.refusal("mw", "fix", "c:2")
