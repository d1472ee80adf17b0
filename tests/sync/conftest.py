import pytest
from machines import Machine


@pytest.fixture
def a(box):
    return Machine(box, "a")


@pytest.fixture
def b(box):
    return Machine(box, "b")
