"""Which module holds each command. Only the one that is called is loaded."""

from importlib import import_module

import click

_MODULES = {
    "always_on": "global hooks status pause unpause",
    "assets": "asset",
    "bench": "bench",
    "chats": "chats chat turns",
    "code": "code",
    "completions.command": "completions",
    "config": "config",
    "daemon": "daemon",
    "demo": "demo",
    "doctor": "doctor",
    "evidence.ask": "ask",
    "evidence.compare": "compare",
    "evidence.digests": "context agent handoff github",
    "evidence.git_fix": "git-fix",
    "evidence.replay": "replay",
    "evidence.timeline": "timeline",
    "export": "export",
    "facts": "fact",
    "fixes": "fix hint",
    "help": "help",
    "importing": "import",
    "hub": "hub",
    "index": "index",
    "integrate": "integrate",
    "inventory": "retention audit",
    "mempalace": "sync-mempalace",
    "machines.transfer": "push pull",
    "notes.cases": "case",
    "notes.contradictions": "contradictions",
    "notes.feedback": "feedback",
    "notes.links": "link links unlink",
    "notes.memory": "memory",
    "notes.recipes": "recipe",
    "notes.remembering": "remember mark",
    "picker.commands": "picker",
    "profile": "profile",
    "reading": "list history show last",
    "recall": "recall",
    "removal": "rm discard prune forget",
    "replay": "play",
    "resume": "resume",
    "search": "search explain",
    "setup": "setup uninstall",
    "share": "share",
    "skills": "skill",
    "stats": "stats pet",
    "tail": "tail",
    "transfer": "transfer",
    "tui": "tui",
    "usage": "usage",
    "why": "why",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context | None) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context | None, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULE_OF and cmd_name not in self.commands:
            self.add_command(command_in(_MODULE_OF[cmd_name], cmd_name))
        return self.commands.get(cmd_name)


def command_in(module: str, name: str) -> click.Command:
    """Rather than a subcommand of the same name."""
    found = [
        each
        for each in vars(import_module(f"{__package__}.{module}")).values()
        if isinstance(each, click.Command)
    ]
    inner = [each for group in found if isinstance(group, click.Group) for each in group.commands.values()]
    return _with_our_help(min((each for each in found if each.name == name), key=lambda each: each in inner))


def help_option(names: list[str]) -> click.Option:
    return click.Option(
        names, is_flag=True, is_eager=True, expose_value=False, callback=_show_help, help="Show this help."
    )


def _with_our_help(command: click.Command) -> click.Command:
    if command.add_help_option:
        command.add_help_option = False
        command.params.append(
            help_option(command.context_settings.get("help_option_names", ["-h", "--help"]))
        )
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        _with_our_help(each)
    return command


def _show_help(context: click.Context, _option: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        from .help import print_help

        print_help(context)
        context.exit()
