import pytest
from commandline import VARIABLES, Mw


@pytest.fixture
def mw(direct, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    made = Mw(direct)
    yield made
    made.store.close()
