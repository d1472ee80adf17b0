"""Times mw-serve's API routes, MCP over HTTP and every page. mw is taken from the PATH.

The directory is one that bigstore.py has built. `cpu` is the server's, which other load disturbs least.
"""

import argparse
import json
import os
import random
import re
import subprocess
import time
from collections import defaultdict
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import quote, urlsplit

import psutil
from bigstore import World, queries
from memorywhale.core.paths import DataDir
from memorywhale.serve.web import pages
from memorywhale.store.database import Store

TOKEN = os.urandom(16).hex()
# For each page with a name or an id in its path, where to draw one from.
SAMPLES = {
    "command": "id FROM runs",
    "session": "id FROM sessions",
    "memory": "id + 1000000000 FROM runs",
    "note": "id FROM notes",
    "decision": "id FROM notes WHERE kind = 'decision'",
    "document": "id FROM documents",
    "conversation": "native_id FROM conversations",
    "project": "project FROM sessions WHERE project NOT NULL",
    "repo": "identity FROM repositories",
    "runs": "'make' FROM runs",
}


def requests(world, rng, samples):
    """One of each kind: its name, its path, and its body if it is an MCP call."""
    searches = {
        kind: " ".join(words) for kind, words in queries(world, rng).items() if "--" not in str(words)
    }
    for path in ("health", "sessions", "repositories"):
        yield f"api {path}", f"/api/v1/{path}", None
    yield "api command", f"/api/v1/commands/{rng.choice(samples['command'])}", None
    yield "api memory", f"/api/v1/memories/{rng.choice(samples['memory'])}", None
    yield "api memory: session", f"/api/v1/memories/{4_000_000_000 + rng.choice(samples['session'])}", None
    for kind, words in searches.items():
        yield f"api search: {kind}", f"/api/v1/search?q={quote(words)}", None
    for tool, arguments in {
        "search_memory": {"query": searches["usual word"]},
        "similar_failures": {"error_text": world.errors.one()[0]},
        "recent_errors": {},
        "get_context": {},
        "stats": {},
    }.items():
        call = {"name": tool, "arguments": arguments}
        yield f"mcp {tool}", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    yield "page search", f"/?q={quote(searches['common and usual'])}", None
    for route in pages.routes:
        some = samples[route.path.split("/")[1]] if "{" in route.path and "GET" in route.methods else [""]
        if "GET" in route.methods and some:
            yield f"page {route.path_format}", re.sub("{.*}", quote(str(rng.choice(some))), route.path), None


def fetch(connection, path, body):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", "Accept": "*/*"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    answer = connection.getresponse()
    text = answer.read()
    assert answer.status < 400 and not (body and json.loads(text)["result"].get("isError")), (
        path,
        text[:300],
    )


def measure(data, world, rounds, only):
    store, rng, times, cpu = Store(data), random.Random(0), defaultdict(list), defaultdict(float)
    samples = {
        name: [value for (value,) in store.rows(f"SELECT {source} ORDER BY random() LIMIT 100")]
        for name, source in SAMPLES.items()
    }
    env = {"PATH": os.environ["PATH"], "HOME": data.root, "MEMORYWHALE_DATA_DIR": data.root}
    subprocess.run(["mw", "daemon", "start"], env=env, check=True, capture_output=True)
    argv = ["mw-serve", "--api", "--port", "0", "--json"]
    server = subprocess.Popen(argv, env=env | {"MEMORYWHALE_TOKEN": TOKEN}, stdout=subprocess.PIPE)
    try:
        connection = HTTPConnection(urlsplit(json.loads(server.stdout.readline())["url"]).netloc)
        process = psutil.Process(server.pid)
        for number in range(rounds + 1):
            for name, path, body in requests(world, rng, samples):
                if name.startswith(only):
                    used, start = sum(process.cpu_times()[:2]), time.perf_counter()
                    fetch(connection, path, body)
                    # The first round warms the server.
                    if number:
                        times[name].append(1000 * (time.perf_counter() - start))
                        cpu[name] += 1000 * (sum(process.cpu_times()[:2]) - used)
        print(f"{'ms':32}{'median':>8}{'p95':>8}{'cpu':>8}")
        for name, some in times.items():
            p95 = quantiles(some, n=20, method="inclusive")[-1] if some[1:] else some[0]
            print(f"{name:32}{median(some):8.1f}{p95:8.1f}{cpu[name] / len(some):8.1f}")
        print(f"the server holds {process.memory_info().rss / 1e6:.0f} MB")
    finally:
        server.terminate()
        server.wait()
        subprocess.run(["mw", "daemon", "stop"], env=env, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--only", choices=("api", "mcp", "page"), default="")
    parser.add_argument("--seed", type=int, default=1, help="the one that built the store")
    options = parser.parse_args()
    measure(
        DataDir(str(options.directory.resolve())), World(options.seed), max(options.rounds, 2), options.only
    )


if __name__ == "__main__":
    main()
