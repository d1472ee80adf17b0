"""What people and agents wrote down: notes of every kind, links, feedback, recipes and cases."""

from pathlib import Path

import msgspec

from ...core.ids import Ref
from ...knowledge import cases, feedback, links, recipes, review
from ...knowledge.assets import governing
from ...knowledge.decisions import saving as decisions
from ...knowledge.decisions.checkout import Checkout
from ...knowledge.decisions.records import Details
from ...knowledge.decisions.rewrites import Marked
from ...knowledge.facts import adding, conflicts
from ...knowledge.remembering import Origin, insert_note
from ...knowledge.writing import Writer, writing
from ...recall import history
from ...store.database import Store
from .repository import git
from .work import Work

_AGENTS = ("claude", "codex", "reviewer", "deployer")


class Notes:
    def __init__(self, store: Store, work: Work, repository: Path) -> None:
        self._store, self._work, self._chance = store, work, work.chance
        self._here, self._checkout = Origin(cwd=str(repository)), Checkout(str(repository))
        self._commits = git(repository, "rev-list", "--reverse", "HEAD").split()
        self._failed = [row[0] for row in store.rows("SELECT run_id FROM failures WHERE rank = 0")]
        self._people = [" ".join(work.topic()[:2]).title() for _ in range(300)]
        self._lessons: list[int] = []
        self._topic = work.topic()

    def write(self, count: int, start: int, end: int) -> None:
        kinds = [self._lesson] * 9 + [self._decision] * 4 + [self._fact] * 5 + [self._skill, self._asset]
        with writing(self._store) as writer:
            for number in range(count):
                writer.now, self._topic = start + (end - start) * number // count, self._work.topic()
                kinds[number % len(kinds)](writer, number)
        for _ in range(1 + count // 20):
            note = Ref("note", self._chance.choice(self._lessons))
            feedback.add(self._store, note, self._chance.choice(feedback.KINDS))
        for _ in range(1 + count // 100):
            runs = self._chance.sample(self._failed, min(3, len(self._failed)))
            recipes.save(self._store, runs[:1], description=self._said(6), criteria=self._said())
            cases.create(self._store, runs, title=self._said(5), observations=self._said(30))

    def _said(self, length: int = 0) -> str:
        return self._work.vocabulary.sentence(self._chance, self._topic, length).capitalize()

    def _project(self) -> str:
        return self._work.vocabulary.projects.one(self._chance)

    def _lesson(self, writer: Writer, number: int) -> None:
        store, chance, text = self._store, self._chance, f"{self._said()}. {self._said()}."
        failed = history.run(store, chance.choice(self._failed)) if number % 4 == 0 else None
        is_pending = number % 20 == 3
        columns = {"review": "pending" if is_pending else "approved"}
        columns |= {} if failed else {"project": self._project()}
        origin = Origin(agent="claude" if is_pending or number % 3 == 0 else None)
        note = Ref("note", insert_note(store, writer, text, origin, "lesson", None, failed, **columns))
        if failed:
            links.add_link(store, writer, Ref("command", failed.id), note, links.FIXED_BY)
        if number % 20 == 5:
            review.mark_superseded(store, self._lessons.pop(), note.row)
        elif number % 20 == 7:
            links.add_link(store, writer, note, Ref("note", chance.choice(self._lessons)), links.RELATED)
        if not is_pending:
            self._lessons.append(note.row)

    def _decision(self, writer: Writer, number: int) -> None:
        """The first ones are about the real repository's commits."""
        chance, topic, checkout = self._chance, self._topic, self._checkout
        details = Details(key=f"mem_{chance.getrandbits(76):019x}", updated_at=writer.now, source="cli")
        details.intent, details.decision, details.why = self._said(), self._said(), self._said(25)
        details.risks, details.alternatives_rejected, details.tags = [self._said()], [self._said()], topic[:2]
        if self._commits:
            marked = Marked(checkout, checkout.commit(self._commits.pop()))
            details.commit, details.marks, details.files = (
                marked.commit.sha,
                marked.marks,
                list(marked.changes),
            )
            details.repo_id, details.repo_path, details.branch = checkout.repo_ids[0], checkout.root, "main"
            details.repo_name, origin = checkout.name, self._here
        else:
            details.repo_name, origin = self._project(), Origin()
            details.repo_id, details.commit = details.repo_name.encode().hex(), chance.randbytes(20).hex()
            details.files = [f"src/{topic[2]}/{name}.py" for name in topic[3:6]]
        text, ready = decisions.prepared(writer, details)
        decisions.insert(self._store, writer, text, ready, origin, project=details.repo_name)

    def _fact(self, writer: Writer, number: int) -> None:
        store, chance, (first, second, *_) = self._store, self._chance, self._topic
        person = chance.choice(self._people)
        shapes = (f"I prefer {first} as my {second}", f"{person} moved to {first.title()}")
        shapes += (f"The staging port of {first} is {number}", f"{person} said that {self._said().lower()}")
        text, world = chance.choice(shapes), f"team{chance.randrange(5)}/app{chance.randrange(4)}"
        statement = adding.Statement(text=text, world=world, user=f"u{number % 3}", external=number % 7 == 0)
        details = msgspec.to_builtins(adding.details_for(store, writer, statement, text))
        conflicts.reconcile(store, writer, insert_note(store, writer, text, Origin(), "fact", details))

    def _skill(self, writer: Writer, number: int) -> None:
        procedure = {
            "triggers": [f"{self._topic[0]} checklist"],
            "instructions": [self._said(), self._said()],
        }
        self._asset(writer, number, type="skill", skill=procedure)

    def _asset(self, writer: Writer, number: int, **own: object) -> None:
        fields = {"asset_id": f"a{number}", "type": "llm_wiki", "name": f"{self._said(3)} {number}"}
        fields |= {"description": self._said(), "source_type": "docs", "content_ref": "docs/"}
        fields |= {"owner_id": "dev", "status": "approved", "visibility": "project"}
        bindings = [{"target_id": self._chance.choice(_AGENTS), "priority": self._chance.random()}]
        given = {**fields, **own, "bindings": bindings if number % 3 else []}
        governing._write(self._store, writer, self._here, None, given, None)
