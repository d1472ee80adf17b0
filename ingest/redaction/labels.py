"""Secrets that are told by their label: `DB_PASSWORD=…`, `"token": "…"`, `--api-key …`.

A label says how likely a secret is. The less likely, the more the value must look like one,
so that `Unexpected token: identifier` and `sort_key=name` stay readable.
"""

import re
from enum import Enum
from functools import lru_cache

from .shapes import MASK

_NAME = r"[\w.-]*(?i:pass|pwd|secret|token|key|credential|auth)[\w.-]*"
# RE2 patterns. The first group is the label, the second what joins it to the value.
ASSIGNED = rf"""({_NAME})(\\?["']?\]?[ \t]*(?::=|=>|[:=])[ \t]*)"""
FLAGGED = rf"(?m:^|[ \t])(-{_NAME})([ \t]+)"
CONFIGURED = rf"\b(?:set|setenv)(?:[ \t]+-\w+)*[ \t]+(?:\S*:)?({_NAME})([ \t]+)"


class Kind(Enum):
    HARMLESS = 0
    DOUBTFUL = 1
    TOKEN = 2
    PASSWORD = 3


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SECRET_KEYS = _words(
    "access account admin api app application auth client consumer deploy encryption hmac jwt license "
    "master preshared private secret service session shared signing subscription"
)
_PLAIN_KEYS = _words(
    "cache foreign group host idempotency object partition primary public routing sort unique"
)
_PLAIN_ENDINGS = _words(
    "count dir enabled endpoint env error exception expiration expires expiry file fingerprint format header "
    "helper host id ids len length limit method mode name path policy port prompt provider ref sha256 size "
    "sock stdin timeout ttl type uri url usage user username version"
)
_SHORT_PASSWORDS = _words("keypass pass pwd requirepass sshpass storepass")
_SWITCHES = _words("ask change force generate no prompt reset show skip use with")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

_PLACEHOLDER = re.compile(
    rb"(?i:true|false|null|none|nil|yes|no|on|off|undefined|required|optional|str|string|bytes|write|read)"
    rb"|\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|<[\w -]+>|\*+|\.\.\.|%s|[{\[(]|\[\]|\{\}|\[REDACTED\]?"
)
_CODE = re.compile(rb"[A-Za-z_][A-Za-z_.]*[(\[].*|(?:self|this|args|config|settings|process|os)\.[\w.]+")
_PATH = re.compile(rb"(?:~|\.\.?|\$HOME|/(?:[a-z.][a-z0-9._-]*|Users|Volumes|Library))/[^+=]*")
_RANDOM = re.compile(
    rb"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{12}|[A-Za-z0-9+]{32}|-[0-9a-f]{12}"
)
# All that `_RANDOM` finds has this, which is much quicker to rule out.
_LONG_WORD = re.compile(rb"[A-Za-z0-9+]{12}")
# What may stand before a key that begins its line: indentation, diff signs, line numbers, grep's prefix.
_LINE_START = re.compile(rb"(?:[\w./-]+:(?:[0-9]+:)?)?[ \t0-9+<>|#-]*(?:\xe2\x94\x82)?[ \t]*")
_QUOTED = re.compile(
    rb'''"""(.*?)(?:"""|$)|[bfr$]?"((?:[^"\\\n]|\\.?)*)|[bfr$]?'((?:'"'"'|'\\''|''|[^'\n])*)'''
    rb"""|\\"((?:[^\\\n]|\\[^"\n])*)""",
    re.MULTILINE,
)
_BARE = re.compile(rb"(?:\\ |\S)*")
_QUERY_VALUE = re.compile(rb"""[^\s&"'#]*""")
_REST_OF_LINE = re.compile(rb"[^\n]*")
_BLOCK_SIGN = re.compile(rb"[|>][+-]?\r?")
_AFTER_SCHEME = re.compile(rb"""(?i:basic|bearer|bot|token)[ \t]+[^\s"'\\$<-][^\s"'\\]*""")
_JUDGED_BYTES = 256


@lru_cache(4096)
def kind_of(name: str) -> Kind:
    words = [word.lower() for word in _WORD.findall(name) if not word.isdigit()]
    if not words or words[-1] in _PLAIN_ENDINGS or (name[0] == "-" and words[0] in _SWITCHES):
        return Kind.HARMLESS
    kinds = [_word_kind(word, before, name) for before, word in zip(["", *words], words, strict=False)]
    if kinds[-1] is not Kind.HARMLESS:
        return kinds[-1]
    strongest = max(kinds, key=lambda kind: kind.value)
    # SECRET_KEY_BASE and DB_PASSWORD_PROD are secrets; token.py and password_reset are not.
    return strongest if name.isupper() or strongest is Kind.HARMLESS else Kind.DOUBTFUL


def _word_kind(word: str, before: str, name: str) -> Kind:
    if word.endswith(("password", "passwd", "passphrase")) or word in _SHORT_PASSWORDS:
        return Kind.PASSWORD
    if word.endswith(("secret", "token")) or word in ("credential", "credentials"):
        return Kind.TOKEN
    if word.endswith("key"):
        prefix = word.removesuffix("key") or before
        if prefix in _SECRET_KEYS or (word == "key" and before and name.isupper()):
            return Kind.TOKEN
        return Kind.DOUBTFUL if word == "key" and prefix not in _PLAIN_KEYS else Kind.HARMLESS
    return Kind.DOUBTFUL if word in ("auth", "authorization") else Kind.HARMLESS


class Label:
    """A label that was found in `text`, and the value after it."""

    def __init__(self, text: bytes, start: int, joint_start: int, value_start: int) -> None:
        self._text, self._start, self._at = text, start, value_start
        self._name = text[start:joint_start].decode()
        self._joint = text[joint_start:value_start]
        self._kind = kind_of(self._name) if len(self._name) < 100 else Kind.HARMLESS

    def secret(self, *, command: bool) -> tuple[int, int] | None:
        """Where the value lies, if it is a secret. `command` is true for a line that a shell ran."""
        if self._kind is Kind.HARMLESS:
            return None
        # A bounded look first keeps a line full of rejected labels linear.
        start, end = self._value(self._at + _JUDGED_BYTES)
        if not self._is_secret(self._text[start:end], quoted=start > self._at):
            return None
        start, end = self._value(len(self._text))
        return (start, end) if start > self._at else (start, max(end, self._spaced_end(end, command)))

    def opens_block(self) -> bool:
        """Whether this is YAML's `password: |`, with the value on the lines below."""
        if self._kind not in (Kind.TOKEN, Kind.PASSWORD) or b":" not in self._joint:
            return False
        return bool(_BLOCK_SIGN.fullmatch(self._text[self._at : self._at + 3].partition(b"\n")[0]))

    def _value(self, limit: int) -> tuple[int, int]:
        text, at = self._text, self._at
        enclosing = self._enclosing_quote()
        if not (enclosing and text.startswith(enclosing, at)) and (quoted := _QUOTED.match(text, at, limit)):
            return quoted.span(quoted.lastindex or 0)
        in_query = text[self._start - 1 : self._start] in (b"?", b"&")
        value = _matched(_QUERY_VALUE if in_query else _BARE, text, at, limit)
        if enclosing:
            value = value.partition(enclosing)[0]
        closers = b"\"',;:`" + bytes(pair[1] for pair in (b"()", b"[]", b"{}") if pair[0] not in value)
        return at, at + len(value.rstrip(closers))

    def _is_secret(self, value: bytes, *, quoted: bool) -> bool:
        kind, joint, name = self._kind, self._joint, self._name.lower()
        if not value or _PLACEHOLDER.fullmatch(value):
            return False
        if name in ("pwd", "oldpwd") and value.startswith(b"/"):
            return False
        if kind is not Kind.PASSWORD and (
            _PATH.fullmatch(value) or (len(value) < 4 and not self._name.isupper())
        ):
            return False
        if not quoted:
            if value.startswith((b"=", b":")) or (
                joint.isspace() and value.startswith((b"-", b"<", b">", b"|"))
            ):
                return False
            if self._is_code(value):
                return False
        if kind is Kind.DOUBTFUL or (joint.startswith(b":") and not quoted and self._is_prose(value)):
            return MASK in value or bool(_LONG_WORD.search(value) and _RANDOM.search(value))
        return True

    def _is_code(self, value: bytes) -> bool:
        """Whether the value is an expression, as in a traceback's `token = fetch()` or `f(token=token)`."""
        is_argument = self._text[max(0, self._start - 2) : self._start].endswith((b"(", b", "))
        if is_argument and value == self._name.encode():
            return True
        return (is_argument or self._joint == b" = ") and bool(_CODE.fullmatch(value))

    def _is_prose(self, value: bytes) -> bool:
        """Whether a colon here is punctuation, as in `/etc/passwd: Permission denied` or `PASS: test_a`."""
        if self._text[self._start - 1 : self._start] == b"/" or self._name == "PASS":
            return True
        if self._joint == b":" and value[:1].isdigit() and b":" in value:
            return True
        if self._kind is Kind.PASSWORD and self._name not in ("passwd", "pwd", "pass"):
            return False
        if self._kind is Kind.TOKEN and self._begins_line():
            return False
        return value.rstrip(b".").isalpha() and len(value) < 16

    def _spaced_end(self, word_end: int, command: bool) -> int:
        """Where a value ends that has spaces in it but no quotes of its own."""
        if self._kind is Kind.TOKEN and (credential := _AFTER_SCHEME.match(self._text, self._at)):
            word_end = max(word_end, credential.end())
        if self._kind is not Kind.PASSWORD and not self._name.lower().endswith("secret"):
            return word_end
        if enclosing := self._enclosing_quote():
            return self._at + len(_matched(re.compile(b"[^%s\n]*" % enclosing), self._text, self._at))
        # `env` prints values bare, so a dictionary word may be the first of a passphrase.
        may_be_phrase = self._joint != b"=" or self._text[self._at : word_end].replace(MASK, b"x").isalpha()
        if not command and not self._joint.isspace() and may_be_phrase and self._begins_line():
            return self._at + len(_matched(_REST_OF_LINE, self._text, self._at).rstrip())
        return word_end

    def _enclosing_quote(self) -> bytes:
        """The quote around label and value together, as in `-e "PASSWORD=a b"`."""
        before = self._text[self._start - 1 : self._start]
        return before if before in (b'"', b"'") and before not in self._joint else b""

    def _begins_line(self) -> bool:
        window = self._text[max(0, self._start - 120) : self._start]
        return bool(_LINE_START.fullmatch(window.rpartition(b"\n")[2]))


def _matched(pattern: re.Pattern[bytes], text: bytes, at: int, limit: int | None = None) -> bytes:
    found = pattern.match(text, at, len(text) if limit is None else limit)
    return found[0] if found else b""
