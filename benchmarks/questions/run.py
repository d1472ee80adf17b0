"""How often a question finds its conversation, beside plain FTS5. See README.md."""

import argparse
import re
import tempfile
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import apsw
import msgspec
from memorywhale.chats.given import import_session
from memorywhale.core.paths import DataDir
from memorywhale.recall.search import search
from memorywhale.store.database import Store


class Conversation(NamedTuple):
    id: str
    messages: list[dict]
    questions: list[str]


def conversations():
    for name in ("coding.txt", "everyday.txt"):
        for block in re.split("(?m)^# ", Path(__file__).with_name(name).read_text())[1:]:
            head, *lines = block.splitlines()
            its_id, day, *speakers = head.split()
            at = int(datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC).timestamp() * 1000)
            messages = []
            for number, line in enumerate(line for line in lines if not line.startswith("? ")):
                messages.append(
                    {"role": ("user", "assistant")[number % 2], "content": line, "at": at + number}
                )
                if speakers[0] != "user":
                    messages[-1]["name"] = speakers[number % 2]
            yield Conversation(its_id, messages, [line[2:] for line in lines if line.startswith("? ")])


def part_of(question):
    return "kept-aside" if sha256(question.encode()).digest()[0] % 2 else "tuning"


def load(store, every):
    for each in every:
        import_session(store, msgspec.json.encode({"session_id": each.id, "messages": each.messages}), "/")


def plain_fts5(every, *, by_turn):
    """Any of the words, in the order of BM25."""
    database = apsw.Connection(":memory:")
    database.execute("CREATE VIRTUAL TABLE plain USING fts5 (id UNINDEXED, text)")
    for each in every:
        lines = [f"{message.get('name', '')} {message['content']}" for message in each.messages]
        for text in lines if by_turn else ["\n".join(lines)]:
            database.execute("INSERT INTO plain VALUES (?, ?)", (each.id, text))

    def ask(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = database.execute("SELECT id FROM plain(?) ORDER BY rank", (words,))
        return list(dict.fromkeys(its_id for (its_id,) in found))

    return ask


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["tuning", "kept-aside"], default="tuning")
    parser.add_argument("--embeddings", nargs="?", const="", metavar="FOLDER")
    parser.add_argument("--misses", action="store_true", help="list the questions that mw did not put first")
    options = parser.parse_args()
    every = list(conversations())
    asked = [(q, each.id) for each in every for q in each.questions if part_of(q) == options.part]
    with tempfile.TemporaryDirectory() as folder:
        store = Store(DataDir(folder))
        load(store, every)

        def ours(method):
            return lambda q: [hit.conversation for hit in search(store, q, limit=10, method=method, zone=UTC)]

        rivals = {"FTS5 by turn": plain_fts5(every, by_turn=True)}
        rivals |= {"FTS5 by conversation": plain_fts5(every, by_turn=False), "mw": ours("keyword")}
        if options.embeddings is not None:
            from memorywhale.recall.search.meaning import model, vectors

            model.turn_on(store, options.embeddings or None)
            vectors.embed_waiting(store, lambda *_: None)
            rivals |= {f"mw --match {method}": ours(method) for method in ("semantic", "hybrid")}
        print(f"{len(asked)} questions, {len(every)} conversations")
        for name, ask in rivals.items():
            answers = [(question, wanted, ask(question)) for question, wanted in asked]
            misses = {k: [each for each in answers if each[1] not in each[2][:k]] for k in (1, 10)}
            figures = (
                f"recall@{k} {1 - len(x) / len(asked):.3f} ({len(x)} missed)" for k, x in misses.items()
            )
            print(f"{name:<22}{'  '.join(figures)}")
            for question, wanted, found in misses[1] if options.misses and name == "mw" else ():
                print(f"    {question} wants {wanted}, got {', '.join(found)}")


if __name__ == "__main__":
    main()
