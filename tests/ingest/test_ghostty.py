"""Our declarations of the C interface, against those that pyghostty generates from its header."""

import ctypes

import pytest
from memorywhale.ingest import ghostty
from pyghostty import ffi, lib

PUBLIC = {name: value for name, value in vars(ghostty).items() if not name.startswith("_")}
# pyghostty's stand-ins for a union.
RENAMED = {"Point": "PointS", "Coordinate": "PointValueS"}


def test_constants():
    ours = {name: value for name, value in PUBLIC.items() if name.isupper()}
    assert ours == {name: getattr(lib, f"GHOSTTY_{name}") for name in ours} != {}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if hasattr(value, "_fields_")])
def test_structures(name):
    ours, theirs = PUBLIC[name], ffi.typeof(f"Ghostty{RENAMED.get(name, name)}")
    assert ctypes.sizeof(ours) == ffi.sizeof(theirs)
    assert [(field, getattr(ours, field).offset, ctypes.sizeof(kind)) for field, kind in ours._fields_] == [
        (field, member.offset, ffi.sizeof(member.type)) for field, member in theirs.fields
    ]


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if hasattr(value, "argtypes")])
def test_functions(name):
    ours, theirs = PUBLIC[name], ffi.typeof(getattr(lib, f"ghostty_{name}"))
    assert list(map(ctypes.sizeof, ours.argtypes)) == list(map(ffi.sizeof, theirs.args))
    assert theirs.result.cname == ("GhosttyResult" if ours.restype else "void")
