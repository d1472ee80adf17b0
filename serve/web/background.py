"""A server with no terminal: the daemon's, or one that `mw-view` starts."""

import os
import select
import signal
import subprocess
import sys
import time

from ...core.config import Serve, load_config
from ...core.errors import MwError, describe
from ...core.paths import DATA_DIR_VARIABLE, DataDir, open_private
from ...core.process import python_command, rename
from .listening import Listener, Running, running_servers
from .tokens import chosen_token

IDLE_MINUTES = 60
_RETRY_SECONDS, _LONGEST_START = 2.0, 30.0
_FOR_VIEWER = "--for-viewer"


def some_server(data: DataDir) -> Running:
    """One that runs, or else a new one. That takes any free port, and so is not in `mw-serve`'s way."""
    if servers := running_servers(data):
        return servers[0]
    chosen_token(data)
    data.create()
    with open(data.log, "ab", opener=open_private) as log:
        process = subprocess.Popen(
            python_command("serve.web.background", _FOR_VIEWER),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=os.environ | {DATA_DIR_VARIABLE: data.root},
            start_new_session=True,
        )
    deadline = time.monotonic() + _LONGEST_START
    while not (servers := running_servers(data)):
        if process.poll() is not None or time.monotonic() > deadline:
            raise MwError(f"the server did not start; see {data.log}")
        time.sleep(0.01)
    return servers[0]


def _report(problem: str) -> None:
    """To the daemon's log."""
    print(f"{time.strftime('%F %T')} [{os.getpid()}] mw-serve: {problem}", file=sys.stderr, flush=True)


def _daemon_has_gone(wait: float = 0) -> bool:
    return bool(select.select([0], (), (), wait)[0])


def _host(data: DataDir) -> None:
    """Waiting here for a taken port is cheaper than being started again and again."""
    problem = ""
    while True:
        try:
            settings, token = load_config(data.config).serve, chosen_token(data)
            listener = Listener(data, settings.host, settings.port, by_daemon=True)
            break
        except (MwError, OSError) as error:
            if problem != describe(error):
                _report(problem := describe(error))
        if _daemon_has_gone(_RETRY_SECONDS):
            return
    from .server import WebServer

    WebServer(
        data, listener, token, api=settings.api, report=_report, is_wanted=lambda _: not _daemon_has_gone()
    ).serve_until_stopped()


def _serve_viewer(data: DataDir) -> None:
    token, listener = chosen_token(data), Listener(data, Serve().host, 0)
    from .server import WebServer

    WebServer(
        data, listener, token, api=False, report=_report, is_wanted=lambda idle: idle < 60 * IDLE_MINUTES
    ).serve_until_stopped()


def main() -> None:
    serve = _serve_viewer if _FOR_VIEWER in sys.argv else _host
    rename("mw-serve")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    serve(DataDir.from_environment())


if __name__ == "__main__":
    main()
