"""mw-serve, mw-view, MCP over HTTP, and the daemon as their host."""

import json
import signal
import socket
import subprocess
import tomllib
from pathlib import Path

import anyio
import httpx2
import psutil
import pytest
from commandline import Mw
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from memorywhale.cli.app import _run
from memorywhale.cli.call import Call
from memorywhale.cli.installation import dashboard
from memorywhale.ipc.messages import Caller
from memorywhale.serve.web.listening import running_servers
from sandbox import eventually, is_gone


def call(box, program, *arguments):
    """The exit status, and all that was printed."""
    output = bytearray()
    made = Call(program, box.data, Caller(), output.extend)
    made.warn = made.print
    return _run(made, list(map(str, arguments))), output.decode()


def browser():
    return httpx2.Client(verify=False, trust_env=False, timeout=60)


def test_mw_serve_from_start_to_ctrl_c(direct):
    argv = ["mw-serve", "--port", "0", "--api", "--token", "open-sesame"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=direct.env, **pipes) as server, browser() as client:
        try:
            shown = [server.stdout.readline() for _ in range(3)]
            link = shown[-1].strip()
            assert link.startswith("http://127.0.0.1:") and client.get(link).status_code == 303
            url = link.partition("/login")[0]
            for headers in ({}, {"Authorization": "Bearer open-sesame"}):
                assert client.get(f"{url}/api/v1/health", headers=headers).status_code == 200
            assert "sesame" not in f"{shown} {psutil.Process(server.pid).cmdline()}"
            assert "runs on port" in call(direct, "mw-serve", "--port", url.rpartition(":")[2])[1]
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=30) == ("", "") and server.returncode == 0
        finally:
            server.kill()
    assert running_servers(direct.data) == [] and direct.files_holding("sesame") == []


def test_bad_arguments_get_one_line(direct):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, status, cause in (
            (("--port", taken.getsockname()[1]), 1, "the port is taken"),
            (("--host", "192.0.2.7"), 1, "not an address of this machine"),
            (("--host", "a..b"), 1, "not an address"),
            (("--host", ""), 2, "takes an address"),
            (("--lan", "--host", "127.0.0.1"), 2, "not both"),
            (("--port", "70000"), 2, "65535"),
        ):
            ending, shown = call(direct, "mw-serve", *arguments)
            assert (ending, shown.count("\n")) == (status, 1) and cause in shown
    assert call(direct, "mw-serve", "--print-token") == (0, Path(direct.data.serve_token).read_text())


def test_mw_view_uses_the_server_that_runs(direct, site, monkeypatch):
    mw = Mw(direct)
    mw.session(("ls", "fine\n", 0))
    mw("remember", "a lesson")
    pages = {"1": "/session/1", "Command 1": "/command/1", "1000000001": "/command/1", "": "/"}
    for words, page in (pages | {"n:1": "/memory/3000000001"}).items():
        link = call(direct, "mw-view", *words.split(), "--no-open")[1].strip()
        assert site.visitor().get(link).headers["location"] == page
    for words, status in {"2": 1, "c:2": 1, "n:2": 1, "x": 2, "session c:1": 2, "1 2": 2}.items():
        assert call(direct, "mw-view", *words.split())[0] == status
    opened = []
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr("webbrowser.open", lambda link: opened.append(link) or True)
    assert call(direct, "mw-view", "c:1") == (0, f"opened {site.url}/command/1\n")
    assert site.visitor().get(*opened).status_code == 303


def test_mw_view_starts_a_server_that_ends_with_its_data(direct):
    link = direct.text("mw-view", "--no-open").strip()
    (running,) = running_servers(direct.data)
    process = psutil.Process(running.pid)
    with browser() as client:
        assert client.get(link).status_code == 303
    for path in Path(direct.data.run).glob("server-*"):
        assert path.stat().st_mode & 0o777 == 0o600
        path.unlink()
    eventually(lambda: is_gone(process))


def test_the_daemon_hosts_it_once_the_port_is_free(box):
    def findings():
        return [(each.status, each.detail) for each in dashboard.check(Call("mw", box.data, Caller(), len))]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        box.configure(f"[serve]\nenabled = true\napi = true\nport = {port}\n")
        box.daemon()
        eventually(lambda: "the port is taken" in Path(box.data.log).read_text())
        assert findings()[0][0] == "warning"
    (running,) = eventually(lambda: running_servers(box.data))
    url, process = f"http://127.0.0.1:{port}", psutil.Process(running.pid)
    assert json.loads(call(box, "mw", "daemon", "status", "--json")[1])["serving"] == url
    assert findings() == [("ok", f"the daemon serves {url}; `mw-view` signs you in")]
    with browser() as client:
        client.get(running.link())
        assert client.get(f"{url}/api/v1/health").status_code == 200
    box.configure("")
    eventually(lambda: is_gone(process))
    assert running_servers(box.data) == [] and findings() == []


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_mcp_with_what_integrate_gives_rho(direct, site, monkeypatch, mode):
    monkeypatch.delenv("RHO_HOME", raising=False)
    mw = Mw(direct)
    mw.session(("make", "linker exploded\n", 2))
    mw("integrate", "rho", "--mcp", "--http", f"{site.url}/mcp")
    entry = tomllib.loads((direct.home / ".rho/config.toml").read_text())["mcp"]["servers"]["memorywhale"]
    exported = {"MEMORYWHALE_AUTHORIZATION": Path(direct.data.root, "mcp-authorization").read_text()}
    headers = {name: exported[variable] for name, variable in entry["headers_from_env"].items()}

    async def converse():
        async with (
            httpx2.AsyncClient(headers=headers, verify=False, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(entry["url"], http_client=http), mode=mode) as client,
        ):
            calls = (("search_memory", {"query": "linker"}), ("remember", {"text": "link less"}))
            return [(await client.call_tool(*each)).content[0].text for each in calls]

    found, saved = anyio.run(converse)
    assert "linker exploded" in found and "pending" in saved


def test_mcp_takes_only_a_post_with_the_token(site):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert site.post("/mcp", json=ping).status_code == 401
    agent = site.visitor(Authorization=f"Bearer {site.token}")
    answer = agent.post("/mcp", json=ping)
    assert (
        answer.json() == {"jsonrpc": "2.0", "id": 1, "result": {}} and "mcp-session-id" not in answer.headers
    )
    assert agent.get("/mcp").status_code == 405
    assert agent.post("/mcp", json=ping, headers={"Origin": "http://x.invalid"}).status_code == 403
    broken = agent.post("/mcp", content=b"{", headers={"Content-Type": "application/json"})
    assert (broken.status_code, broken.json()["error"]["code"]) == (400, -32700)
    assert agent.post("/mcp", content=b" " * ((4 << 20) + 1)).status_code == 413
