"""An engine's files in a temporary HOME, read as the indexer would read them."""

import json

import apsw
from memorywhale.sources.records import Checkpoint, Shell, Tally, Turn
from memorywhale.sources.registry import READERS


class History:
    def __init__(self, engine, home, **environment):
        self.reader, self.home, self.environment = READERS[engine], home, environment
        self.tally, self.records, self._read = Tally(), [], {}

    def write(self, name, *lines, append=False):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a" if append else "w") as file:
            file.writelines(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)

    def database(self, name, schema):
        """It stays open, so every later change is only in its log."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        self.db = apsw.Connection(str(self.home / name))
        self.db.pragma("journal_mode", "wal")
        self.db.pragma("synchronous", "off")
        self.db.execute(schema)

    def insert(self, table, *values):
        values = [json.dumps(value) if isinstance(value, dict | list) else value for value in values]
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def read(self):
        """Keeps in `records` and `tally` what is new since the last time."""
        self.tally, self.records = Tally(), []
        for root in self.reader.roots(self.environment, str(self.home)):
            for path in sorted(self.reader.files(root)):
                version, cursor = self._read.get(path, ("", b""))
                if version != (version := self.reader.version(path)):
                    for record in self.reader.read(path, cursor, self.tally):
                        if isinstance(record, Checkpoint):
                            cursor = record.cursor
                        else:
                            self.records.append(record)
                    self._read[path] = version, cursor
        return self

    def of(self, kind):
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def said(self):
        return [(turn.role, turn.text) for turn in self.of(Turn)]

    @property
    def ran(self):
        return [(shell.call.command, shell.call.exit_code, shell.call.stdout) for shell in self.of(Shell)]
