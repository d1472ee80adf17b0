"""The dashboard's pages. Every request that reaches them is signed in."""

from starlette.routing import BaseRoute

routes: list[BaseRoute] = []
