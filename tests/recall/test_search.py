import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.recall.search import search
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store

FILLER = "nothing to see in this line\n" * 3000
MEMORIES = {
    "cargo build": "Compiling a\nerror: linker `cc` not found\nnote: see above\n",
    "g++ a.cpp": "std::vec is not C++ here\np->next\n",
    "git push --force": 'don\'t do "that" AND regret it (NOT) 100%\n',
    "python a.py": "foo-bar failed\nÉCHEC: 找不到文件\n",
    "cat other": "foo bar c a py force\nthe linker made no error\n",
    "make world": f"first needle\n{FILLER}last thread\n",
}


def fill(box, memories, *, indexed=True):
    writer = JournalWriter(box.data, {"notes": "tuning the jetson"}, 1 << 30)
    for command, output in memories:
        writer.event(frames.START, {"command": command})
        writer.output(output.replace("\n", "\r\n").encode())
        writer.event(frames.END, {"status": 0})
    writer.release()
    store = Store(box.data)
    saving.save_all(store)
    if indexed:
        saving.index_all(store)
    return store


@pytest.fixture(params=[True, False], ids=["indexed", "not yet indexed"])
def store(box, request):
    return fill(box, MEMORIES.items(), indexed=request.param)


def found(store, query, limit=20):
    return [hit.command for hit in search(store, query, limit=limit)]


def test_every_term_is_literal_and_narrows(store):
    expected = {
        "foo-bar": ["python a.py"],
        "a.py": ["python a.py"],
        "std::vec": ["g++ a.cpp"],
        "C++": ["g++ a.cpp"],
        "->": ["g++ a.cpp"],
        "-> next": ["g++ a.cpp"],
        "-> linker": [],
        "don't": ["git push --force"],
        "--force": ["git push --force"],
        "AND": ["git push --force"],
        '"': ["git push --force"],
        "%": ["git push --force"],
        "échec": ["python a.py"],
        "不到": ["python a.py"],
        "cargo LINKER": ["cargo build"],
        "made no error": ["cat other"],
        "needle thread": ["make world"],
        "world thread": ["make world"],
        "needle linker": [],
        "ink": [],
        "jetson": [None],
        " ": [],
    }
    assert {query: found(store, query) for query in expected} == expected


def test_hits_show_the_matching_lines(store):
    def snippet(query):
        return search(store, query, limit=1)[0].snippet

    assert snippet("linker found") == "error: linker `cc` not found"
    assert snippet("needle thread") == "first needle\nlast thread"
    assert snippet("cargo") == "cargo build"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    query=st.text(
        st.sampled_from("\"'*^:(){}[]+-_%\\ \0aNEAROD\u0130\u0301") | st.characters(codec="utf-8"),
        max_size=12,
    )
)
def test_no_query_is_an_error_and_hits_hold_every_term(store, query):
    for hit in search(store, query, limit=5, matching="strict", inline_filters=False):
        text = f"{hit.command} {MEMORIES.get(hit.command, 'tuning the jetson')}".lower()
        assert all(
            word.strip('"“”') in text
            for word in query.replace("\0", " ").replace("\u0130", "i").lower().split()
        )


def test_an_old_exact_match_beats_many_newer_loose_ones(box):
    newer = [(f"job {n}", f"refused {n} then a connection\n") for n in range(300)]
    store = fill(box, [("the old one", "connection refused\n"), *newer])
    assert found(store, "connection refused", 3) == ["the old one", "job 299", "job 298"]
    assert len(found(store, "refused", 200)) == 200


def test_a_long_line_is_cut_around_the_match(box):
    store = fill(box, [("cat", "x " * 5000 + "needle" + " y" * 5000)])
    (hit,) = search(store, "needle", limit=1)
    assert "x needle y" in hit.snippet
    assert len(hit.snippet) < 210


def test_punctuation_is_found_behind_many_texts_without_it(box):
    plain = [(f"try {n}", f"timeout after {n} tries\n") for n in range(150)]
    store = fill(box, [("curl --timeout 5", ""), ("ask", "a timeout? yes\n"), *plain])
    assert found(store, "--timeout") == ["curl --timeout 5"]
    assert found(store, '"timeout?"') == ["ask"]
    assert found(store, "timeout=") == []
    assert {hit.loose for hit in search(store, "timeout!")} == {"timeout! as timeout"}


def test_one_long_output_does_not_crowd_out_older_hits(box):
    log = "".join(f"retry {n} {'.' * 900}\n" for n in range(12_000))
    store = fill(box, [("old job", "one retry\n"), ("tail log", log)])
    assert sorted(found(store, "retry")) == ["old job", "tail log"]
