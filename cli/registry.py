"""Which module holds each command. Only the one that is called is loaded."""

from importlib import import_module

import click

_MODULES = {
    "always_on": "global hooks status pause unpause",
    "assets": "asset",
    "chats": "chats chat turns",
    "code": "code",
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
    "profile": "profile",
    "reading": "list history show last",
    "recall": "recall",
    "removal": "rm discard prune forget",
    "replay": "play",
    "resume": "resume",
    "search": "search explain",
    "setup": "setup uninstall",
    "skills": "skill",
    "tail": "tail",
    "transfer": "transfer",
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULE_OF:
            self.load_all()  # for click's "did you mean"
        return super().resolve_command(ctx, args)

    def load_all(self) -> None:
        for name in _MODULE_OF:
            self.get_command(None, name)


def command_in(module: str, name: str) -> click.Command:
    """Rather than a subcommand of the same name."""
    found = [
        each
        for each in vars(import_module(f"{__package__}.{module}")).values()
        if isinstance(each, click.Command)
    ]
    inner = [each for group in found if isinstance(group, click.Group) for each in group.commands.values()]
    return min((each for each in found if each.name == name), key=lambda each: each in inner)
