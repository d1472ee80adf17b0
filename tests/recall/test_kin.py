"""Fixes of errors that are the same but for their circumstances."""

from desk import NO_YAML, Desk
from memorywhale.cli.hints import prompt_line
from memorywhale.ingest.attempts.attempt import Attempt
from memorywhale.ingest.events import Settings
from memorywhale.ingest.policy import Policy
from memorywhale.recall.fixes.hints import hint_for
from memorywhale.recall.fixes.lookup import set_muted
from memorywhale.recall.fixes.outcomes import given_hints

EXISTS = "gzip: {}.log.gz already exists; not overwritten\n"
# The failing command, its output, and what followed. Each is learned for `alpha`, then met for `omega`.
SIMILAR = [
    ("gzip {}.log", EXISTS, ["gzip -f {}.log"]),
    (
        "git switch {}",
        "fatal: '{}' is already checked out at '/w/x'\n",
        ["git worktree prune", "git switch {}"],
    ),
    (
        "rustc {}.rs",
        "error[E0601]: `main` function not found in crate `{}`\n",
        ["rustc --crate-type lib {}.rs"],
    ),
    ("as {}.s", "{}.s:1: Error: invalid instruction suffix for `push'\n", ["as --32 {}.s"]),
]
DIFFERENT = [
    ("python {}.py", NO_YAML.replace("yaml", "{}"), ["uv sync", "python {}.py"]),
    ("apt install {}", "E: Unable to locate package {}\n", ["apt update", "apt install {}"]),
    (
        "cargo build -F {}",
        "error: the package 'a' does not contain this feature: {}\n",
        ["cargo update", "cargo build -F {}"],
    ),
    (
        "docker exec {} ls",
        "Error response from daemon: container {} is paused\n",
        ["docker restart {}", "docker exec {} ls"],
    ),
    ("lint {}.json", "error: {}.json has a comma too many\n", ["echo 1 > {}.json", "lint {}.json"]),
    ("xz {}.log", "xz: {}.log.xz already exists\n", ["rm {}.log.xz", "xz {}.log"]),
    ("./sync", "error: the queue {} is full\n", ["make clean", "./sync"]),
    ("cc {}.c", "{}.c:1:1: error: too many arguments in call\n", ["git pull", "cc {}.c"]),
]


def hint(desk, command, output):
    run = Attempt(command=command, cwd="/blog", exit_code=1)
    return hint_for(desk.store, run, output.encode(), Policy(desk.box.data, Settings()))


def teach(desk, command, output, then):
    failed = desk.type(command.replace("{}", "alpha"), output.replace("{}", "alpha"))
    for each in then:
        desk.type(each.replace("{}", "alpha"))
    assert desk.offered(failed) == then[0].replace("{}", "alpha")
    return failed


def test_a_fix_is_passed_on_only_where_the_name_is_a_circumstance(box):
    desk = Desk(box)
    for case in (*SIMILAR, *DIFFERENT):
        command, output, then = case
        teach(desk, *case)
        found = hint(desk, command.replace("{}", "omega"), output.replace("{}", "omega"))
        assert (found and found.fix.summary) == (then[0].replace("{}", "alpha") if case in SIMILAR else None)
    assert hint(desk, "pigz omega.log", EXISTS.format("omega")) is None


def test_it_is_told_as_another_errors_fix_everywhere_and_can_be_muted(box):
    desk, output = Desk(box), EXISTS.format("omega")
    evidence = teach(desk, *SIMILAR[0])
    found = hint(desk, "gzip omega.log", output)
    assert prompt_line(found) == (
        f"the similar “{EXISTS.format('alpha').strip()}” went away once after: gzip -f alpha.log"
    )
    again = desk.another("/blog").type("gzip omega.log", output)
    assert desk.advice(again).fixes == found.advice.fixes
    with desk.store.writing():
        desk.store.insert(
            "hints", {"run_id": again, "fingerprint": found.fingerprint, "evidence_id": evidence}
        )
    assert given_hints(desk.store)[0].fix == "gzip -f alpha.log"
    set_muted(desk.store, again, muted=True)
    assert hint(desk, "gzip omega.log", output) is None


def test_it_is_dropped_once_it_was_tried_in_vain(box):
    desk = Desk(box)
    teach(desk, *SIMILAR[1])
    there, output = desk.another("/blog"), SIMILAR[1][1].format("omega")
    there.type("git switch omega", output)
    there.type("git worktree prune")
    assert hint(desk, "git switch omega", output) is None
