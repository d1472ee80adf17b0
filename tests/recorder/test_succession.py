"""What must outlive a killed relay or a lost store: which shell is typed in, and whether it is private."""

import json
import os

import pytest
from memorywhale.ingest import saving
from memorywhale.recorder.adviser import Adviser
from memorywhale.recorder.progress import Progress
from memorywhale.recorder.tap import Tap
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store
from recorded import mw

OUTER, INNER = "100.1", "200.2"


class Desk:
    """A tap that is fed bash's marks."""

    def __init__(self, box):
        self.box, self.progress, self.numbers = box, Progress(), {OUTER: 1, INNER: 1}
        self.writer = JournalWriter(box.data, {"cwd": box.home, "shell": "bash"}, 1 << 20)
        self.replace_relay()
        self.prompt(OUTER)

    def replace_relay(self):
        self.tap = Tap(self.writer, "token", {}, Adviser(self.writer, bool), lambda _: b"", self.progress)
        self.tap.resume()

    def lose_store(self):
        self.runs()
        for suffix in ("", "-wal", "-shm"):
            if os.path.exists(path := self.box.data.store + suffix):
                os.unlink(path)

    def mark(self, kind, shell, status, line=""):
        values = [kind, shell, str(status), "", f"'{self.box.home}'", str(self.numbers[shell]), line]
        self.tap.feed(b"\x1b]7770;token;%s\a" % "\x1f".join(values).encode())

    def prompt(self, shell, status=0):
        self.mark("D", shell, status)

    def start(self, shell, line):
        self.numbers[shell] += 1
        self.mark("C", shell, 0, f"'{self.numbers[shell] - 1:5}  {line}'")

    def run(self, shell, line, status=0):
        self.start(shell, line)
        self.prompt(shell, status)

    def runs(self, columns="command, parent_id IS NOT NULL"):
        self.writer.seal()
        store = Store(self.box.data)
        self.problems = saving.save_all(store).problems
        found = store.rows(f"SELECT {columns} FROM runs ORDER BY id")
        store.close()
        return found


@pytest.fixture
def desk(box):
    desk = Desk(box)
    yield desk
    desk.writer.close()


def visit(desk, opening, accident, moment):
    steps = [
        lambda: desk.start(OUTER, opening),
        lambda: desk.prompt(INNER),
        lambda: desk.run(INNER, "echo inside"),
        lambda: desk.prompt(OUTER),
        lambda: desk.run(OUTER, "echo outside"),
    ]
    steps.insert(moment, accident)
    for step in steps:
        step()


@pytest.mark.parametrize("moment", range(5))
def test_a_new_relay_knows_the_nested_shells_and_the_place_in_the_history(desk, moment):
    visit(desk, "bash", desk.replace_relay, moment)
    assert desk.runs() == [("bash", False), ("echo inside", True), ("echo outside", False)]


@pytest.mark.parametrize("moment", [1, 2])
def test_a_private_nested_shell_stays_private_under_a_new_relay(desk, moment):
    visit(desk, " bash", desk.replace_relay, moment)
    assert desk.runs() == [("echo outside", False)]


@pytest.mark.parametrize("moment", [1, 2])
@pytest.mark.parametrize("opening", [" bash", "poetry shell"])
def test_a_nested_shell_is_not_recorded_once_the_store_has_lost_how_it_began(desk, opening, moment):
    visit(desk, opening, desk.lose_store, moment)
    assert desk.runs() == [("echo outside", False)]
    assert opening == " bash" or "nested shell" in desk.problems[0]


def test_a_shell_that_a_key_binding_opens_is_recorded(desk):
    desk.prompt(INNER)
    desk.run(INNER, "echo inside")
    assert desk.runs("command") == [("echo inside",)]


def test_a_bare_exit_does_not_inherit_a_failure(desk):
    for line in ("false", "exit ", "logout", "exit 1"):
        desk.run(OUTER, line, status=1)
    assert desk.runs("exit_code") == [(1,), (0,), (0,), (1,)]


@pytest.mark.parametrize(
    ("last_word", "stored"),
    [("https://me:Zq7half", "https://me:[REDACTED]"), ("http://localhost:8080", "http://localhost:8080")],
)
def test_a_kill_in_the_middle_of_a_url_leaves_no_half_password(desk, last_word, stored):
    desk.start(OUTER, "make")
    desk.tap.feed(f"fetching {last_word}".encode())
    desk.writer.release()
    assert desk.runs("status") == [("interrupted",)]
    assert json.loads(mw(desk.box, "show", "c:1", "--json").output)["output"] == f"fetching {stored}"
