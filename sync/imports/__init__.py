"""`mw import`: which format a path has, and bringing it in.

A format's module is named in `_MODULES` and has a tuple `FORMATS`. A `Format` tells its files by their
content, from a `Probe`, and reads one into a `Job`:

- `job.report` takes what was added, known, skipped and redacted, and `job.progress` moves the bar.
- With `job.dry_run` it counts the same and writes nothing.
- `probe.database()` opens a foreign SQLite file with its log, and leaves no trace beside it.
- `logs.add_log` stores a raw terminal log. It applies the capture rules, redacts, counts and
  honours `dry_run`.
- Uids follow from the source's own names (`core.uids.uid_of`), so importing again adds only what is new.
- A bad record is counted in `report.skipped`. A file that cannot be read at all raises `MwError`.
"""

from collections.abc import Iterator
from importlib import import_module

import apsw

from ...core.errors import MwError, UsageError, describe, did_you_mean
from ...store.database import Store
from .job import Format, Job, Progress, Report
from .probe import Probe

__all__ = ["Format", "Job", "Probe", "Report", "formats", "import_path", "recognise"]

# Asked in this order. Shell history has the least to tell it by, so it comes last.
_MODULES = ("bundles", "tools", "recordings", "terminals")


def formats() -> Iterator[Format]:
    for name in _MODULES:
        yield from import_module(f"{__name__}.{name}").FORMATS


def recognise(probe: Probe) -> Format | None:
    return next((each for each in formats() if each.recognises(probe)), None)


def import_path(
    store: Store,
    path: str,
    *,
    format_name: str | None = None,
    dry_run: bool = False,
    machine: str = "",
    progress: Progress = lambda done, total: None,
) -> Report:
    """`machine` is where the file is from, if not from here. Rows that name no machine get that name."""
    chosen = format_name and _named(format_name)
    try:
        probe = Probe(path)
        found = recognise(probe)
        if not (chosen := chosen or found):
            raise MwError(probe.why_foreign())
        # A name settles what the content leaves open. It does not make a PDF a history.
        if found is not chosen and (probe.is_binary or probe.is_directory):
            raise MwError(f"it is {found.title if found else probe.kind()}, not {chosen.title}")
        job = Job(store, Report(path, chosen.name, dry_run), progress, machine)
        with job.noting_machines():
            chosen.read(probe, job)
    except (apsw.CorruptError, apsw.NotADBError) as error:
        advice = "the `.recover` command of sqlite3 can copy what is left into a new one"
        raise MwError(f"{path}: it is an SQLite database that is damaged or cut off; {advice}") from error
    except (MwError, OSError, apsw.BusyError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else describe(error)
        raise MwError(cause if cause.startswith(path) else f"{path}: {cause}") from error
    report = job.report
    report.added, report.known, report.skipped = +report.added, +report.known, +report.skipped
    return report


def _named(name: str) -> Format:
    known = {each.name: each for each in formats()}
    if name.lower() not in known:
        raise UsageError(
            f"there is no format {name!r}; choose from {', '.join(sorted(known))}" + did_you_mean(name, known)
        )
    return known[name.lower()]
