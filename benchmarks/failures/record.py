"""Works through the scenarios in recorded terminals: fail and fix, meet again, then meet other errors."""

import contextlib
import itertools
import json
import multiprocessing
import random
import re
import shutil
import socket
import time

import corpus
from msgspec import Struct
from workshop import Outcome, Shell, write

PAUSE = 0.4  # between commands
EDITING = 1.5  # from a failure to saving a file
UNSEEN = 210
PROJECTS = [
    f"{first}-{second}"
    for second in "core svc kit hub lab box one next web ops pro lite api app dev net cli sdk".split()  # noqa: SIM905
    for first in "atlas birch comet delta ember fjord grove heron iris juno kelp lumen mesa nova opal".split()  # noqa: SIM905
]


class Record(Struct):
    scenario: corpus.Scenario
    project: str
    learning: list[Outcome] = []
    repeat: Outcome | None = None
    unseen: list[Outcome] = []
    fault: str = ""  # of the scenario, not of mw


class Recording(Struct):
    records: list[Record]
    families: list[Record]
    skipped: dict[str, list[str]]


def learn(workshop, record):
    scenario, first = record.scenario, record.scenario.first()
    rng = random.Random(scenario.id)
    in_progress = [path for path, _, _ in scenario.edit if path in first.files and rng.random() < 0.5]
    directory = workshop.lay_out(record.project, first, in_progress)
    if rng.random() < 0.3:
        write(directory, {"TODO.txt": "ask about the release date\n"})
    looks = ["ls", "ls -la", "git status", "git log --oneline", "git diff", "pwd", "git ls-files"]
    looks = rng.sample(looks, 2) + [f"cat {path}" for path in list(first.files)[:1]]
    with contextlib.closing(Shell(workshop)) as shell:
        record.learning = [shell.meet(directory, first, PAUSE)]
        if record.learning[0].exit_code == 0 and "|" not in first.run:
            raise RuntimeError(f"{first.run} did not fail")
        record.learning += [shell.enter(command, PAUSE) for command in (*looks[1:], *scenario.tries)]
        time.sleep(EDITING * bool(scenario.edit))
        for path, old, new in scenario.edit:
            text = (directory / path).read_text() if old else ""
            write(directory, {path: text.replace(old, new) if old else new})
        for command in (*scenario.fix, looks[0], scenario.passes or first.run):
            record.learning.append(last := shell.enter(command, PAUSE))
        worked = re.search(scenario.then, last.output) if scenario.then else last.exit_code == 0
        if not worked or re.search(first.shows, last.output):
            raise RuntimeError(f"the fix did not work:\n{last.output}")
        if scenario.edit and rng.random() < 0.5:
            shell.enter("git add -A && git commit -m 'Get it working'", EDITING)
        time.sleep(EDITING)


def meet_again(workshop, record):
    occasion = record.scenario.repeat()
    directory = workshop.lay_out(record.project, occasion)
    with contextlib.closing(Shell(workshop)) as shell:
        record.repeat = shell.meet(directory, occasion, PAUSE)


def meet_others(workshop, record):
    shell = Shell(workshop)
    try:
        for occasion in record.scenario.near_misses():
            record.unseen.append(shell.meet(workshop.lay_out(record.project, occasion), occasion, PAUSE / 2))
            # A hint shows once in a terminal, which would hide the next wrong one.
            if record.unseen[-1].hint:
                shell.close()
                shell = Shell(workshop)
    finally:
        shell.close()


def attempt(step, workshop, record):
    try:
        if not record.fault:
            step(workshop, record)
    except RuntimeError as fault:
        record.fault = f"{step.__name__}: {fault}"
    return record


def each(step, workshop, records, terminals):
    start = time.monotonic()
    with multiprocessing.Pool(terminals) as pool:
        done = pool.starmap(attempt, [(step, workshop, record) for record in records], chunksize=1)
    wait_until_saved(workshop)
    print(f"{step.__name__}: {len(records)} in {time.monotonic() - start:.0f} s", flush=True)
    return done


def wait_until_saved(workshop):
    time.sleep(2)
    while json.loads(workshop.call("mw", "daemon", "status", "--json"))["backlog"]:
        time.sleep(0.5)


def hold_ports(stack):
    """Loopback ports that are ours for the whole run, so a server cannot have them."""
    ports = {}
    for number in range(6):
        held = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        ports[f"<port{number}>"] = held.getsockname()[1]
    return ports


def check_unseen(records, families):
    """No unseen error may be a learned one, or be counted twice."""
    learned = {record.scenario.first().shows: record.scenario.id for record in records}
    met = set()
    for record in (*records, *families):
        for occasion, outcome in zip(record.scenario.near_misses(), record.unseen, strict=False):
            same = [name for shows, name in learned.items() if re.search(shows, outcome.output)]
            if same or occasion.shows in met:
                record.fault = f"{occasion.shows} is not unseen: {same}"
            met.add(occasion.shows)


def record_all(workshop, part, only):
    def missing(scenario):
        return [tool for tool in scenario.tools if not shutil.which(tool)]

    with contextlib.ExitStack() as stack:
        everything = corpus.scenarios(hold_ports(stack)), corpus.families(part)
        skipped = {each.id: missing(each) for each in itertools.chain(*everything) if missing(each)}
        projects = iter(PROJECTS)
        records, families = (
            [Record(s, next(projects)) for s in group if s.id not in skipped and re.search(only, s.id)]
            for group in everything
        )
        near = sum(len(record.scenario.near_misses()) for record in records if record.scenario.part == part)
        for family in families:
            del family.scenario.others[2 if only else max(2, -((near - UNSEEN) // len(families))) :]
        workshop.call("mw", "daemon", "start")
        records = each(learn, workshop, records, 8)
        # Few terminals at once from here on: a hint that is late is not shown.
        records = each(meet_again, workshop, records, 2)
        done = each(meet_others, workshop, records + families, 3)
    records, families = done[: len(records)], done[len(records) :]
    check_unseen(records, families)
    return Recording(records, families, skipped)
