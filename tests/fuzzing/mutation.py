"""Changes to a sample. Bytes alone rarely get past a JSON parser, so most are made to its values."""

import json
import re
from contextlib import suppress

SECRET, FORGOTTEN = "Zq7Xw2Kv9Rt4Bn6Mp1Ls8Hd3Jf5Gc0", "quokka7wombat9numbat"
# A target spells these out, so that no mutation changes them. None may stay in the store.
PLANTED = {
    "<planted>": f"ghp_{SECRET}",
    "<assigned>": f"DB_PASSWORD={SECRET}",
    "<address>": f"postgres://app:{SECRET}@db",
    "<bearer>": f"Bearer {SECRET}",
    "<flag>": f"mysql -p{SECRET}",
    "<forgotten>": FORGOTTEN,
}
PIECES = (
    *"\0\r\n\t \\\"'`%#:;,.-*[]{}()<>=&|~/@$^?+_0a",
    *(
        "\r\n",
        "\x1f",
        "\x1e\n",
        "\x07",
        "\x1b",
        "\x1b[",
        "\x1b]",
        "\x1b[2J",
        "\x1b[?1049h",
        "\x1b[99999;9999H",
    ),
    *("\ufeff", "\udcff", "\ud83d", "\u2028", "\x85", "\u00b2", "\u0663", "\u0130", "\u6f22", "\U0001f600"),
    *("9" * 20, "9" * 5000, "-1", "1e999", "nan", "0001-01-01", "9999-12-31", "2026-02-30", "../", "x" * 300),
    *("```\n", "password=", "error: ", "-----BEGIN RSA PRIVATE KEY-----\n", "$ ", "[REDACTED]", "[" * 2000),
    *("cd ~a\0 && ", "ssh box ", "<<E\n"),
    *PLANTED,
    *PLANTED,
)
VALUES = (
    *(None, True, "", " ", [], {}, [None], [[]], [{}], {"": None}, "null", "[]", "{}", "<deep>", "<deeper>"),
    *(
        0,
        -1,
        1.5,
        1 << 31,
        1 << 62,
        (1 << 63) - 1,
        1 << 63,
        -(1 << 63),
        1 << 64,
        10**400,
        10**15,
        4e9,
        253_402_300_799_999,
        -62_000_000_000_000,
        1e308,
        -1e308,
    ),
    *(float("nan"), float("inf"), "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", *PLANTED),
)
_NESTED = {'"<deep>"': "[" * 600 + "]" * 600, '"<deeper>"': '{"a":' * 5000 + "1" + "}" * 5000}


def as_bytes(text):
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def mutated(content, random, scramble):
    """`scramble` is libFuzzer's own mutation, which knows what the code compares its input with."""
    text = content.decode(errors="surrogateescape")
    for _ in range(random.choice((1, 2, 3, 6))):
        text = _text(text, random, scramble)
    return as_bytes(text)


def stretched(content, random):
    """A function from a size to the sample, with one piece of it repeated to that size."""
    at = random.randint(0, len(content))
    own = content[at : at + random.choice((1, 2, 3, 5, 8, 20, 80))]
    piece = (
        own * random.randint(0, 1) + as_bytes(random.choice(PIECES))[:40] * random.randint(0, 1)
        or own
        or b" "
    )
    return lambda size: content[:at] + piece * (size // len(piece)) + content[at:]


def _text(text, random, scramble):
    lines = text.split("\n")
    number, way = random.randrange(len(lines)), random.random()
    if way < 0.85:
        with suppress(ValueError, RecursionError):
            return _json(text, random, scramble)
        with suppress(ValueError, RecursionError):
            line = lines[number].removesuffix(",")
            lines[number] = _json(line, random, scramble) + lines[number][len(line) :]
            return "\n".join(lines)
    way, at = random.random(), random.choice((0, len(text), *[random.randint(0, len(text))] * 4))
    if way < 0.1 and len(lines) > 1:
        lines.insert(random.randrange(len(lines)), lines.pop(number) if way < 0.05 else lines[number])
        return "\n".join(lines)
    if way < 0.25 and (numbers := list(re.finditer("[0-9]+", text))):
        start, end = random.choice(numbers).span()
        return text[:start] + random.choice(("0", "-1", "9" * (end - start), "9" * 15, "9" * 19)) + text[end:]
    if way < 0.7:
        return text[:at] + random.choice(PIECES) + text[at + random.choice((0, 0, 1, 4, len(text))) :]
    return scramble(as_bytes(text)).decode(errors="surrogateescape")


def _json(text, random, scramble):
    if not text.startswith(("{", "[")):
        raise ValueError
    places = list(_places([whole := json.loads(text)]))
    parent, key = random.choice(places[1:] or places)
    way = random.random()
    if random.random() < 0.15:
        _change_many(places, random)
    elif way < 0.1:
        del parent[key]
    elif way < 0.2:
        other, other_key = random.choice(places)
        parent[key] = json.loads(json.dumps(other[other_key]))
    elif way < 0.7 and isinstance(parent[key], str):
        parent[key] = _text(parent[key], random, scramble)
    elif way < 0.3 and isinstance(parent, dict):
        parent[_text(key, random, scramble)] = parent[key]
    else:
        parent[key] = random.choice(VALUES)
    text = json.dumps(whole, separators=(",", ":"))
    for name, nested in _NESTED.items():
        text = text.replace(name, nested)
    return text


def _change_many(places, random):
    """One field in hundreds may be the one that is not redacted, or not bounded."""
    piece = random.choice((*PLANTED, "<forgotten>", "\x1b]0;\x07", "\0", "\udcff"))
    number = random.choice([each for each in VALUES if type(each) in (int, float)])
    kind, share = random.choice((str, str, int)), random.choice((0.15, 0.4))
    for parent, key in places:
        if type(parent[key]) is kind and random.random() < share:
            parent[key] = parent[key] + piece if kind is str else number


def _places(parent):
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(value, dict | list):
            yield from _places(value)
