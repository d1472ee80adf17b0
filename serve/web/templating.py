"""Templates to HTML. Whatever a template prints is escaped, and its control characters are spelt out."""

import os
import re
from datetime import datetime, tzinfo
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup, escape

from ...core.wording import clipped, counted, duration, harmless, tilde
from . import charts


def render(name: str, *, zone: tzinfo | None = None, **values: Any) -> str:
    """Times are shown in `zone`, which by default is the system's."""
    return environment().get_template(name).render(zone=zone, **values)


def legible(text: str) -> str:
    """A page can show line breaks and tabs, but no other control."""
    return harmless(text.replace("\r\n", "\n"), newline="\n", tab="\t")


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.join(os.path.dirname(__file__), "templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(when=_when, duration=duration, counted=counted, number="{:,}".format)
    templates.filters.update(tilde=_tilde, clipped=clipped, segment=_segment, marked=_marked)
    templates.filters.update(compact=charts.compact)
    templates.globals.update(charts=charts)
    return templates


def _printable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return legible(value)
    return "" if value is None else value


@jinja2.pass_context
def _when(context: Context, moment: datetime, pattern: str = "%Y-%m-%d %H:%M") -> str:
    if moment.year == 1970:
        return "time unknown"
    local = moment.astimezone(context["zone"])
    return Markup('<time datetime="{}">{}</time>').format(
        local.isoformat(timespec="seconds"), local.strftime(pattern)
    )


def _tilde(path: str | None) -> str:
    return tilde(path or "", os.path.expanduser("~"))


def _marked(text: str, words: list[str]) -> Markup:
    pattern = "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True)))
    pieces = re.split(f"(?i)({pattern})", text) if pattern else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(legible(piece)) if number % 2 else escape(legible(piece))
        for number, piece in enumerate(pieces)
    )


def _segment(name: str) -> str:
    """One piece of a path, whatever it holds."""
    return quote(name, safe="")
