"""The three measures, and the tuning part as plain files."""

import json
import re
import sqlite3
from collections import Counter
from pathlib import PurePath

import msgspec

COMMAND_IDS = 10**9


def share(count, total):
    return f"{count} of {total} ({count / max(total, 1):.1%})"


def without_failed_attempts(scenario, hint):
    for command in sorted((scenario.first().run, *scenario.tries), key=len, reverse=True):
        if not any(command in fixing for fixing in (*scenario.fix, scenario.passes)):
            hint = re.sub(rf"(?<!\S){re.escape(command)}(?!\S)", "", hint)
    return hint


def names_the_fix(scenario, hint):
    """The fixing command, or else an edited file. A name in the quoted error or a failed command is none."""
    files = "|".join(re.escape(PurePath(path).name) for path, _, _ in scenario.edit)
    advice = without_failed_attempts(scenario, re.sub("“.*”", "", hint))
    return bool(re.search(scenario.named or files, advice))


def repeats(records, verbose):
    right = [record for record in records if names_the_fix(record.scenario, record.repeat.hint)]
    wrong = [record for record in records if record.repeat.hint and record not in right]
    padded = [r for r in right if without_failed_attempts(r.scenario, r.repeat.hint) != r.repeat.hint]
    print(f"Repeats offered the right fix: {share(len(right), len(records))}", end="; ")
    print(f"of those, beside a failed attempt: {len(padded)}; a wrong hint: {len(wrong)}")
    for record in records if verbose else ():
        print(f"  {'ok  ' if record in right else 'MISS'} {record.scenario.id}: {record.repeat.hint or '-'}")


def unseen(records, families, verbose):
    near, rest = (
        [(record, outcome) for record in group for outcome in record.unseen] for group in (records, families)
    )
    hinted = [(record, outcome) for record, outcome in near + rest if outcome.hint]
    print(f"Unseen errors given a hint: {share(len(hinted), len(near + rest))}", end="; ")
    print(f"near misses alone: {share(sum(bool(outcome.hint) for _, outcome in near), len(near))}")
    for record, outcome in hinted if verbose else ():
        shows = record.scenario.near_misses()[record.unseen.index(outcome)].shows
        print(f"  {record.scenario.id}: {shows}\n    {outcome.hint}")


def stored_runs(workshop):
    history = json.loads(workshop.call("mw", "history", "--json", "--limit", "100000"))
    return [json.loads(workshop.call("mw", "show", "--json", f"c:{run['id']}")) for run in history]


def search(workshop, records, runs, verbose):
    runs = {run["id"]: run for run in runs}
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE runs USING fts5 (command, output)")
    plain.executemany(
        "INSERT INTO runs (rowid, command, output) VALUES (:id, :command, :output)", runs.values()
    )

    def bm25(words, operator):
        match = f" {operator} ".join('"' + word.replace('"', '""') + '"' for word in words)
        best = "SELECT rowid FROM runs WHERE runs MATCH ? ORDER BY rank LIMIT 1"
        return [number for (number,) in plain.execute(best, (match,))]

    def mw(words):
        hits = json.loads(workshop.call("mw", "search", "--json", "--limit", "1", "--", *words))
        return [hit["id"] - COMMAND_IDS for hit in hits]

    rankers = {"mw": mw, "BM25 AND": lambda w: bm25(w, "AND"), "BM25 OR": lambda w: bm25(w, "OR")}
    asked, misses, details = Counter(), {name: Counter() for name in rankers}, []
    for record in records:
        for kind, query in record.scenario.queries.items():
            asked.update((kind, "all"))
            for name, ranker in rankers.items():
                top = next((runs.get(number) for number in ranker(query.split())), None)
                if not (top and re.search(record.scenario.first().shows, top["output"])):
                    misses[name].update((kind, "all"))
                    found = top and f"c:{top['id']} {top['command']} -> {top['output'][-120:]!r}"
                    details += [f"  {record.scenario.id} ({kind}) {query!r}: {found}"] * (name == "mw")
    print(f"Search misses at rank 1, among {len(runs)} runs")
    print(" " * 8, *(f"{name:>9}" for name in ("queries", *rankers)))
    for kind in sorted(asked):
        print(f"{kind:8}", *(f"{counts[kind]:9}" for counts in (asked, *misses.values())))
    ours, *theirs = (counts["all"] for counts in misses.values())
    print(f"mw has {ours / max(min(theirs), 1):.2f} times the misses of the better BM25")
    print(*details if verbose else (), sep="\n")


def dump(records, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for record in records:
        scenario = record.scenario
        document = {"tools": scenario.tools, "shows": scenario.first().shows, "first": record.learning[0]}
        document |= {"then": record.learning[1:], "edit": scenario.edit, "repeat_at": scenario.again.at}
        document |= {"repeat": record.repeat, "near": record.unseen, "queries": scenario.queries}
        (directory / f"{scenario.id}.json").write_bytes(msgspec.json.format(msgspec.json.encode(document)))
