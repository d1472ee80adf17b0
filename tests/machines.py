"""Stores that stand for several machines, and moving records between them in this process."""

from pathlib import Path

from desk import Desk
from memorywhale.core.ids import Ref
from memorywhale.knowledge import forgetting, remembering
from memorywhale.knowledge.remembering import Origin
from memorywhale.recall.forgetting import spellings
from memorywhale.store.database import Store
from memorywhale.sync import changes
from memorywhale.sync.changes import Batch, Report, Selection
from memorywhale.sync.changes.sending import snapshot
from sandbox import Sandbox

EVERYTHING = Selection()


class Machine:
    def __init__(self, box, name):
        self.box = Sandbox(str(Path(box.home, name)))
        self.box.configure(f'machine = "{name}"\n')
        self.open()

    def open(self):
        self.store = Store(self.box.data)
        self.store.execute("PRAGMA synchronous = OFF")

    def desk(self, cwd="/shop"):
        return Desk(self.box, cwd, self.store)

    def note(self, text, agent=None, **options):
        return remembering.add_note(self.store, text, Origin(agent=agent), force=True, **options).id

    def forget(self, text):
        forgetting.forget(self.store, spellings(text))

    def remove(self, source, row):
        forgetting.remove(self.store, [Ref(source, row)])

    def column(self, sql, *values):
        return [value for (value,) in self.store.rows(sql, *values)]

    def records(self, selection=EVERYTHING):
        return [record for part, _ in snapshot(self.store, selection) for record in part]

    def holds(self, text):
        return bool(self.box.files_holding(text)) or text.encode() in self.box.stored_text()

    def batches_for(self, other, selection=EVERYTHING):
        since = changes.receiver_state(other.store, changes.identity(self.store), selection)
        return (
            changes.decode(changes.encode(each)) for each in changes.outgoing(self.store, since, selection)
        )

    def push(self, other, selection=EVERYTHING, **options):
        report = Report()
        for batch in self.batches_for(other, selection):
            report.add(changes.merge(other.store, batch, **options))
        return report

    def take(self, *records, **options):
        return changes.merge(self.store, Batch(list(records)), **options)
