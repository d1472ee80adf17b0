"""The routes, behind the gate."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from ...core.paths import DataDir
from . import pages
from .stores import Memories


def make_app(data: DataDir, *, api: bool = False) -> Starlette:
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static")
    app = Starlette(
        routes=[static, *pages.routes], exception_handlers=getattr(pages, "exception_handlers", {})
    )
    app.state.data, app.state.memories = data, Memories(data)
    return app
