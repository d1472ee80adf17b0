"""`mw recall`: the hints given, and what came of them."""

import pytest
from desk import NO_TORCH, NO_YAML, Desk, repository
from memorywhale.recall.fixes.outcomes import RecallTotals, given_hints, recall_totals

FIX, PASS, FAIL = ("pip install pyyaml", ""), ("python app.py", ""), ("python app.py", NO_YAML)


@pytest.fixture
def desk(box):
    """It has met the error and fixed it, as c:1 to c:3."""
    desk = Desk(box)
    for step in (FAIL, FIX, PASS):
        desk.type(*step)
    return desk


def hinted(desk, step=FAIL, evidence=1, note=None):
    run_id = desk.type(*step)
    desk.store.execute(
        "INSERT INTO hints SELECT run_id, fingerprint, ?, ? FROM failures WHERE run_id = ? AND rank = 0",
        *(evidence, note, run_id),
    )
    return run_id


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], (None, None, None, None)),
        ([FIX, PASS], (True, True, "passed", 6)),
        ([("pip install pyyaml && python app.py", "")], (True, True, "passed", 5)),
        ([FIX, ("python app.py", NO_TORCH)], (True, True, "moved on", 6)),
        ([FAIL, FAIL, FIX, PASS], (True, True, "passed", 8)),
        ([FIX, FAIL, ("source venv/bin/activate", ""), PASS], (True, False, "same", 6)),
        ([("apt install python3-yaml", ""), PASS], (False, None, "passed", 6)),
        ([*[FAIL] * 9, FIX, PASS], (False, None, "same", 12)),
    ],
)
def test_whether_it_was_followed_and_helped(desk, steps, expected):
    hinted(desk)
    for step in steps:
        desk.type(*step)
    (hint,) = given_hints(desk.store)
    assert (hint.run_id, hint.fix, hint.error) == (4, FIX[0], NO_YAML.splitlines()[-1])
    assert (hint.followed, hint.helped, hint.outcome, hint.retry_run_id) == expected
    assert recall_totals(desk.store) == RecallTotals(1, int(bool(hint.followed)), int(bool(hint.helped)), 1)


def test_an_edit_is_followed_by_editing_the_same_file(box):
    desk = Desk(box, repository(box, {"app.py": "import yaml\n"}))
    for fail in (lambda: desk.type(*FAIL), lambda: hinted(desk)):
        box.write("shop/app.py", "import yaml\n")
        fail()
        box.write("shop/app.py", "import json\n")
        desk.type(*PASS)
    (hint,) = given_hints(desk.store)
    assert (hint.fix, hint.followed, hint.helped) == ("editing app.py", True, True)


def test_the_command(box, desk):
    assert box.json("recall") == []
    box.text("mw", "remember", "Use the \x1b[31mvenv")
    hinted(desk)
    desk.type(*FIX)
    desk.type(*PASS)
    hinted(desk, evidence=None, note=1)
    lesson, fix = box.text("mw", "recall").split("\n\n")
    assert "n:1 Use the" in lesson and "\x1b" not in lesson and lesson.endswith("not retried")
    assert "pip install pyyaml  (from c:1)" in fix and "followed, and it helped: c:6 passed" in fix
    assert [each["run_id"] for each in box.json("recall", "--limit", "1")] == [7]
    desk.store.execute("UPDATE notes SET review = 'pending'")
    box.text("mw", "rm", "c:1")
    assert [(each.fix, each.lesson, each.followed) for each in given_hints(desk.store)] == [(None,) * 3] * 2
