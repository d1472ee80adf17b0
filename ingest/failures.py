"""Records the errors of each run."""

from ..core import styled
from ..core.ids import Ref
from ..store import passages
from ..store.database import Store
from .errors import find_errors


def examine(store: Store, run_id: int) -> None:
    exit_code, started_at = store.row("SELECT exit_code, started_at FROM runs WHERE id = ?", run_id)
    memory_id = Ref("command", run_id).memory_id
    text = b"\n".join(styled.plain(b"".join(passages.read(store, memory_id, n))) for n in (0, 1))
    for rank, error in enumerate(find_errors(text, failed=exit_code not in (0, None, 130))):
        row = {"run_id": run_id, "rank": rank, "fingerprint": error.fingerprint, "gist": error.gist}
        row |= {"line": error.line, "specific": error.specific, "started_at": started_at, "task": 0}
        store.insert("failures", row)
