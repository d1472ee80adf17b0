"""Links, feedback, flags, recipes and cases."""

import json

import pytest


@pytest.fixture
def mw(mw):
    mw.session(("make", "boom ```\n", 2), ("make", "fine\n", 0), ("ls", "", 0))
    mw("remember", "always use vendored openssl on the jetson")
    mw("remember", "Don\u2019t use vendored OpenSSL, it breaks the build")
    return mw


def test_links_are_listed_from_both_ends(mw):
    mw("link", "c:1", "1", "rel:Fixed_By")
    mw("link", "rel:fixed-by", "1000000001", "n:1")
    mw("link", "c:1", "n:1")
    mw("link", "n:1", "s:1")
    found = [(each["direction"], each["relation"], each["ref"]) for each in mw.json("links", "n:1")]
    assert found == [("out", "related", "s:1"), ("in", "fixed-by", "c:1"), ("in", "related", "c:1")]
    assert "no such link" in mw.refusal("unlink", "n:1", "c:1")
    mw("unlink", "c:1", "n:1", "rel:related")
    mw("memory", "stale", "1")
    assert mw("links", "c:1") == "->  fixed-by  n:1  (stale) always use vendored openssl on the jetson\n"
    assert "no command c:9" in mw.refusal("link", "c:9", "n:1")
    assert "itself" in mw.refusal("link", "1", "n:1", status=2)
    assert "secret" in mw.refusal("link", "1", "2", "rel:AKIAIOSFODNN7EXAMPLE", status=2)


def test_a_link_made_again_is_not_the_one_that_was_removed(mw):
    mw("link", "c:1", "n:1")
    first = mw.store.value("SELECT uid FROM links")
    mw("unlink", "c:1", "n:1")
    mw("link", "c:1", "n:1")
    assert mw.store.value("SELECT uid FROM tombstones") == first != mw.store.value("SELECT uid FROM links")
    mw.store.execute("DELETE FROM links; DELETE FROM tombstones")
    mw("link", "c:1", "n:1")
    assert mw.store.value("SELECT uid FROM links") == first


def test_feedback_can_be_undone_once(mw):
    mw("feedback", "add", "c:1", "Helpful", "--actor", "sam")
    mw("feedback", "add", "1", "outdated")
    mw("feedback", "undo", "1")
    assert "already" in mw.refusal("feedback", "undo", "1")
    assert [each["ref"] for each in mw.json("feedback")] == ["n:1", "c:1"]
    assert [json.loads(mw("feedback", "--json", "show", "1"))] == mw.json("feedback", "list", "c:1")
    assert mw("feedback", "show", "1").endswith("c:1  helpful (undone)  sam\n")
    assert "helpful, irrelevant" in mw.refusal("feedback", "add", "c:1", "nice", status=2)
    assert "no session s:4" in mw.refusal("feedback", "add", "s:4", "helpful")


def test_a_pair_has_one_flag(mw):
    flag = mw.json("contradictions", "2", "1")
    assert (flag["left_id"], flag["status"], flag["score"]) == (3000000001, "pending", 0.25)
    mw("contradictions", "reject", "1")
    assert "flag 1 · rejected" in mw("contradictions", "n:1", "n:2")
    assert mw.json("contradictions", "confirm", "1")["reviewed_at"]
    mw("remember", "never use vendored openssl")
    for other in ("n:3", "c:1", "s:1"):
        assert "nothing was flagged" in mw.refusal("contradictions", "n:2", other)
    assert len(mw.json("contradictions", "list")) == 1


def test_a_recipe_outlives_its_runs(mw):
    save = ("recipe", "save", "--description", "rebuild token=abcdef123456", "--criteria", "tests pass")
    assert "different commands" in mw.refusal(*save, "--run", "1,3")
    saved = mw.json(*save, "--run", "2, c:1,2")
    assert (saved["run_ids"], saved["cwd"]) == ([2, 1], str(mw.box.home))
    assert saved["description"] == "rebuild token=[REDACTED]"
    mw("rm", "c:2")
    assert "from c:1\n" in mw("recipe", "show", "1")
    assert mw("recipe", "copy", "1") == '["make"]\n'
    mw("recipe", "delete", "1")
    assert (mw.json("recipe", "list"), mw.holds("rebuild")) == ([], False)


def test_a_case_is_exported_with_its_runs_in_order(mw):
    create = ("case", "create", "--title", "<b>Boot</b>", "--conclusion", "# disk\n- bad", "--command-ids")
    assert "no command c:9" in mw.refusal(*create, "1,9")
    assert "open, resolved or closed" in mw.refusal(*create, "1", "--status", "done", status=2)
    mw(*create, "2,1", "--status", "Resolved")
    exported = json.loads(mw("case", "export", "1"))
    assert [run["output"] for run in exported["commands"]] == ["fine\n", "boom ```\n"]
    page = mw("case", "export", "1", "--format", "markdown")
    assert page.startswith("# Case 1: \\<b\\>Boot\\</b\\>\n")
    assert "\\# disk\n\\- bad" in page
    assert page.endswith("````text\n$ make\nboom ```\n````\n")
    assert "resolved  2 commands" in mw("case", "list")
    assert "Conclusion\n  # disk" in mw("case", "show", "1")
