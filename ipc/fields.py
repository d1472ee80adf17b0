"""Named values as `name=value` separated by NUL: cheap enough for processes that cannot import json."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def pack(fields: "Mapping[str, object]") -> bytes:
    """Values of None are left out."""
    return b"\0".join(
        b"%s=%s" % (name.encode(), _as_bytes(value).replace(b"\0", b""))
        for name, value in fields.items()
        if value is not None
    )


def unpack(packed: bytes) -> dict[str, str]:
    entries = (entry.partition("=") for entry in packed.decode(errors="replace").split("\0"))
    return {name: value for name, _, value in entries if name}


def _as_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")


def history_entry(row: bytes) -> bytes:
    """The command in a row of bash's `history`: a number, a flag, a space, then the entry."""
    return row.lstrip(b" ").lstrip(b"0123456789")[2:]
