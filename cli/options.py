"""Options, and types of value, that several families of commands share."""

import math
from collections.abc import Callable
from typing import Any

import click

from ..core.version import VERSION
from .call import POSITIVE

Decorator = Callable[[Any], Any]

version_option = click.version_option(VERSION, "-V", "--version", message="%(prog)s %(version)s")


def limit_option(
    default: int | None, *other_names: str, most: int | None = None, help: str = "Show at most this many."
) -> Decorator:
    allowed = click.IntRange(1, most) if most else POSITIVE
    return click.option(
        "--limit", *other_names, type=allowed, default=default, metavar="N", show_default=True, help=help
    )


def options(*decorators: Decorator) -> Decorator:
    """Several as one, in the order in which the help lists them."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


class Number(click.FloatRange):
    """No bound keeps NaN out."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number
