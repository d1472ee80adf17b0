"""Proposing entries from what the user has said to agents. Proposals are notes that wait for review."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...core import styled
from ...core.errors import MwError
from ...core.ids import Ref
from ...ingest.repository import find_repository
from ...store import passages
from ...store.database import Store
from .. import notes
from ..remembering import Origin, insert_note, writing_notes
from ..writing import Writer
from . import model, updating
from .document import Document, gist_of
from .edits import Edit
from .statements import statements_in

KIND = "profile"
_BATCH_CHARACTERS = 48_000
_LONGEST_TURN = 12_000


class Conversation(msgspec.Struct):
    id: int
    native_id: str
    # The user's turns that are still to be read.
    turn_ids: list[int]


class Proposal(msgspec.Struct):
    text: str
    # None in a dry run.
    id: int | None = None
    state: str = "pending"


class Harvest(msgspec.Struct):
    conversations: list[str] = []
    turns: int = 0
    proposals: list[Proposal] = []
    warnings: list[str] = []


class _Batch(NamedTuple):
    texts: list[str]
    last_turn_id: int


def unharvested(
    store: Store, cwd: str, *, project: str | None, session: str | None, everything: bool, force: bool
) -> list[Conversation]:
    """The one that `session` names, or all, or the newest of the project. One that has grown counts again."""
    if not store.row("SELECT 1 FROM conversations LIMIT 1"):
        raise MwError("no agent history is indexed; run `mw index` first")
    condition, values = _selection(cwd, project, session, everything)
    rows = store.rows(
        "SELECT id, native_id, coalesce(through, 0) FROM conversations"
        " LEFT JOIN profile_harvests ON conversation_id = id"
        # In the other kinds, the "user" is an agent.
        f" WHERE kind IN ('main', 'fork') AND ({condition}) ORDER BY updated_at DESC, id DESC",
        *values,
    )
    if not rows:
        name = session or project or cwd
        raise MwError(f"no indexed conversation belongs to {name}; run `mw index`, or pass --all")
    found, writer = [], Writer(store)
    for row, native_id, through in rows:
        turns = store.rows(
            "SELECT id, cwd FROM turns WHERE conversation_id = ? AND role = 'user' AND id > ? ORDER BY id",
            row,
            0 if force else through,
        )
        allowed = {each for each in {at for _, at in turns} if writer.policy.judge(each or "").mode != "off"}
        if turn_ids := [turn_id for turn_id, at in turns if at in allowed]:
            found.append(Conversation(row, native_id, turn_ids))
            if not everything:
                break
    return found[::-1]


def harvest(
    store: Store, conversations: list[Conversation], *, model_name: str | None = None, dry_run: bool = False
) -> Harvest:
    """With `model_name`, the turns and the profile are sent to that model."""
    profile, done = updating.folder_of(store.data).planned(), Harvest()
    known = {_digest(gist_of(entry)) for _, entry in Document(profile).walk()}
    for conversation in conversations:
        for batch in _batches(store, conversation):
            if model_name:
                found = _advised(store, model_name, profile, batch.texts, done.warnings)
            else:
                found = [(edit, edit.text) for text in batch.texts for edit in statements_in(text)]
            new, quotes = _new_among(store, found, known)
            if dry_run:
                done.proposals += [Proposal(_in_words(edit)) for edit in new]
                continue
            origin = Origin(agent=model_name or "mw profile harvest")
            # The turns count as read in the transaction that saves what they gave.
            with writing_notes(store, origin) as writer:
                done.proposals += [_propose(store, writer, edit, origin) for edit in new]
                digests = [(each,) for each in (*quotes, *map(_digest_of, new))]
                store.execute_many("INSERT OR IGNORE INTO profile_proposed VALUES (?)", digests)
                store.execute(
                    "REPLACE INTO profile_harvests VALUES (?, ?)", conversation.id, batch.last_turn_id
                )
        done.conversations.append(conversation.native_id)
        done.turns += len(conversation.turn_ids)
    if not dry_run:
        done.warnings += updating.sync(store).warnings
    return done


def _selection(cwd: str, project: str | None, session: str | None, everything: bool) -> tuple[str, list[str]]:
    if session:
        return "native_id = ?1 OR path IN (?2, ?3)", [session, *_spellings(cwd, session)]
    if everything and not project:
        return "1", []
    repository = find_repository(cwd)
    directories = _spellings(cwd, project or (repository.worktree_root if repository else cwd))
    # A project is its name, its directory, or the directory in which an agent keeps its transcripts.
    within = [f"instr({column} || '/', ?{n} || '/') = 1" for n in (2, 3) for column in ("cwd", "path")]
    return " OR ".join(["project = ?1", *within[:: 1 if project else 2]]), [project or "", *directories]


def _spellings(cwd: str, path: str) -> tuple[str, str]:
    whole = os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
    return whole, os.path.realpath(whole)


def _batches(store: Store, conversation: Conversation) -> Iterator[_Batch]:
    texts, size = [], 0
    for turn_id in conversation.turn_ids:
        whole = passages.plain_text(store, Ref("conversation", turn_id).memory_id)
        # The middle of a long turn is something pasted.
        texts.append(styled.capped(whole, _LONGEST_TURN).decode(errors="replace"))
        size += len(texts[-1])
        if size >= _BATCH_CHARACTERS or turn_id == conversation.turn_ids[-1]:
            yield _Batch(texts, turn_id)
            texts, size = [], 0


def _advised(
    store: Store, model_name: str, profile: str, texts: list[str], warnings: list[str]
) -> list[tuple[Edit, str]]:
    advice = model.advise(store.data, model_name, profile, {"statements": texts})
    said = " ".join("\n".join(texts).casefold().split())
    found = [
        each for each in advice.edits if each[1].strip() and " ".join(each[1].casefold().split()) in said
    ]
    warnings += advice.refused
    if unfounded := len(advice.edits) - len(found):
        warnings.append(f"{unfounded} of the model's edits quote nothing that you said, and were left out")
    return found


def _new_among(store: Store, found: list[tuple[Edit, str]], known: set[int]) -> tuple[list[Edit], set[int]]:
    """Also returns their quotes' hashes, since a model can put the same sentence in other words."""
    new, quotes = [], set()
    for edit, quote in found:
        digests = _digest_of(edit), _digest(quote)
        if digests[0] in known or store.row(
            "SELECT 1 FROM profile_proposed WHERE digest IN (?, ?)", *digests
        ):
            continue
        known.add(digests[0])
        quotes.add(digests[1])
        new.append(edit)
    return new, quotes


def _propose(store: Store, writer: Writer, edit: Edit, origin: Origin) -> Proposal:
    text = writer.text(_in_words(edit), "a proposal")
    note_id = insert_note(store, writer, text, origin, KIND, msgspec.to_builtins(edit))
    store.execute("INSERT INTO profile_unfiled VALUES (?)", note_id)
    return Proposal(text, note_id, notes.note(store, note_id).state)


def _in_words(edit: Edit) -> str:
    if not edit.text:
        return f"{edit.section}: no longer true: {gist_of(edit.old)}"
    return f"{edit.section}: {edit.text}" + f" (in place of: {gist_of(edit.old)})" * bool(edit.old)


def _digest_of(edit: Edit) -> int:
    return _digest(edit.text or f"no longer {gist_of(edit.old)}")


def _digest(text: str) -> int:
    """Letter case and punctuation do not count. The order of words does."""
    return int(sha256(" ".join(re.findall(r"\w[\w+#]*", text.casefold())).encode()).hexdigest()[:10], 16)
