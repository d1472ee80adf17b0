import pytest
from memorywhale.ingest.repository import find_repository


@pytest.fixture
def clone(box):
    box.text("git", "init", "-q", "clone")
    return box.home / "clone"


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:sea/whale.git",
        "https://me:pw@example.com/sea/whale",
        "ssh://git@example.com:22/sea/whale.git/",
    ],
)
def test_every_spelling_of_a_remote_is_one_repository(box, clone, url):
    box.text("git", "remote", "add", "fork", "https://example.com/other", cwd=clone)
    box.text("git", "remote", "add", "origin", url, cwd=clone)
    found = find_repository(str(box.write("clone/a/b", "").parent))
    assert (found.id, found.name, found.worktree_root) == (
        "remote:example.com/sea/whale",
        "whale",
        str(clone),
    )


def test_a_worktree_belongs_to_its_repository(box, clone):
    box.text(
        "git",
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.com",
        "commit",
        "-qm.",
        "--allow-empty",
        cwd=clone,
    )
    box.text("git", "worktree", "add", "-q", "../tree", cwd=clone)
    main, linked = find_repository(str(clone)), find_repository(str(box.home / "tree"))
    assert (linked.id, linked.name) == (main.id, main.name) == (f"git-common-dir:{clone}/.git", "clone")
    assert linked.worktree_root == str(box.home / "tree")


def test_elsewhere_there_is_none(box):
    assert [find_repository(path) for path in (str(box.home), "", "/nowhere/at/all")] == [None] * 3
