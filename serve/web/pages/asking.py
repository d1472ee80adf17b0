"""What a page's address asks for."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from starlette.requests import Request

from ....core.errors import NotFoundError, UsageError
from ....core.ids import Ref

Choice = TypeVar("Choice", bound=str)


def choice(request: Request, name: str, choices: Collection[Choice]) -> Choice:
    """The first, unless another is asked for."""
    given = request.query_params.get(name, "").strip().lower()
    for each in choices:
        if each == given or not given:
            return each
    raise UsageError(f"{name} takes {', '.join(filter(None, choices))}, not {given[:30]!r}")


def row_of(request: Request, source: str) -> int:
    """The id in the path."""
    ref = Ref.parse(request.path_params["id"], source)
    if ref.source != source:
        raise NotFoundError(f"there is no {source} {ref}")
    return ref.row


def paged(request: Request, fetch: Callable[..., list[Any]], size: int = 50) -> dict[str, Any]:
    """The values for the `pager` macro, and the `rows` that `fetch(limit=, skip=)` gives."""
    given = request.query_params.get("page") or "1"
    if not re.fullmatch("[1-9][0-9]{0,5}", given):
        raise UsageError(f"page takes a number from 1, not {given[:30]!r}")
    number = int(given)
    rows = fetch(limit=size + 1, skip=(number - 1) * size)
    if number > 1 and not rows:
        raise NotFoundError(f"there is no page {number} of this list")
    return {"rows": rows[:size], "page_number": number, "has_more": len(rows) > size}
