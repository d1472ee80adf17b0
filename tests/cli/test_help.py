"""Help, examples, and what a mistake is answered with."""

import runpy
import shlex
import sys
from pathlib import Path

import click
import pytest
from commandline import Mw
from memorywhale.cli import help as pages
from memorywhale.cli import tree
from memorywhale.cli.call import Call


@pytest.fixture
def mw(direct):
    return Mw(direct)


def parse(mw, line):
    """The command that the example reaches. Runs none."""
    words = shlex.split(line)
    words = words[next(at for at, word in enumerate(words) if word in tree.programs()) :]
    name, *rest = words[: next((at for at, word in enumerate(words) if word in ["|", ">", "<", "&&"]), None)]
    call = Call(name, mw.box.data, mw.caller, len)
    context = tree.programs()[name].make_context(name, rest, obj=call)
    while isinstance(context.command, click.Group) and (rest := context._protected_args + context.args):
        name, command, rest = context.command.resolve_command(context, rest)
        context = command.make_context(name, rest, context)
    return context


def test_every_command_has_an_example_of_itself_that_parses(mw):
    for context in tree.every_command():
        path, reached = tree.path_of(context), []
        for example in pages.examples_of(context.command):
            found = parse(mw, example.line)
            reached += [found.command, found.parent and found.parent.command]
        assert context.command in reached, f"{path} has no example of itself"


def test_every_command_and_option_is_explained(mw):
    for context in tree.every_command():
        path = tree.path_of(context)
        options = [each for each in context.command.params if isinstance(each, click.Option)]
        assert [each.opts for each in options if not each.help and not each.hidden] == [], path
        assert pages.summary_of(context.command).endswith((".", "?")), path
        names = path.removeprefix("mw ").split() * (path != "mw")
        page = mw("help", *names)
        assert page.startswith(f"Usage: {path} ") and "\nExample" in page
        assert path.startswith("mw-") or mw(*names, "--help") == page


def test_the_overview_fits_a_screen_and_names_every_command(mw):
    lines, everything = mw("--help").splitlines(), mw("help", "--all")
    assert len(lines) < 24 and max(map(len, lines)) < 80
    for name in [*pages.subcommands_of(tree.programs()["mw"]), *list(tree.programs())[1:]]:
        assert name in " ".join(lines).split() and f"\n  {name} " in everything


def test_the_overview_and_a_typo_load_no_command(direct):
    code = (
        "import sys; from memorywhale.cli.app import run_here\n"
        "run_here('mw', ['--help'], {}); run_here('mw', ['serch'], {}); print(*sys.modules)"
    )
    loaded = set(direct.call(sys.executable, "-c", code).stdout.decode().split())
    assert "memorywhale.cli.help" in loaded
    assert not loaded & {"apsw", "memorywhale.cli.search", "memorywhale.cli.reading"}


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("serach x", "no such command 'serach'; did you mean 'search'?"),
        ("HISTORY", "did you mean 'history'?"),
        ("ls", "did you mean 'list'?"),
        ("run make", "did you mean 'mw-run'?"),
        ("help histroy", "did you mean 'history'?"),
        ("zzz", "no such command 'zzz'; see `mw --help`"),
        ("daemon strat", "did you mean 'start'?"),
        ("why serach token", "did you mean 'search'?"),
        ("config", "config needs a command: add, remove, set, show, unset"),
        ("history --faild", "no such option '--faild'; did you mean '--failed'?"),
        ("history --lim 3", "did you mean '--limit'?"),
        ("history 3", "see `mw history --help`"),
        ("usage --by modl", "did you mean 'model'?"),
        ("fact recall x --mode histrical", "did you mean 'historical'?"),
        ("config show retention.max_sise", "did you mean 'retention.max_size'?"),
        ("completions", "or give --install"),
    ],
)
def test_a_mistake_gets_one_line_with_a_way_on(mw, line, ending):
    assert mw.refusal(*line.split(), status=2).endswith(ending)


def test_search_points_out_a_word_that_is_nearly_an_option(mw):
    mw.session(("curl --fail x", "linker error\n", 1))
    assert mw.call("search", "linker", "--limt").errors[-1].endswith("as text; did you mean '--limit'?")
    assert mw.call("search", "curl", "--fail").errors == []


def test_a_broken_config_is_named_once(mw):
    mw.box.configure("machine = [\n")
    assert "config.toml" in mw.refusal("context")


def test_the_reference_is_current_and_every_command_has_a_group():
    docs = Path(__file__).parents[2] / "docs"
    assert "More" not in pages.grouped(tree.programs()["mw"]), (
        "name the new command in GROUPS, in cli/help.py"
    )
    is_current = (docs / "reference.md").read_text("utf-8") == runpy.run_path(docs / "reference.py")[
        "reference"
    ]()
    assert is_current, "run `make reference`"
