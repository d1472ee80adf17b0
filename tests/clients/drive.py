"""drive.py CLIENT: teach the memory a fix, then let a real client meet the error.

It runs inside isolate.sh, and leaves what it saw in /opt/out/seen.json.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from clients import CLIENTS, write
from mock_model import MockModel

BUILD = """#!/bin/sh
echo "compiling shop v1.0"
[ -e ~/libfoo ] && exit 0
echo "error: cannot find -lfoo" >&2
exit 2
"""


def run(*argv, check=True):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, timeout=180)
    print("$", *argv, f"\n{done.stdout}", flush=True)
    assert not (check and done.returncode), f"exit {done.returncode}"
    return done.stdout


def teach():
    write("shop/build.sh", BUILD)
    write("shop/deps.sh", "#!/bin/sh\ntouch ~/libfoo\n")
    run("chmod", "+x", "build.sh", "deps.sh")
    run("git", "init", "-q", "-b", "main")
    run("mw-run", "./build.sh", check=False)
    run("mw-run", "./deps.sh", "install", "libfoo-7391")
    run("mw-run", "./build.sh")
    run("mw-run", "echo", "the quokka service listens on port 48213")
    (Path.home() / "libfoo").unlink()


def main(name):
    assert [each for _, each in socket.if_nameindex()] == ["lo"] and Path.home() == Path("/home/dev")
    client = CLIENTS[name]()
    script = [
        client.shell("./build.sh"),
        client.mcp("search_memory", query="quokka"),
        client.mcp("read_output"),
        client.shell("echo all is well"),
    ]
    model = MockModel(script, client.is_turn)
    os.environ["PATH"] += f":{os.path.dirname(client.program)}"
    client.configure(model.url)
    teach()
    run("mw", "integrate", name, "--all")
    seen = {
        "version": run(client.program, "--version"),
        "doctor": [run("mw", "doctor", "--json", check=False)],
    }
    if client.trust:
        client.trust()
        seen["doctor"].append(run("mw", "doctor", "--json", check=False))
    # The client must find our programs by what `mw integrate` wrote.
    mw, os.environ["PATH"] = f"{os.environ['CLIENTS']}/product/bin/mw", os.environ["PATH"].partition(":")[2]
    run(client.program, *client.arguments)
    seen["requests"] = [json.dumps(body) for body in model.turns]
    runs = [each for each in json.loads(run(mw, "history", "--json")) if each["agent"] != "terminal"]
    seen["runs"] = [json.loads(run(mw, "show", "--json", f"c:{each['id']}")) for each in reversed(runs)]
    Path("/opt/out/seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
