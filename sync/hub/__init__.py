"""A hub on PostgreSQL, for many machines and for teams. Only `address.py` and `link.py` need the extra."""

from importlib.util import find_spec

from ...core.errors import MwError

HOW_TO_GET_EXTRA = "run `pip install '.[hub]'` in a clone of mw, or install 'psycopg[binary]' beside it"


def has_extra() -> bool:
    return find_spec("psycopg") is not None


def require_extra() -> None:
    if not has_extra():
        raise MwError(f"the hub needs an extra: {HOW_TO_GET_EXTRA}")
