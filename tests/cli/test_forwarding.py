"""The daemon answers a command that only reads as the command itself would, and leaves the rest alone."""

import pytest
from commandline import Mw
from memorywhale.cli.app import _run
from memorywhale.cli.call import ForwardedCall, TooLargeError
from memorywhale.core.queries import forwarded_name
from memorywhale.ipc import client
from memorywhale.ipc.messages import Caller

READING = (
    "stats;stats --json;pet;fix;fix c:1 --json;fix c:2;agent;usage;usage --since x;memory;memory --json;"
    "memory list --all;memory pending;feedback;feedback show 1;recipe list;recipe show 1;case;case show 1;"
    "case export 1;contradictions;contradictions list --json"
)


@pytest.fixture
def mw(direct):
    mw = Mw(direct)
    failure = ("make", "error: libwidget is not configured\n", 2)
    mw.session(failure, ("pip install libwidget", "", 0), ("make", "built\n", 0), failure)
    mw("remember", "libwidget comes from pip")
    mw("feedback", "add", "n:1", "helpful")
    mw("recipe", "save", "--run", "2", "--description", "set up")
    mw("case", "create", "--title", "widget", "--command-ids", "1,3")
    yield mw
    mw.store.close()


def test_the_daemon_gives_the_same_answers(mw, with_daemon):
    caller = {
        "cwd": str(mw.box.home),
        "home": str(mw.box.home),
        "zone": "Asia/Tokyo",
        "width": 60,
        "colour": 1,
    }
    mw.caller = Caller(**caller)
    mw.box.daemon()
    for line in READING.split(";"):
        here = mw.call(*line.split())
        reply = client.request(mw.box.data, b"query", caller, *line.encode().split(), patience=20)
        errors = "".join(f"mw: {each}\n" for each in here.errors)
        assert reply == [client.OK, b"%d" % here.status, here.output.encode(), errors.encode()], line


def test_what_writes_or_goes_on_is_left_to_the_caller(mw):
    for line in (
        "memory approve 1",
        "memory --json stale 1",
        "recipe copy 1",
        "case delete 1",
        "feedback undo 1",
    ):
        assert forwarded_name(line.split()) is None
    for line in (
        "fix --mute",
        "fix --unmute",
        "contradictions confirm 1",
        "contradictions 1 2",
        "pet --watch",
    ):
        with pytest.raises(TooLargeError):
            _run(ForwardedCall(mw.box.data, Caller(width=80), ""), line.split())
    assert mw.count("muted_errors") == 0
