"""The MCP tools on another machine, through a real sshd."""
# ruff: noqa: F401, F811

import re
from contextlib import closing

import pytest
from memorywhale.chats.given import import_session
from memorywhale.core.errors import UsageError
from memorywhale.knowledge.remembering import Origin
from memorywhale.serve import elsewhere
from memorywhale.serve.tools import TOOLS
from memorywhale.store.database import Store
from memorywhale.sync.ssh.wire import GarbledError
from network import gate, net
from recorded import record


def call(box, name, **given):
    (tool,) = (each for each in TOOLS if each.name == name)
    with closing(Store(box.data)) as store:
        return tool.run(store, tool.parse(given), Origin())


def test_an_agent_reaches_only_the_machines_that_the_user_has_allowed(net):
    here, boat = net.here, net.machine("boat")
    record(here, ("local one", 0, "linker\n"))
    record(boat, ("make", 2, "linker failed, see c:7\nteal-9\nend\n"))
    with closing(Store(boat.data)) as store:
        import_session(store, b'{"session_id": "s1", "messages": [{"role": "user", "content": "hi"}]}', "/")
    here.configure('machine = "laptop"\nmachines.boat = "boat"\n')
    assert "no other machine was asked" in call(here, "search_memory", query="linker", machine="all")
    assert "Nothing was found" in call(here, "search_memory", query="linker", machine="boat")
    with pytest.raises(UsageError, match="not open to agents"):
        call(here, "read_output", id="c:1@boat")
    assert not (boat.home / "asked").exists()

    here.configure('machine = "laptop"\nssh = {timeout = 60, for_agents = ["boat", "down"]}\n')
    here.write(here.data.config, 'redact.patterns = ["teal-9"]\n', append=True)
    found = call(here, "search_memory", query="linker", machine="all")
    assert sorted(re.findall("^## (c:[^,]+)", found, re.M)) == ["c:1", "c:1@boat"]
    assert "from another machine | boat-itself" in found and "Warning: down: " in found
    page = call(here, "read_output", id="c:1@boat", from_line=1, lines=2)
    assert "Output of c:1@boat" in page and "1 | linker failed, see c:7\n2 | [REDACTED]\n" in page
    assert "3 | end" in call(here, "read_output", cursor=re.search("cursor `(.+?@boat)`", page)[1])
    talk = call(here, "read_conversation", id="2000000001@boat")
    assert "Conversation s1@boat: " in talk and "[2000000001@boat] user" in talk


def test_the_asked_machine_only_reads_and_only_its_own_store(direct):
    with closing(Store(direct.data)) as store:
        with pytest.raises(GarbledError):
            elsewhere.answer(store, TOOLS, "remember", {"text": "x"})
        with pytest.raises(UsageError, match="only one machine"):
            elsewhere.answer(store, TOOLS, "read_output", {"id": "c:1@barn"})
