"""/api/v1, with every answer checked against the OpenAPI file that the server gives."""

import re

import pytest
from commandline import Mw
from desk import git
from jsonschema import Draft202012Validator
from memorywhale.core.errors import MwError
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.serve.web import api as endpoints
from website import Site

SCRIPT = "<script>alert(1)</script>"


class Api:
    def __init__(self, site):
        self.client = site.visitor(Authorization=f"Bearer {site.token}")
        self.description = self.client.get("/api/v1/openapi.json").json()

    def call(self, path, method="GET", **query):
        answer = self.client.request(method, f"/api/v1{path}", params=query)
        assert answer.headers["content-type"] == "application/json"
        if answer.status_code == 200:
            operation = self.description["paths"][re.sub(r"\d+$", "{id}", path)]["get"]
            response = operation["responses"]["200"]
        else:
            response = self.description["components"]["responses"]["Refusal"]
        schema = response["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": self.description["components"]}).validate(answer.json())
        return answer

    def data(self, path, **query):
        return self.call(path, **query).json()["data"]

    def refusal(self, path, method="GET", **query):
        answer = self.call(path, method, **query)
        return answer.status_code, answer.json()["error"]["code"]


@pytest.fixture
def api(site):
    return Api(site)


@pytest.fixture
def mw(direct, site):
    mw = Mw(direct)
    git(direct.home, "init")
    mw.session(
        ("make", f"\x1b[31mlinker exploded\x1b[0m {SCRIPT}\n", 2), ("ls", "fine\n", 0), notes="nightly build"
    )
    mw("remember", "the linker needs more memory")
    return mw


def test_every_endpoint_answers_as_described(api, mw):
    assert len(api.description["paths"]) == len(endpoints._ENDPOINTS)
    assert api.data("/health")["memory_count"] == 3
    command = api.data("/commands/1")
    assert (command["argv"], command["exit_code"], command["stderr"]) == (["make"], 2, "")
    assert (command["agent"], command["agent_label"]) == (None, "terminal")
    assert command["stdout"] == mw.json("show", "c:1")["output"] == f"linker exploded {SCRIPT}\n"
    (session,) = api.data("/sessions")["sessions"]
    assert (session["notes"], session["byte_count"]) == ("nightly build", len(command["stdout"] + "fine\n"))
    assert [each["worktree_root"] for each in api.data("/repositories")["repositories"]] == [str(mw.box.home)]
    run, note, whole = (api.data(f"/memories/{block}000000001")["memory"] for block in (1, 3, 4))
    assert (run["text"], run["tags"]) == (f"make\nlinker exploded {SCRIPT}", ["command", "error"])
    assert note["text"] == "the linker needs more memory" and note["importance"] > run["importance"] > 0
    assert whole["text"] == f"nightly build\n{run['text']}\nls\nfine"
    head, get = (api.client.request(method, "/api/v1/commands/1") for method in ("HEAD", "GET"))
    assert (head.status_code, head.content, int(head.headers["content-length"])) == (
        200,
        b"",
        len(get.content),
    )


def test_search_gives_what_the_command_line_gives(api, mw):
    results = api.data("/search", q="linker")["results"]
    assert [(each["id"], each["score"]) for each in results] == [
        (each["id"], each["score"]) for each in mw.json("search", "linker")
    ]
    assert {(each["source"], each["command_id"]) for each in results} == {("note", None), ("command", 1)}
    assert len(api.data("/search", q="linker", limit=1)["results"]) == 1
    assert len(api.data("/search", q="linker", agent="Terminal")["results"]) == 2
    assert api.data("/search", q="linker agent:claude")["results"] == []
    assert api.data("/search", q="source:command")["results"][0]["memory"]["importance"] > 0


def test_a_note_is_hidden_until_it_is_approved(api, mw):
    note = add_note(mw.store, "zebras need stripes", Origin(agent="newcomer"))
    path = f"/memories/{3_000_000_000 + note.id}"
    assert api.refusal(path) == (404, "not_found") and api.data("/search", q="zebras")["results"] == []
    mw("memory", "approve", note.id)
    assert api.data(path)["memory"]["agent"] == "newcomer"
    assert len(api.data("/search", q="zebras", agent="newcomer")["results"]) == 1


def test_a_memory_is_cut_and_a_command_is_whole(api, mw):
    mw.session(("seq", "é line\n" * 9000, 0))
    text = api.data("/memories/1000000003")["memory"]["text"]
    assert text.endswith("…") and len(text.encode()) <= (16 << 10) + 3
    assert api.data("/commands/3")["stdout"] == "é line\n" * 9000


def test_refusals(api, monkeypatch):
    assert api.refusal("/search") == api.refusal("/search", q=" ") == (400, "missing_query")
    for limit in ("0", "51", "x", "", "-1", "²", "9" * 5000):
        assert api.refusal("/sessions", limit=limit) == (400, "invalid_limit")
    assert api.refusal("/search", q="x limit:51") == (400, "invalid_limit")
    assert api.refusal("/search", q="x", agent="nobody") == (400, "invalid_agent")
    assert api.refusal("/search", q="x agent:nobody") == (400, "invalid_agent")
    assert api.refusal("/search", q="x after:never") == (400, "invalid_query")
    for path in ("/commands/x", "/commands/", "/memories/-1", "/memories/" + "9" * 30):
        assert api.refusal(path) == (400, "invalid_id")
    for path in ("/commands/7", "/memories/7", "/memories/1000000007", "/memories/9000000001", "/other", ""):
        assert api.refusal(path) == (404, "not_found")
    assert (
        api.refusal("/health", "POST") == api.refusal("/commands/1", "DELETE") == (405, "method_not_allowed")
    )

    def fail(*_, **__):
        raise MwError("the store is locked")

    monkeypatch.setattr(endpoints, "memory_count", fail)
    monkeypatch.setattr(endpoints, "search", fail)
    assert api.refusal("/health") == (500, "database")
    assert api.refusal("/search", q="x") == (503, "memory_load")
    api.client.headers["Host"] = "elsewhere.invalid"
    assert api.refusal("/health") == (403, "forbidden")
    del api.client.headers["Host"], api.client.headers["Authorization"]
    assert api.refusal("/health") == (401, "unauthorized")
    assert api.call("/health").headers["www-authenticate"] == "Bearer"


def test_it_is_off_unless_asked_for(direct):
    site = Site(direct.data, api=False)
    answer = site.get("/api/v1/health")
    site.close()
    assert (answer.status_code, answer.json()["error"]["code"]) == (404, "api_disabled")
