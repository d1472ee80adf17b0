import asyncio
import gc
import os
import shutil
import signal
import tempfile

import pytest
import warm
from commandline import VARIABLES, Mw
from hypothesis import settings
from memorywhale.store.database import Store
from sandbox import PATH, SHELLS, Sandbox, eventually, is_gone, pane_readers

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")
gc.set_threshold(20_000)
# A suite that was started in the background ignores these, and its children would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGQUIT, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
Store.__init__ = warm.open_warm_store


def pytest_collection_finish():
    # What has been imported stays to the end, so the collector need never look through it.
    gc.freeze()


@pytest.fixture
def box():
    # Short, so that the sockets fit inside the data directory as they do in real use.
    root = os.path.realpath(tempfile.mkdtemp(prefix="mwt"))
    sandbox = Sandbox(root)
    yield sandbox
    sandbox.close()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def direct(box):
    """A sandbox with no daemon."""
    box.env["MEMORYWHALE_NO_DAEMON"] = "1"
    return box


@pytest.fixture
def mw(direct, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    made = Mw(direct)
    yield made
    made.store.close()


@pytest.fixture
def with_daemon(direct):
    """Allows one again, in a module that does without."""
    del direct.env["MEMORYWHALE_NO_DAEMON"]


@pytest.fixture
def cold(box, monkeypatch):
    """A sandbox where each command starts Python anew, and a new store goes through its migrations."""
    box.is_cold = True
    monkeypatch.setattr(Store, "__init__", warm.open_cold_store)
    return box


@pytest.fixture
def site(direct, monkeypatch):
    """A signed-in `mw-serve` for the data directory of `direct`."""
    from website import Site

    monkeypatch.setenv("MEMORYWHALE_NO_DAEMON", "1")
    monkeypatch.setenv("HOME", str(direct.home))
    served = Site(direct.data)
    yield served
    served.close()


@pytest.fixture(params=SHELLS)
def shell(request, need):
    need(request.param)
    return request.param


@pytest.fixture
def need():
    def skip_without(*programs):
        for program in programs:
            if not shutil.which(program, path=PATH):
                pytest.skip(f"{program} is not installed")

    return skip_without


@pytest.fixture
def tmux(box, need):
    need("tmux")
    box.env["MEMORYWHALE_DATA_DIR"] += " #1 50%"
    box.text("mw", "global", "on")
    box.write(".bash_profile", ". ~/.bashrc\n")
    box.text("mw", "global", "on")

    def command(*arguments):
        return box.text("tmux", "-S", str(box.home / "tmux"), "-f", os.devnull, *arguments).strip()

    yield command
    if box.call("tmux", "-S", str(box.home / "tmux"), "has-session").returncode == 0:
        recorders = pane_readers(command)
        command("kill-server")
        # One that outlived the sandbox would start a daemon for it.
        eventually(lambda: all(map(is_gone, recorders)))


@pytest.fixture(scope="session")
def _browser():
    from browser import launch
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright, launch(playwright) as browser:
        loop = asyncio.get_running_loop()
        yield browser, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def chromium(_browser):
    """Playwright leaves its event loop marked as running, which would stop later tests from starting one."""
    browser, loop = _browser
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def tab(chromium):
    """A page of a browser in Tokyo. The test fails if it met a fault."""
    from browser import Tab

    opened = Tab(chromium, timezone_id="Asia/Tokyo")
    # Or the first page would load twice, under the test's hands.
    opened.context.add_cookies([{"name": "mw_zone", "value": "Asia%2FTokyo", "url": "http://127.0.0.1"}])
    yield opened.page
    opened.context.close()
    assert opened.faults == []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("opt_in"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
