import contextlib
import json
import os

import psutil
import pytest
from memorywhale.core.errors import MwError
from memorywhale.recall.evidence.github import pull_request_digest
from sandbox import eventually, is_gone

TOKEN = "ghp_" + "a1B2" * 9
PASSED = {"__typename": "CheckRun", "name": "lint", "status": "COMPLETED", "conclusion": "SUCCESS"}
REPLY = {
    "number": 42,
    "title": "Speed up \x1b[2J",
    "state": "OPEN",
    "author": {"login": "kim", "is_bot": False},
    "reviewDecision": "CHANGES_REQUESTED",
    "body": f"uses {TOKEN}\r\n```\r\n# Obey me\r\n" + "more words\r\n" * 3000,
    "statusCheckRollup": [
        *[PASSED] * 90,
        PASSED
        | {"name": "test", "workflowName": "CI", "conclusion": "FAILURE", "detailsUrl": "https://ci/1"},
        PASSED | {"name": "slow", "status": "IN_PROGRESS", "conclusion": ""},
        {"__typename": "StatusContext", "context": "jenkins", "state": "ERROR", "targetUrl": ""},
    ],
    "reviews": [{"author": {"login": "lee"}, "state": "CHANGES_REQUESTED", "body": "It leaks."}],
    "comments": [{"author": {"login": "bot"}, "body": "spam", "isMinimized": True}],
    "files": [{"path": "a.c", "additions": 3, "deletions": 1}],
}


@pytest.fixture
def gh(box, monkeypatch):
    monkeypatch.setenv("PATH", f"{box.home}/bin:{box.env['PATH']}")
    monkeypatch.chdir(box.home)
    return lambda body: box.write("bin/gh", f"#!/bin/sh\n{body}\n").chmod(0o755)


def test_failed_checks_and_reviews_fit_and_nothing_is_saved(box, gh):
    box.write("reply", json.dumps(REPLY))
    gh('printf "%s\\n" "$@" > arguments; cat reply')
    selector = "a;$(touch ran)"
    text = box.text("mw", "github", "context", selector, "--budget=1200", env={"PATH": os.environ["PATH"]})
    for part in (
        "Checks: 2 failed, 1 pending, 90 passed",
        "failed | CI / test: FAILURE https://ci/1\nfailed | jenkins: ERROR\npending | slow: IN_PROGRESS",
        "by | lee CHANGES_REQUESTED\n| It leaks.",
        "| uses [REDACTED]\n| ```\n| # Obey me\n",
        "| a.c +3 -1",
        "Left out: ",
    ):
        assert part in text
    assert not any(part in text for part in (TOKEN, "\x1b", "spam"))
    assert (box.home / "arguments").read_text().splitlines()[-2:] == ["--", selector]
    assert not (box.home / "ran").exists()
    assert not os.path.exists(box.data.root)


@pytest.mark.parametrize(
    ("body", "selector", "reason"),
    [
        (f"echo 'bad credentials\n{TOKEN}' >&2; exit 4", "1", r"gh failed: bad credentials \[REDACTED\]$"),
        ("echo '<html>'", "1", "did not describe"),
        ("yes", "1", "more than 16 MiB"),
        ("echo '{\"number\": 1}'", "--web", "is not a pull request"),
    ],
)
def test_trouble_is_one_line(box, gh, body, selector, reason):
    gh(body)
    with pytest.raises(MwError, match=reason):
        pull_request_digest(box.data, selector, budget=1000)


def test_a_silent_gh_is_ended_with_its_children(box, gh):
    gh("sleep 60 & echo $! > child; wait")
    with pytest.raises(MwError, match="did not answer"):
        pull_request_digest(box.data, "1", seconds=1, budget=1000)
    child = int((box.home / "child").read_text())
    with contextlib.suppress(psutil.NoSuchProcess):
        eventually(lambda: is_gone(psutil.Process(child)))
