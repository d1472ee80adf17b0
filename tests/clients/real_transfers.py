"""The real coding agents go on with a transferred conversation. Only `make test-clients` runs this file."""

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

pytestmark = pytest.mark.opt_in


@pytest.fixture(scope="module", params=["claude", "codex", "copilot", "opencode", "pi"])
def seen(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    isolated = [HERE / "isolate.sh", os.environ["CLIENTS"], folder]
    subprocess.run([*isolated, "python3", "/opt/driver/drive_transfer.py", name], check=True, timeout=600)
    found = json.loads((folder / "out/seen.json").read_text())
    assert VERSIONS[name] in found["version"]
    return found


def test_the_earlier_turns_are_in_the_next_request_in_order(seen):
    said = ["quokka service use? My token is [REDACTED]", "| $ cat ports", "| quokka 48213", "Voilà 🐋"]
    said += ["And the wombat?", "The wombat is retired.", "Build the project"]
    assert re.search(".*".join(map(re.escape, said)), seen["request"])
    assert "ghp_a1B2" not in seen["request"]


def test_only_the_new_request_is_counted_again(seen):
    before, copied, continued = seen["counts"]
    assert before == copied == {"requests": 3, "runs": 1}
    assert continued == {"requests": 4, "runs": 1}
