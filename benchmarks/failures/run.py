"""Measures recall on failures made by really running the tools. mw and the tools are taken from the PATH."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

import msgspec
import score
from corpus import PARTS
from record import Recording, record_all, wait_until_saved
from workshop import Workshop


def measure(root, options):
    workshop = Workshop(root)
    try:
        if options.search_only:
            shutil.copytree(options.search_only / "data", root / "data")
            saved = (options.search_only / f"{options.part}.json").read_bytes()
            recording, runs = msgspec.json.decode(saved, type=tuple[Recording, list[dict]])
            workshop.call("mw", "daemon", "start")
            wait_until_saved(workshop)
        else:
            recording = record_all(workshop, options.part, options.only)
            runs = score.stored_runs(workshop)
        faulty = [record for record in recording.records + recording.families if record.fault]
        recording.records = [r for r in recording.records if r.scenario.part == options.part and not r.fault]
        for name, tools in recording.skipped.items():
            print(f"Skipped {name}: no {', '.join(tools)}")
        for record in faulty:
            print(f"Faulty scenario {record.scenario.id}: {record.fault}")
        tools = {record.scenario.tools[0] for record in recording.records}
        print(f"{options.part}: {len(recording.records)} scenarios over {len(tools)} tools")
        if options.dump:
            score.dump(recording.records, options.dump)
        if not options.search_only:
            score.repeats(recording.records, options.verbose)
            score.unseen(recording.records, [f for f in recording.families if not f.fault], options.verbose)
        score.search(workshop, recording.records, runs, options.verbose)
    finally:
        workshop.stop_daemon()
    if options.keep:
        shutil.copytree(root / "data", options.keep / "data", ignore=shutil.ignore_patterns("run"))
        (options.keep / f"{options.part}.json").write_bytes(msgspec.json.encode((recording, runs)))
    return bool(faulty)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="tuning")
    parser.add_argument("--verbose", action="store_true", help="show each hint and each miss")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recording in this new directory")
    parser.add_argument("--search-only", type=Path, metavar="DIR", help="search a copy of a kept recording")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="write each scenario's outputs and queries")
    parser.add_argument("--only", default="", metavar="REGEX", help="record these scenarios, to check them")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    if options.search_only and not (options.search_only / f"{options.part}.json").exists():
        parser.error(f"{options.search_only} holds no recording of the {options.part} part")
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        sys.exit(measure(Path(root), options))


if __name__ == "__main__":
    main()
