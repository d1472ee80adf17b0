"""Claude Code transcripts written step by step, and indexed in this process."""

import json
import time
from datetime import UTC, datetime
from itertools import count
from uuid import UUID

from memorywhale.chats import indexing, reading, roots
from memorywhale.recall.search import Scope, search

_numbers = count(1)
DAY = 86_400_000


def new_id():
    return str(UUID(int=next(_numbers) << 100 | 1))


class Talk:
    def __init__(self, box, cwd="/shop", days_ago=1):
        self.id, self.cwd, self.at = new_id(), str(cwd), round(time.time() * 1000 - days_ago * DAY)
        self.path = box.write(f".claude/projects/-shop/{self.id}.jsonl", "")

    def line(self, kind, content, message=None, **others):
        self.at += 1000
        record = {"type": kind, "uuid": new_id(), "sessionId": self.id, "cwd": self.cwd}
        record["timestamp"] = datetime.fromtimestamp(self.at / 1000, UTC).isoformat()
        record["message"] = {"role": kind, "content": content} | (message or {})
        return json.dumps(record | others).encode() + b"\n"

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def user(self, text):
        return self.append(self.line("user", text))

    def says(self, text, kind="text", **message):
        return self.append(self.line("assistant", [{"type": kind, kind: text}], message))

    def calls(self, name, given, call_id=None):
        self.call_id = call_id or f"toolu_{new_id()}"
        use = {"type": "tool_use", "id": self.call_id, "name": name, "input": given}
        return self.append(self.line("assistant", [use]))

    def gets(self, output, is_error=False):
        result = {"type": "tool_result", "tool_use_id": self.call_id, "content": output, "is_error": is_error}
        return self.append(self.line("user", [result]))

    def runs(self, command, output="", code=0, call_id=None):
        self.calls("Bash", {"command": command}, call_id)
        return self.gets(f"Exit code {code}\n{output}" if code else output, bool(code))

    def edits(self, path, old, new):
        given = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.calls("Edit", given).gets("updated")

    def fork(self, box):
        child = Talk(box, self.cwd)
        child.at = self.at
        return child.append(self.path.read_bytes().replace(self.id.encode(), child.id.encode()))


def index(box, store, **options):
    return indexing.index(store, roots.files_in(roots.roots_here([], {}, str(box.home))), **options)


def texts(store, conversation_id):
    return [turn.text for turn in reading.page(store, conversation_id, limit=1000, characters=1 << 30).turns]


def hits(store, words, *sources):
    return search(store, words, scope=Scope(sources=sources), matching="strict")
