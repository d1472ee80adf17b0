"""Who gets in to mw-serve, and its limits."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from memorywhale.core.errors import MwError
from memorywhale.ingest.redaction import Redactor
from memorywhale.serve.web import access, api, login, server, tokens, visitors
from memorywhale.serve.web.visitors import Visitor
from sandbox import eventually
from website import Site

HEALTH = "/api/v1/health"


def come_as(monkeypatch, address="127.0.0.1", account=None):
    """For connections that are opened from now on."""
    monkeypatch.setattr(login, "visitor_at", lambda *_: Visitor(address, account))


def test_nothing_is_shown_without_the_token(site):
    stranger = site.visitor()
    for path in ("/", "/command/1", "/review", "/no-such-page", HEALTH, "/mcp", f"/?token={site.token}"):
        assert stranger.get(path).status_code == 401
    assert stranger.get(f"/login?link_token={site.token}").status_code == 401
    assert stranger.get(HEALTH, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert stranger.get(HEALTH, headers={"Cookie": f"mw_token_{site.port}={site.token}"}).status_code == 401
    assert stranger.get("/static/login.css").status_code == 200
    assert stranger.get("/static/%2e%2e/tokens.py").status_code == 404
    for answer in (stranger.get("/"), site.get(HEALTH), site.get("/", headers={"Host": "x.invalid"})):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert answer.headers["cache-control"] == "no-store"
        assert answer.headers["x-content-type-options"] == "nosniff"


def test_a_link_signs_in_once(site, monkeypatch):
    link, first, second = site.link("/command/3"), site.visitor(), site.visitor()
    assert second.head(link).status_code == 401
    answer = first.get(link)
    assert (answer.status_code, answer.headers["location"]) == (303, "/command/3")
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and site.token not in cookie + link
    assert first.get(HEALTH).status_code == 200 and first.get(link).status_code == 303
    assert "has been used" in second.get(link).text and second.get(HEALTH).status_code == 401
    for bad in (site.link()[:-1], site.link() + "é", "/login?link_token=x"):
        assert second.get(bad).status_code == 401
    monkeypatch.setattr(tokens, "TICKET_MINUTES", -1)
    assert second.get(site.link()).status_code == 401


def test_the_form_takes_the_token_and_leads_only_to_our_pages(site):
    browser = site.visitor(Origin=site.url)
    assert 'value="/session/2?a=1&amp;b=2"' in browser.get("/session/2?a=1&b=2").text
    wrong = browser.post("/login", data={"token": "é", "next": '/"><script>'})
    assert wrong.status_code == 401 and "is wrong" in wrong.text and "<script>" not in wrong.text
    for asked, reached in (("/a?b", "/a?b"), ("//x.invalid", "/"), ("/\\x.invalid", "/"), ("/\t/x", "/")):
        answer = browser.post("/login", data={"token": f" {site.token}\n", "next": asked})
        assert (answer.status_code, answer.headers["location"]) == (303, reached)
    kept = site.visitor(Cookie=answer.headers["set-cookie"].partition(";")[0])
    assert kept.get(HEALTH).status_code == 200
    browser.post("/logout")
    assert kept.get(HEALTH).status_code == 401


def test_a_cookie_or_link_is_useless_to_another_account(site, monkeypatch):
    cookie, link = "=".join(*site.client.cookies.items()), site.link(loopback_only=True)
    assert site.visitor(Cookie=cookie).get(HEALTH).status_code == 200
    for address, account in (("127.0.0.1", os.geteuid() + 1), ("192.0.2.7", None)):
        come_as(monkeypatch, address, account)
        assert site.visitor(Cookie=cookie).get(HEALTH).status_code == 401
        assert site.visitor().get(link).status_code == 401
    assert site.visitor().get(site.link()).status_code == 303
    come_as(monkeypatch, account=os.geteuid())
    assert site.visitor().get(link).status_code == 303


@pytest.mark.parametrize(
    "look", [lambda *ends: visitors.visitor_at(*ends).account, visitors.account_by_processes]
)
def test_the_account_of_a_connection_is_found(look):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            ends = client.getsockname(), listener.getsockname()
            assert look(*ends) == os.geteuid()
        assert look(*ends) == visitors.SOME_OTHER_ACCOUNT
        assert look(("192.0.2.7", 50000), ends[1]) is None


def test_guessing_stops_only_the_guesser(site, monkeypatch):
    owner = site.visitor(Authorization=f"Bearer {site.token}")
    assert owner.get(HEALTH).status_code == 200
    come_as(monkeypatch, account=os.geteuid() + 1)
    guesser = site.visitor(Authorization="Bearer guess")
    assert [guesser.get(HEALTH).status_code for _ in range(21)] == [401] * 20 + [429]
    assert guesser.post("/login", data={"token": site.token}).status_code == 429
    assert owner.get(HEALTH).status_code == 200
    monkeypatch.setattr(access, "_GUESSING_SECONDS", 0)
    assert guesser.get(HEALTH).status_code == 401


def test_other_names_and_sites_are_refused(site):
    def status(client, host):
        return client.get("/static/login.css", headers={"Host": host}).status_code

    plain = site.visitor()
    assert {status(plain, host) for host in ("localhost:9", "LOCALHOST", "[::1]:7071", "127.0.0.1")} == {200}
    refused = ("x.invalid", "localhost.x.invalid", "127.0.0.1@x.invalid", "192.0.2.7", "")
    assert {status(plain, host) for host in refused} == {403}
    with closing(Site(site.data, host="0.0.0.0")) as wide:
        names = ("192.0.2.7:7071", os.uname().nodename, "x.invalid")
        assert [status(wide.visitor(), host) for host in names] == [200, 200, 403]
    for origin in ("null", "http://x.invalid", f"http://127.0.0.1:{site.port - 1}"):
        assert site.post("/logout", headers={"Origin": origin}).status_code == 403
        assert site.post("/login", data={"token": site.token}, headers={"Origin": origin}).status_code == 403
    del site.client.headers["Origin"]
    assert site.post("/logout").status_code == 403
    for kind, expected in (("script", 403), ("iframe", 403), ("document", 200)):
        headers = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": kind}
        assert site.get(HEALTH, headers=headers).status_code == expected


def test_limits(site, monkeypatch):
    assert site.post("/login", content=b"x" * 66_000).status_code == 413
    assert site.post("/login", content=iter([b"x" * 33_000] * 2)).status_code == 413
    assert site.get("/", headers={"X-Long": "x" * 33_000}).status_code == 431
    assert site.get("/", headers={f"X-{n}": "x" for n in range(101)}).status_code == 431
    address = ("127.0.0.1", site.port)
    with ExitStack() as idle:
        for _ in range(server.MOST_CONNECTIONS):
            idle.enter_context(socket.create_connection(address))
        assert site.visitor().get("/login").status_code == 503
    eventually(lambda: site.visitor().get("/login").status_code == 200)
    monkeypatch.setattr(server, "REQUEST_SECONDS", 0.05)
    for start in (b"", b"GET / HT", b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nt"):
        with socket.create_connection(address, timeout=20) as slow, suppress(ConnectionError):
            slow.sendall(start)
            assert slow.recv(100) == b""
    assert site.faults == []


def test_a_slow_request_holds_up_no_other_and_a_bug_quotes_nothing(site, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def slow(_):
        started.set()
        released.wait(30)
        raise ValueError("captured text")

    monkeypatch.setattr(api, "memory_count", slow)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(site.get, HEALTH)
        assert started.wait(30) and site.get("/api/v1/sessions").status_code == 200 and not waiting.done()
        released.set()
    assert waiting.result().status_code == 500 and "ValueError" in site.faults[0]
    assert "captured" not in waiting.result().text + site.faults[0]


def test_the_token_file(site, monkeypatch):
    data = site.data
    assert len(bytes.fromhex(site.token)) == 32 and os.stat(data.serve_token).st_mode & 0o777 == 0o600
    assert Redactor().field(site.token.encode()) == b"[REDACTED]"
    assert Redactor().field(site.link().encode()).endswith(b"=[REDACTED]")
    Path(data.serve_token).write_bytes(b"\xef\xbb\xbfby-hand\r\n\r\n")
    assert tokens.chosen_token(data) == "by-hand"
    Path(data.serve_token).write_text("\n")
    with pytest.raises(MwError, match="must hold"):
        tokens.chosen_token(data)
    os.chmod(data.serve_token, 0o644)
    with pytest.raises(MwError, match="open to other accounts"):
        tokens.chosen_token(data)
    monkeypatch.setenv("MEMORYWHALE_TOKEN", "from-outside")
    assert (tokens.chosen_token(data), tokens.chosen_token(data, "given")) == ("from-outside", "given")
