import json
import os
import shutil

import pytest
from memorywhale.chats.given import import_session
from memorywhale.core.errors import MwError
from memorywhale.core.ids import Ref
from memorywhale.recall.removal import remove
from memorywhale.recall.search import Scope, meaning, search
from memorywhale.recall.search.meaning import model, vectors
from memorywhale.store.database import Store
from sandbox import eventually

# How this machine reaches the model hub.
HUB = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_"))
    or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
}


def add(store, name, text):
    session = {"session_id": name, "messages": [{"role": "user", "content": text}]}
    import_session(store, json.dumps(session).encode(), "/work")


def found(store, query, method="semantic", **options):
    return [hit.conversation or hit.source for hit in search(store, query, method=method, **options)]


def test_meaning_search_from_the_download_to_turning_it_off(direct, tmp_path):
    store = Store(direct.data)
    add(store, "sea", "We saw dolphins and a humpback from the ferry.")
    add(store, "tax", "The accountant wants last year's receipts.")
    direct.text("mw", "remember", "Espresso needs a finer grind.")
    direct.remember("ls", "marine-mammals")
    assert "mw index --embeddings" in direct.refusal("mw", "search", "whales", "--match", "hybrid")
    assert "3 texts" in direct.text("mw", "index", "--embeddings", env=HUB)
    assert not (direct.home / ".cache").exists()
    assert direct.json("search", "marine mammals", "--match", "semantic")[0]["conversation"] == "sea"
    assert found(store, "brewing coffee") == ["note"]
    assert found(store, "brewing coffee", scope=Scope(mode="evidence")) == []

    add(store, "new", "Marine mammals are on the exam.")
    assert set(found(store, "marine mammals", "hybrid")) == {"command", "new", "sea"}
    assert direct.json("search", "whales", "--match", "semantic", "--limit", "3") and not vectors.waiting(
        store
    )
    remove(store, [Ref.of(search(store, "humpback")[0].id)])
    assert found(store, "marine mammals") == ["new"]
    assert store.value("SELECT count(*) FROM vectors") == 3

    # The same model from a folder keeps the vectors, and a broken one changes nothing.
    (kept,) = os.scandir(direct.data.models)
    model.turn_on(store, shutil.copytree(kept, tmp_path / "copy"))
    (tmp_path / "copy/model.onnx").write_text("not a model")
    for folder, cause in ((tmp_path / "copy", "cannot be used"), (tmp_path, "is not a folder with")):
        with pytest.raises(MwError, match=cause):
            model.turn_on(store, folder)
    assert vectors.waiting(store) == 0

    add(store, "late", "The violinist tuned up before the symphony.")
    del direct.env["MEMORYWHALE_NO_DAEMON"]
    direct.daemon()
    eventually(lambda: not vectors.waiting(store))
    assert direct.json("search", "orchestra", "--match", "semantic")[0]["conversation"] == "late"

    direct.text("mw", "index", "--embeddings", "off")
    assert not store.row("SELECT 1 FROM vectors") and not os.path.exists(direct.data.models)


def test_without_the_extra_one_line_says_how_to_get_it(box, monkeypatch):
    monkeypatch.setattr(meaning, "find_spec", lambda name: None)
    with pytest.raises(MwError, match=r"^[^\n]*pip install '\.\[embeddings\]'[^\n]*$"):
        search(Store(box.data), "whales", method="semantic")
