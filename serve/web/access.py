"""Who is let in: the token, tickets that have been used, and browsers that are signed in."""

import hashlib
import secrets
import time

from .tokens import is_good_ticket, same_secret
from .visitors import Visitor, is_loopback

MOST_GUESSES, _GUESSING_SECONDS = 20, 60
SESSION_SECONDS = 30 * 86_400
_MOST_SESSIONS = 1000


class TooManyGuessesError(Exception):
    pass


class Access:
    """It lives in memory, so stopping the server signs everyone out. Only the event loop uses it."""

    def __init__(self, token: str, key: str) -> None:
        self._token, self._key = token, key
        self._used_tickets: set[str] = set()
        self._sessions: dict[bytes, tuple[Visitor, float]] = {}
        self._guesses: dict[Visitor, int] = {}
        self._guesses_since = 0.0

    def takes_token(self, given: str, visitor: Visitor) -> bool:
        """Counted by visitor, so that another account's guesses do not lock the user out."""
        if time.monotonic() - self._guesses_since > _GUESSING_SECONDS:
            self._guesses, self._guesses_since = {}, time.monotonic()
        # An account can connect from any of loopback's addresses.
        guesser = visitor if visitor.account is None else visitor._replace(address="")
        if self._guesses.get(guesser, 0) >= MOST_GUESSES:
            raise TooManyGuessesError
        if same_secret(given.strip(), self._token):
            return True
        self._guesses[guesser] = self._guesses.get(guesser, 0) + 1
        return False

    def takes_ticket(self, ticket: str, visitor: Visitor) -> bool:
        """A link passes through the browser's command line, which other accounts can read."""
        if visitor.is_other_account or ticket in self._used_tickets:
            return False
        if not is_good_ticket(self._key, ticket, on_loopback=is_loopback(visitor.address)):
            return False
        self._used_tickets.add(ticket)
        return True

    def sign_in(self, visitor: Visitor) -> str:
        """The cookie. Browsers send it to every port of the host, so it counts only from this visitor."""
        if len(self._sessions) >= _MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        cookie = secrets.token_urlsafe(32)
        self._sessions[_digest(cookie)] = visitor, time.time() + SESSION_SECONDS
        return cookie

    def takes_cookie(self, cookie: str, visitor: Visitor) -> bool:
        owner, until = self._sessions.get(_digest(cookie), (None, 0))
        return owner == visitor and time.time() < until

    def sign_out(self, cookie: str) -> None:
        self._sessions.pop(_digest(cookie), None)


def _digest(cookie: str) -> bytes:
    return hashlib.sha256(cookie.encode(errors="replace")).digest()
