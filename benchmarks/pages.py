"""Times the dashboard's pages, in this process, on a data directory that bigstore.py has built."""

import argparse
import os
import sys
import time
from pathlib import Path
from statistics import median

from memorywhale.core.paths import DataDir
from memorywhale.store.database import Store

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from website import Site

PATHS = """/ /?q=error /?q=connection+refused /?q=linkre /?failed=1 /?source=note /?q=test&limit=100
/?q=test&project={project} /runs/make /projects /project/{project} /project/{rare} /project/none /timeline
/timeline?day={day} /errors /errors?order=recent /errors?page=50 /recall /sessions /sessions?page=400
/conversations /decisions /usage /usage?by=model&days=365 /review /graph /note/1"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.environ["MEMORYWHALE_NO_DAEMON"] = "1"
    data = DataDir(arguments.directory)
    names = Store(data).rows("SELECT project FROM sessions GROUP BY 1 ORDER BY count(*) DESC")
    day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 200 * 86_400))
    site = Site(data)
    print(f"{'ms':<36}{'first':>7}{'median':>7}{'CPU':>7}")
    for path in PATHS.format(project=names[0][0], rare=names[-1][0], day=day).split():
        walls, cpus = [], []
        for _ in range(arguments.rounds):
            wall, cpu = time.perf_counter(), time.process_time()
            site.client.get(path, follow_redirects=True).raise_for_status()
            walls.append(1000 * (time.perf_counter() - wall))
            cpus.append(1000 * (time.process_time() - cpu))
        print(f"{path:<36}{walls[0]:7.0f}{median(walls):7.0f}{median(cpus):7.0f}")
    site.close()


if __name__ == "__main__":
    main()
