"""Times `mw code` on Python's standard library. mw is taken from the PATH."""

import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

from terminal import Contender, time_process

CODE = ["search urlsplit", "search e", "callers urlsplit", "callees urlsplit", "impact urlsplit"]
CODE += ["callers __init__", "impact __init__"]


def report(mw, label, argv, rounds):
    times = [time_process(mw, argv) + (time.sleep(0.03) or 0) for _ in range(rounds)]
    print(f"{median(times):9.0f} ms  {label}")


def main():
    with tempfile.TemporaryDirectory(prefix="mwb") as root:
        mw = Contender("mw-direct", Path(root), "bash")
        library = ["mw", "code", "index", sysconfig.get_path("stdlib")]
        try:
            report(mw, "mw code index", library, 1)
            report(mw, "mw code index, unchanged", library, 3)
            mw.call("mw", "daemon", "start")
            report(mw, "python -c pass", ["python", "-c", "pass"], 15)
            for words in CODE:
                report(mw, f"mw code {words}", ["mw", "code", *words.split(), "--root", library[-1]], 15)
        finally:
            mw.stop_daemon()


if __name__ == "__main__":
    main()
