"""The dashboard's pages. Every request that reaches them is signed in."""

from starlette.routing import BaseRoute

from . import agents, recordings, searching, work, written
from .problems import exception_handlers, problem_page

__all__ = ["exception_handlers", "problem_page", "routes"]

routes: list[BaseRoute] = [
    *searching.routes,
    *work.routes,
    *agents.routes,
    *written.routes,
    *recordings.routes,
]
