"""The real coding agents, against a scripted model. Only `make test-clients` runs this file."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
VERSIONS = {
    name: version for name, _, version in map(str.split, (HERE / "versions.txt").read_text().splitlines())
}
FIX = "./deps.sh install libfoo-7391"

pytestmark = pytest.mark.opt_in


@pytest.fixture(scope="module", params=VERSIONS)
def seen(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    isolated = [HERE / "isolate.sh", os.environ["CLIENTS"], folder]
    subprocess.run([*isolated, "python3", "/opt/driver/drive.py", name], check=True, timeout=600)
    found = json.loads((folder / "out/seen.json").read_text())
    assert VERSIONS[name] in found["version"]
    return found | {"name": name}


def test_its_commands_are_stored_once_with_their_exit_codes(seen):
    assert [(run["agent"], run["command"], run["exit_code"], run["cwd"]) for run in seen["runs"]] == [
        (seen["name"], "./build.sh", 2, "/home/dev/shop"),
        (seen["name"], "echo all is well", 0, "/home/dev/shop"),
    ]
    # Clients mix the two streams in any order.
    assert sorted(seen["runs"][0]["output"].splitlines()) == [
        "compiling shop v1.0",
        "error: cannot find -lfoo",
    ]


def test_the_fix_is_in_the_very_next_request(seen):
    assert [FIX in body for body in seen["requests"][:2]] == [False, True]


def test_the_model_gets_answers_from_the_mcp_server(seen):
    # These two pass on no server's instructions.
    assert "recall how something was done" in seen["requests"][0] or seen["name"] in ("copilot", "pi")
    assert ["listens on port 48213" in body for body in seen["requests"][1:3]] == [False, True]
    assert [bool(re.search(r"[12] \| compiling shop", body)) for body in seen["requests"][2:4]] == [
        False,
        True,
    ]


def test_the_doctor_complains_only_until_the_client_is_trusted(seen):
    reports = [json.loads(report)["checks"] for report in seen["doctor"]]
    *before, after = ({each["check"]: each for each in checks} for checks in reports)
    assert len(before) == (seen["name"] in ("codex", "gemini"))
    for checks in before:
        hook = checks[f"{seen['name']} hook"]
        assert hook["status"] == "warning" and re.search("trust|approv", hook["detail"] + hook["fix"])
    assert {"mw-mcp", f"{seen['name']} hook", f"{seen['name']} MCP"} <= set(after)
    assert [each for each in after.values() if each["status"] != "ok"] == []
