"""A real PostgreSQL server in a temporary directory, which only its own unix socket reaches."""

import glob
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
from sandbox import eventually

MANUAL = Path(__file__).parent.parent / "docs" / "hub.md"
ADMIN = "admin"
_SETTINGS = "listen_addresses= fsync=off full_page_writes=off autovacuum=off shared_buffers=16MB jit=off"
# Members of `with_password` must give one.
_ACCESS = "local all +with_password scram-sha-256\nlocal all all trust\n"


def program(name):
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}")) or [shutil.which(name)]
    assert found[-1], "PostgreSQL is not installed"
    return found[-1]


def manual_sql():
    """The administrator's lines: those for the server, and those for the new database."""
    blocks = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.S)
    for_server, _, for_database = blocks[0].partition("\\connect memory\n")
    return [line for line in for_server.splitlines() if line.strip()], for_database


class Server:
    def __init__(self):
        self.directory = tempfile.mkdtemp(prefix="mwpg")
        self._account = {}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            nobody = pwd.getpwnam("nobody")
            os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data = f"{self.directory}/data"
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--wal-segsize=1"]
        making = self._spawn("initdb", data, f"--username={ADMIN}", *options)
        assert making.wait() == 0, self.log()
        Path(data, "pg_hba.conf").write_text(_ACCESS)
        settings = [f"--{each}" for each in _SETTINGS.split()]
        self.process = self._spawn("postgres", "-D", data, "-k", self.directory, "-p", "5432", *settings)
        eventually(self._is_up, 60)
        for line in (*manual_sql()[0], "CREATE ROLE with_password"):
            self.sql("postgres", line)
        self.sql("memory", manual_sql()[1])

    def dsn(self, role, database="memory"):
        return f"host={self.directory} port=5432 dbname={database} user={role}"

    def connect(self, role, database="memory", **options):
        return psycopg.connect(self.dsn(role, database), **{"autocommit": True} | options)

    def sql(self, database, statement, *values, role=ADMIN):
        with self.connect(role, database) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def log(self):
        return Path(self.directory, "log").read_text()

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.directory, ignore_errors=True)

    def _spawn(self, name, *arguments):
        with open(f"{self.directory}/log", "ab") as log:
            return subprocess.Popen(
                [program(name), *arguments],
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env={},
                **self._account,
            )

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.sql("postgres", "SELECT 1")
        except psycopg.OperationalError:
            return False
