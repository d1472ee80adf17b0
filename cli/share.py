"""`mw share`."""

import os

import click

from ..core.amounts import size_in_words
from ..core.errors import MwError, UsageError
from ..core.wording import harmless
from .arguments import parse_refs
from .call import Call, json_option


@click.command(
    epilog="Examples: mw share 5, mw share c:12 -o build.html, mw share n:3, mw share chat 0dc1c6ad"
)
@click.argument("words", nargs=-1, required=True, metavar="[session|command|note|chat] ID")
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write it; - prints it. [default: memory-ID.html]"
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@json_option
@click.pass_obj
def share(call: Call, words: tuple[str, ...], output: str | None, force: bool, as_json: bool) -> None:
    """Write one memory as an HTML file to send to someone. Past 4 MB of text, it is cut."""
    from ..core.files import create_file, replace_file
    from ..knowledge.sharing import Sharing
    from ..serve.web.shared_page import shared_page

    if output == "-" and as_json:
        raise UsageError("-o - prints the page, so it takes no --json")
    if words[0].lower() in ("chat", "conversation") and len(words) == 2:
        shared = Sharing(call.current_store()).conversation(words[1])
        name = "".join(filter(str.isalnum, words[1]))[:12]
    elif words[0].lower() in ("chat", "conversation") or len(refs := parse_refs(words)) > 1:
        raise UsageError("give one id, as in `mw share 5`, `mw share c:12` or `mw share chat 0dc1c6ad`")
    else:
        shared, name = Sharing(call.current_store()).memory(refs[0]), str(refs[0]).replace(":", "")
    zone = call.zone
    page = shared_page(shared, zone=zone, is_demo=call.data.is_demo).encode()
    if output == "-":
        call.write(page)
        return
    path = os.path.expanduser(output or "")
    if not path or os.path.isdir(path):
        path = os.path.join(path, f"memory-{name}.html")
    if force and os.path.isfile(path):
        replace_file(path, page)
    elif not create_file(path, page):
        advice = "-o names another file" + ", and --force replaces it" * os.path.isfile(path)
        raise MwError(f"{path} exists already; {advice}")
    if as_json:
        call.print_json({"path": os.path.abspath(path), "bytes": len(page), "cut": shared.is_cut})
        return
    cut = ", cut to fit" * shared.is_cut
    call.print(f"wrote {harmless(path)} ({size_in_words(len(page))}{cut}); read it before you send it")
