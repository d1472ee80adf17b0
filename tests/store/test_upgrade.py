"""A store that release 0.1.0 wrote."""

from pathlib import Path

import zstandard


def test_format_1_opens_whole_and_gains_its_fixes(box):
    box.data.create()
    box.write(box.data.store, zstandard.decompress(Path(__file__).with_name("format1.db.zst").read_bytes()))
    box.env["MEMORYWHALE_NO_DAEMON"] = "1"
    commands = ["python app.py", "pip install pyyaml", "python app.py", "mw search yaml"]
    assert [run["command"] for run in box.runs()] == commands
    assert box.output(3) == "".join(f"line {n} NullPointerCheck\n" for n in range(3000))
    assert [(each["project"], each["run_count"]) for each in box.json("list")] == [("shop", 4)]
    for word, found in (("Pointer", "c:3"), ("不到", "c:2"), ("tuning", "s:1")):
        assert [hit["ref"] for hit in box.json("search", word)] == [found]
    assert box.json("fix")["fixes"][0]["summary"] == "pip install pyyaml"
    box.text("mw", "rm", "c:3")
    assert box.files_holding("pointer") == []
    assert box.sql("PRAGMA integrity_check") == [("ok",)]
