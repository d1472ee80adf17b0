"""mw ask."""

import re
import sys

import click
import msgspec

from ...core.errors import MwError, UsageError
from ..arguments import row
from ..call import Call, json_option
from .options import budget_option, current_session

_CHATS: dict[str, str] = dict.fromkeys(("chatgpt", "gpt", "openai"), "https://chatgpt.com/")
_CHATS |= {"claude": "https://claude.ai/new", "gemini": "https://gemini.google.com/app"}


@click.command(epilog='Example: mw ask "why does this keep breaking" --chat claude')
@click.argument("question", nargs=-1)
@click.option(
    "--chat",
    envvar="MEMORYWHALE_CHAT",
    default="chatgpt",
    metavar="NAME|URL",
    help="chatgpt, claude, gemini or a URL. The default is MEMORYWHALE_CHAT, or else chatgpt.",
)
@click.option("--run", "run_id", metavar="ID", help="Ask about this command, not the last failure.")
@click.option("--session", "with_session", is_flag=True, help="Add the end of the current session.")
@click.option("--no-open", is_flag=True, help="Open no browser.")
@budget_option(8000)
@json_option
@click.pass_obj
def ask(
    call: Call,
    question: tuple[str, ...],
    chat: str,
    run_id: str | None,
    with_session: bool,
    no_open: bool,
    budget: int,
    as_json: bool,
) -> None:
    """Copy a prompt about the last failure, and open a chat to paste it into. Nothing is sent."""
    from ...recall.evidence import briefs, failures
    from ..desktop import copy_to_clipboard, open_browser

    url, store = _address(chat), call.current_store()
    if run_id is None:
        failure = failures.last_failure(store, terminal=call.caller.session)
    else:
        failure = failures.failure_of(store, row(run_id, "command"))
    if not failure and not with_session:
        raise MwError(
            "no failures are recorded here; --session asks about the session, --run about a command"
        )
    session_id = current_session(call, store) if with_session else None
    digest = briefs.prompt(store, " ".join(question), failure, session_id, budget=budget)
    copied = copy_to_clipboard(digest.text)
    if not as_json:
        # A pipe or a file is there to receive it.
        if not copied or not call.caller.width:
            call.write(digest.text.encode())
            sys.stdout.flush()
        about = f"about c:{failure.run.id}" if failure else f"about s:{session_id}"
        where = "is on the clipboard" if copied else "was printed, since there is no clipboard"
        call.warn(f"the prompt {about} {where}; paste it into {url}")
    opened = not no_open and open_browser(url)
    if as_json:
        call.print_json(msgspec.structs.asdict(digest) | {"url": url, "copied": copied, "opened": opened})


def _address(chat: str) -> str:
    """Opened as it is: the prompt never goes into a URL."""
    chat = chat.strip()
    if chat.isprintable() and re.fullmatch(r"(?i)https?://[^\s/]\S*", chat):
        return chat
    if known := _CHATS.get(chat.lower()):
        return known
    raise UsageError(
        f"{chat[:40]!r} is no chat; --chat and MEMORYWHALE_CHAT take chatgpt, claude, gemini or a URL"
    )
