"""Each pattern gets a text on which a careless spelling of it would backtrack for many minutes."""

import pytest
from memorywhale.ingest import farshell, repository
from memorywhale.ingest.attempts import steps
from memorywhale.knowledge.code import indexing
from memorywhale.knowledge.profile import statements
from memorywhale.sources import antigravity, cursor
from memorywhale.sync.imports import recordings, staging

MANY = 1_000_000
# How it is searched for, a start, a piece to repeat, and an end that makes it match.
CASES = {
    "here document": (steps._HERE_DOCUMENT.search, "cat <<", "E", "\n"),
    "start mark": (farshell._START_MARK.search, b"\x1b]133;C;cmdline_url=", b"a", b"\a"),
    "origin": (repository._ORIGIN_URL.search, "", "\n", '[remote "origin"]\n\turl = a'),
    "go module": (indexing._GO_MODULE.search, b"", b"\n", b"module a"),
    "code fence": (statements._NOT_SAID.search, "", "\n", "```"),
    "antigravity": (antigravity._REQUEST.search, "<USER_REQUEST>", " ", "</USER_REQUEST>"),
    "cursor": (cursor._QUERY.search, "<user_query>", " ", "</user_query>"),
    "cast": (recordings._CAST_EVENT.search, b"}", b"#", b'\n[1, "'),
    "cd": (staging._CHANGES_DIRECTORY, "", "cd ", ";"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_long_near_match_is_given_up(name):
    search, start, piece, end = CASES[name]
    text = start + piece * MANY
    assert search(text + end)
    assert not search(text + b"\nx" if name == "cast" else text)
