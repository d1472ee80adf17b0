"""What a fix takes to a hub."""

import pytest
from desk import NO_YAML, repository
from machines import Machine
from memorywhale.sync.changes import Selection


@pytest.mark.parametrize("place", [0, 1])
def test_a_line_that_runs_mw_stays(box, place):
    a = Machine(box, "a")
    desk, lines = a.desk(repository(a.box, {"app.py": ""})), ["python app.py", "pip install pyyaml"]
    lines[place] += " && mw remember 'walrus is the other project'"
    failed = desk.type(lines[0], NO_YAML)
    desk.type(lines[1], "Installed\n", 0)
    desk.type("python app.py", "serving\n", 0)
    a.note("ask the build team", for_run=failed)
    sent = repr(a.records(Selection(("shop",), "knowledge")))
    assert "build team" in sent and "walrus" not in sent
