"""Queries all along: at the command line, and through one MCP server that lives as long as the soak."""

import json
import subprocess
import time
from statistics import quantiles

from .world import SECRET


class Asker:
    def __init__(self, world):
        self._world, self._chance, self._times = world, world.chance(self.name), []

    def step(self):
        self._world.pause(self._chance.expovariate(1.5))
        word = self._chance.choice(
            [*self._world.recent[-3:], "archive", "absent", "bridge open", "directory"]
        )
        began = time.monotonic()
        question, answer, problem = self.ask(word)
        self._times.append((time.monotonic() - began) * 1000)
        if problem:
            self._world.fault(f"a query failed ({self.name})", f"{question}: {problem[:300]}")
        if SECRET[4:] in answer:
            self._world.fault("an answer holds a secret", question)

    def close(self):
        pass

    def summary(self):
        steps = quantiles(self._times, n=20)
        return (
            f"{self.name}: {len(self._times):,} queries, median {steps[9]:.0f} ms,"
            f" p95 {steps[18]:.0f} ms, longest {max(self._times):.0f} ms"
        )


class CommandLineAsker(Asker):
    name = "command line"

    def ask(self, word):
        others = ["history --failed", "history", "list", "chats", "context", "recall", "timeline"]
        question = self._chance.choice([f"search {word}"] * 7 + others)
        done = self._world.run("mw", *question.split())
        return question, done.stdout.decode(), done.returncode and f"{done.returncode} {done.stderr.decode()}"


class McpAsker(Asker):
    name = "MCP"

    def __init__(self, world):
        super().__init__(world)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._server = subprocess.Popen(["mw-mcp"], env=world.mw.env, cwd=world.home, text=True, **pipes)
        client = {"name": "soak", "version": "1"}
        self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def ask(self, word):
        others = ["recent_errors", "get_context", "read_output", "list_conversations", "stats"]
        calls = [("search_memory", {"query": word})] * 5 + [(name, {}) for name in others]
        tool, given = self._chance.choice([*calls, ("similar_failures", {"error_text": "No module named"})])
        reply = self._request("tools/call", name=tool, arguments=given)
        text = json.dumps(reply)
        return tool, text, text * ("error" in reply or bool(reply["result"].get("isError")))

    def close(self):
        self._server.communicate(timeout=30)

    def _request(self, method, **params):
        self._send(id=len(self._times), method=method, params=params)
        return json.loads(self._server.stdout.readline())

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self._server.stdin, flush=True)
