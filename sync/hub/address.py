"""Reading a DSN. No message quotes one, since any part of a mistyped DSN may be the password."""

import os
import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ...core.errors import UsageError
from .membership import Address

# The daemon works in another directory.
_FILE_PARAMETERS = ("passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir")
_FILE_VARIABLES = (*(f"PG{name.upper()}" for name in _FILE_PARAMETERS), "PGSERVICEFILE", "PGSYSCONFDIR")
_SCHEME = re.compile(r"(?i)\Apostgres(?:ql)?(?:\+\w+)?://")
_ESCAPING = "in a URL's password, write @ as %40, / as %2F, % as %25 and a space as %20"


def parse(dsn: str) -> Address:
    dsn = _SCHEME.sub("postgresql://", dsn.strip().lstrip("\ufeff"))
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(dsn).items()}
    except (psycopg.Error, UnicodeError):
        parameters = {}
    if not parameters:
        raise UsageError(
            f"that is not a PostgreSQL DSN, such as postgresql://alice@db.example.com/memory; {_ESCAPING}"
        )
    # libpq ends a password at its first `@` or `/`, and takes the rest for a host or a database.
    if _SCHEME.match(dsn) and "@" in parameters.get("host", "")[1:] + parameters.get("dbname", ""):
        raise UsageError(f"the DSN has an @ out of place; {_ESCAPING}")
    if not re.fullmatch("[0-9, ]*", parameters.get("port", "")):
        raise UsageError(f"the DSN's port is not a number; {_ESCAPING}")
    return Address(_anchored(parameters, _FILE_PARAMETERS), _anchored(libpq_variables(), _FILE_VARIABLES))


def libpq_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch("PG[A-Z][A-Z_]*", name)}


def _anchored(settings: dict[str, str], files: tuple[str, ...]) -> dict[str, str]:
    return {
        name: os.path.abspath(value) if name in files and value not in ("", "system") else value
        for name, value in settings.items()
    }
