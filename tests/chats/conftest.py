import pytest
from memorywhale.store.database import Store


@pytest.fixture
def store(direct):
    opened = Store(direct.data)
    yield opened
    for name in ("chat_index", "passage_index"):
        opened.execute(f"INSERT INTO {name} ({name}) VALUES ('integrity-check')")
    opened.close()
