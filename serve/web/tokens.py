"""The server's token, and the one-use tickets of sign-in links."""

import hmac
import os
import re
import secrets
import time
from pathlib import Path

from ...core.errors import MwError, UsageError
from ...core.files import replace_file
from ...core.locks import locked
from ...core.paths import DataDir
from ...ingest.redaction.shapes import OWN_TOKEN_START

TOKEN_VARIABLE = "MEMORYWHALE_TOKEN"
TICKET_MINUTES = 15
_TOKEN = re.compile("[!-~]{1,1024}")
_TOKEN_RULE = "up to 1024 visible ASCII characters, without spaces"


def chosen_token(data: DataDir, given: str | None = None) -> str:
    """From `--token`, else the environment, else the file, which is made if need be."""
    if given is None and not os.environ.get(TOKEN_VARIABLE):
        return _saved_token(data)
    token = (os.environ[TOKEN_VARIABLE] if given is None else given).strip()
    if not _TOKEN.fullmatch(token):
        raise UsageError(f"{TOKEN_VARIABLE if given is None else '--token'} takes {_TOKEN_RULE}")
    return token


def _saved_token(data: DataDir) -> str:
    data.create()
    path = Path(data.serve_token)
    with locked(data.root):
        if not path.exists():
            replace_file(str(path), f"{OWN_TOKEN_START}{secrets.token_hex(28)}\n".encode())
    found = path.stat()
    if found.st_mode & 0o077 or found.st_uid != os.geteuid():
        raise MwError(f"{path} is open to other accounts; delete it, and a new token is made")
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if not _TOKEN.fullmatch(token):
        raise MwError(f"{path} must hold {_TOKEN_RULE}; delete it, and a new token is made")
    return token


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def new_ticket(key: str, *, loopback_only: bool) -> str:
    """Signed, so that whoever has a server's key can make one without sending anything to its port."""
    claim = f"{int(time.time()) + 60 * TICKET_MINUTES:08x}{loopback_only:d}{secrets.token_hex(4)}"
    return claim + _signature(key, claim)


def is_good_ticket(key: str, ticket: str, *, on_loopback: bool) -> bool:
    claim, signature = ticket[:17], ticket[17:]
    if not same_secret(signature, _signature(key, claim)):
        return False
    return time.time() < int(claim[:8], 16) and (on_loopback or claim[8] == "0")


def _signature(key: str, claim: str) -> str:
    return hmac.digest(key.encode(), claim.encode(errors="replace"), "sha256")[:12].hex()
