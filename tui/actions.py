"""What can be done with an entry."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ..chats import reading as chats
from ..chats.resuming import resumption
from ..core.errors import MwError, describe
from ..core.ids import Ref
from ..core.process import original_environment
from ..core.wording import counted
from ..knowledge import forgetting, notes, review
from ..knowledge.remembering import DuplicateError, Origin, add_note
from ..recall import history, removal
from ..recall.advice_text import advice_lines
from ..recall.evidence.rerun import plan_rerun
from ..recall.fixes import advice_for_run
from ..store.database import Store
from .dialogs import Menu, Question
from .documents import Page
from .entries import Entry
from .preview import Subject

if TYPE_CHECKING:
    from .app import Browser

_Action = tuple[str, Callable[[], Awaitable[None]]]


class Actions:
    def __init__(self, app: "Browser", entry: Entry) -> None:
        self._app, self._entry, self._ref = app, entry, entry.ref
        hit = entry.hit
        self._is_failure = bool(hit and hit.source == "command" and (hit.exit_code or hit.error))

    async def offer(self) -> None:
        try:
            actions = await self._app.reading.read(self._offered)
            labels = {key: label for key, (label, _) in actions.items()}
            name = self._ref.source.capitalize() + f" {self._ref}" * (":" in str(self._ref))
            if key := await self._app.push_screen_wait(Menu(name, self._entry.title, labels)):
                await actions[key][1]()
        except (MwError, OSError) as error:
            self._app.say(describe(error), "red")

    def _offered(self, store: Store) -> dict[str, _Action]:
        source, hit = self._ref.source, self._entry.hit
        actions: dict[str, _Action] = {"v": ("View at full size", self._view)}
        if hit is None:
            return actions | {"a": ("Approve", self._approve), "r": ("Reject…", self._reject)}
        copied = {"command": "command", "session": "id"}.get(source, "text")
        actions["c"] = f"Copy the {copied}", self._copy
        if source == "command":
            if advice_for_run(store, self._ref.row):
                actions["f"] = "Show the fix", self._show_fix
            actions["r"] = "Replay it…", lambda: self._leave("replay", self._check_replay)
        if source == "conversation":
            actions["r"] = "Resume it in its agent", lambda: self._leave("resume", self._check_resume)
        if hit.session_id and source != "session":
            actions["s"] = "View its session", self._view_session
        actions["m"] = "Remember what fixed it…" if self._is_failure else "Remember a lesson…", self._remember
        return actions | {"d": ("Delete…", self._delete)}

    async def _view(self) -> None:
        self._app.read(self._app.subject_of(self._entry))

    async def _view_session(self) -> None:
        assert self._entry.hit
        session = self._entry._replace(ref=Ref("session", self._entry.hit.session_id or 0))
        self._app.read(self._app.subject_of(session, start=self._ref))

    async def _copy(self) -> None:
        self._app.copy_to_clipboard(await self._app.reading.read(self._text))
        self._app.say("sent to the terminal's clipboard")

    def _text(self, store: Store) -> str:
        match self._ref:
            case "command", row:
                return history.run(store, row).command
            case "note", row:
                return notes.note(store, row).text
            case "conversation", row:
                return chats.turn(store, row)[1].text
            case "document", row:
                return chats.document(store, row).text
        return str(self._ref)

    async def _show_fix(self) -> None:
        def page(store: Store) -> Page:
            display, advice = self._app.wording, advice_for_run(store, self._ref.row)
            lines = [display.command(history.run(store, self._ref.row))]
            lines += advice_lines(display, advice) if advice else ()
            return Page(f"What fixed the error of {self._ref}", "\n".join(lines), is_prose=False)

        self._app.read(Subject(page))

    async def _leave(self, command: str, check: Callable[[Store], object]) -> None:
        """The command line does it. What it would refuse is said here, with the browser still open."""
        if self._app.data.is_demo:
            raise MwError("the demo runs nothing")
        await self._app.reading.read(check)
        self._app.exit([command, str(self._ref)])

    def _check_replay(self, store: Store) -> None:
        plan_rerun(store, self._ref.row)

    def _check_resume(self, store: Store) -> None:
        caller = self._app.caller
        resumption(store, str(self._ref), "", caller.cwd, original_environment(), caller.home)

    async def _remember(self) -> None:
        caller, run_id = self._app.caller, self._ref.row if self._is_failure else None
        heading = f"What fixed {self._ref}?" if run_id else "A lesson to remember"
        origin, text, remark = Origin(cwd=caller.cwd, session=caller.session), "", self._entry.title
        twin_of = None
        while text := await self._app.push_screen_wait(Question(heading, remark, text)):
            options = {"for_run": run_id, "force": text == twin_of}
            try:
                note = await self._app.change(
                    lambda store, t=text, o=options: add_note(store, t, origin, **o)
                )
            except DuplicateError as error:
                twin_of, remark = text, f"Enter again saves it anyway: {describe(error)}"
            except MwError as error:
                remark = describe(error)
            else:
                return self._app.say(f"remembered n:{note.id}")
        return None

    async def _approve(self) -> None:
        await self._app.change(lambda store: review.approve(store, [self._ref.row]))
        self._app.say(f"approved {self._ref}")

    async def _reject(self) -> None:
        if await self._agrees(f"Reject {self._ref}, and delete it?"):
            await self._app.change(lambda store: review.reject(store, [self._ref.row]))
            self._app.say(f"rejected {self._ref}")

    async def _delete(self) -> None:
        what = await self._app.reading.read(self._extent)
        if await self._agrees(f"Delete {what}?"):
            self._app.say("deleting…")
            warnings = await self._app.change(self._remove)
            self._app.say("; ".join([f"deleted {what}", *warnings]))

    def _extent(self, store: Store) -> str:
        ref, hit = self._ref, self._entry.hit
        if ref.source == "session":
            return f"{ref} and its {counted(history.session(store, ref.row).run_count, 'command')}"
        if ref.source == "conversation":
            turns = chats.chat(store, chats.find(store, str(ref))[0]).turn_count
            return f"the conversation and its {counted(turns, 'turn')}"
        return f"{ref}, but not its repeats" if hit and hit.count > 1 else str(ref)

    def _remove(self, store: Store) -> list[str]:
        warnings = []
        if self._ref.source == "conversation":
            removal.remove(store, [], [chats.find(store, str(self._ref))[0]])
        else:
            warnings = forgetting.remove(store, [self._ref])
        return warnings + removal.copies_left(store)

    async def _agrees(self, question: str) -> bool:
        choices = {"n": "No, keep it", "y": "Yes. It cannot be undone"}
        return await self._app.push_screen_wait(Menu(question, self._entry.title, choices)) == "y"
