"""Made-up memories to look at. They have a data directory of their own, so no real query can meet them."""

import os
import shutil
from contextlib import suppress

from ...core.errors import MwError
from ...core.locks import locked
from ...core.paths import DataDir, open_private


def ensure(data: DataDir) -> tuple[DataDir, bool]:
    """The demo inside `data`, and whether it had to be made."""
    if data.is_demo:
        return data, False
    data.create()
    with locked(data.local):
        demo = DataDir(data.demo)
        if demo.is_demo and os.path.exists(demo.store):
            return demo, False
        if os.path.lexists(demo.root) and not demo.is_demo:
            raise MwError(f"{demo.root} is in the way: it is not a demo")
        remove(data)
        # Built aside, so that half a demo is never taken for a whole one.
        _build(DataDir(_draft(data)))
        os.rename(_draft(data), demo.root)
        return DataDir(demo.root), True


def is_in_use(data: DataDir) -> bool:
    """Commands hold a shared lock on its flag. One that went on after a removal would make an empty store."""
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        locked(DataDir(data.demo).demo_flag, wait=False) as is_free,
    ):
        return not is_free
    return False


def remove(data: DataDir) -> bool:
    """Whether there was one."""
    found = [root for root in (data.demo, _draft(data)) if DataDir(root).is_demo]
    for root in found:
        shutil.rmtree(root)
    with suppress(OSError):
        os.rmdir(_draft(data))
    return bool(found)


def _draft(data: DataDir) -> str:
    return f"{data.demo}.new"


def _build(draft: DataDir) -> None:
    from ...store.database import Store
    from .stage import Stage
    from .story import tell

    os.makedirs(draft.root, 0o700, exist_ok=True)
    os.close(open_private(draft.demo_flag, os.O_WRONLY))
    draft.create()
    with open(draft.config, "w", opener=open_private) as config:
        # Not the usual port, where agents and the user's own dashboard may be.
        config.write('machine = "demo"\n\n[serve]\nport = 7072\n')
    store = Store(draft)
    try:
        stage = Stage(store)
        tell(stage)
        stage.finish()
    finally:
        store.close()
