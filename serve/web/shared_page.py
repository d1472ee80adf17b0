"""One memory as an HTML file that needs nothing else, and may load nothing else."""

from base64 import b64encode
from datetime import tzinfo
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from ...core.amounts import size_in_words
from ...knowledge.sharing import LIMIT_BYTES, Shared
from . import styled_html
from .templating import render

_STATIC = Path(__file__).with_name("static")


def shared_page(shared: Shared, *, zone: tzinfo | None, is_demo: bool) -> str:
    scenes = [scene for scenes in shared.scenes for scene in scenes]
    body = render(
        "shared_body.html",
        zone=zone,
        shared=shared,
        scenes=scenes,
        is_demo=is_demo,
        limit=f"{LIMIT_BYTES // 10**6} MB",
        spot=None,
        part_count=1,
        coloured=styled_html.to_html,
        marked=styled_html.marked,
        size_in_words=size_in_words,
    )
    style = _static("style.css") + _static("screen.css") + styled_html.colour_rules(body)
    script = _static("player.js") if shared.session and scenes else ""
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_digest(style)}"
    return render(
        "shared.html",
        shared=shared,
        policy=f"{policy}; script-src {_digest(script)}" if script else policy,
        style=Markup(style),
        script=Markup(script),
        body=Markup(body),
    )


def _static(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
