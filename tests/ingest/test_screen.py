import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from memorywhale.core import styled
from memorywhale.ingest.redaction import Redactor
from memorywhale.ingest.screen import Carry, Screen, ScreenState

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
KEY_LINE = "MIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun"
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\r\n" + f"{KEY_LINE}\r\n" * 9


def rendered(*pieces, piped=False, on_save=lambda saved: None):
    """The state goes through its stored form after every piece, as it does between two saves."""
    screen, text = Screen(ScreenState(20, 5, piped), Carry(), Redactor()), b""
    for piece in pieces:
        text += screen.write(piece)
        state = msgspec.msgpack.encode(screen.state)
        on_save(state + text + screen.live_text)
        screen = Screen(msgspec.msgpack.decode(state, type=ScreenState), screen.carry, Redactor())
    return text + screen.write(b"", last=True)


def text_of(*pieces, **options):
    return styled.plain(rendered(*pieces, **options)).decode()


CASES = {
    "nothing": ("", ""),
    "no newline": ("abc", "abc"),
    "blank lines": ("\r\n\r\na\r\n" + "\r\n" * 9 + "b\r\n\r\n", "\n\na\n" + "\n" * 9 + "b\n\n"),
    "progress": ("10%\r100%\r\n", "100%\n"),
    "backspace": ("abx\bc\r\n", "abc\n"),
    "erased line": ("downloading\r\x1b[Kdone\r\n", "done\n"),
    "bars": ("a 1%\r\nb 1%\r\n\x1b[2Aa 100%\r\nb 100%\r\n", "a 100%\nb 100%\n"),
    "wrapped": ("x" * 130 + "\r\n" + "y" * 20 + "\r\nz", "x" * 130 + "\n" + "y" * 20 + "\nz"),
    "wrapped words": ("word " * 30 + "\r\n", "word " * 30 + "\n"),
    "wide": ("y" * 19 + "中文 é 🐋\r\n", "y" * 19 + "中文 é 🐋\n"),
    "wide at the edge": ("y" * 18 + "中文\r\n", "y" * 18 + "中文\n"),
    "colour": ("\x1b[1;31mred\r\nstill red\x1b[0m plain\r\n", "red\nstill red plain\n"),
    "title": ("a\x1b]0;hidden\x07b\x1b]2;hidden\x1b\\c", "abc"),
    "link": ("\x1b]8;;http://hidden\x1b\\label\x1b]8;;\x1b\\!", "label!"),
    "clipboard": ("a\x1b]52;c;aGlkZGVu\x07b", "ab"),
    "images": ("a\x1b]1337;File=:aGlk\x07b\x1b_Ga=q;aGlk\x1b\\c\x1bPq#0;2~~\x1b\\d", "abcd"),
    "private": ("a\x1b[>4;2m\x1b[?9999h\x1b[=1;2zb", "ab"),
    "clear": ("kept\r\n\x1b[H\x1b[2J\x1b[3Jafter\r\n", "kept\nafter\n"),
    "clear in tmux": ("kept\r\n\x1b[H\x1b[Jafter\r\n", "kept\nafter\n"),
    "reset": ("kept\x1bcafter", "kept\nafter"),
    "full screen": ("a\r\n\x1b[?1049h\x1b[H\x1b[2Jpaint\r\n" + "p\r\n" * 9 + "\x1b[?1049lb\r\n", "a\nb\n"),
    "died in full screen": ("a\r\n\x1b[?1049hpaint", "a\n"),
    "apt's bar": (
        "\n\x1b7\x1b[0;4r\x1b8\x1b[1A"
        + "".join(f"step {n}\r\n\x1b7\x1b[5;0f[{n}%]\x1b8" for n in range(7))
        + "\x1b7\x1b[0;5r\x1b8\x1b[J",
        "".join(f"step {n}\n" for n in range(7)),
    ),
    "line drawing": ("\x1b(0qqq\x1b(Bq", "───q"),
    "token": (f"got {TOKEN} ok\r\n", "got [REDACTED] ok\n"),
    "painted token": (
        f"{TOKEN[:9]}\x1b[01;31m\x1b[K{TOKEN[9:14]}\x1b[m\x1b[K{TOKEN[14:]}\r\n",
        "[REDACTED]\n",
    ),
    "typed with a slip": (f"{TOKEN[:7]}x\b \b{TOKEN[7:]}\r\n", "[REDACTED]\n"),
    "redrawn secret": ("token=a1B2c3 1%\r\x1b[13C100%\r\n", "token=[REDACTED] 100%\n"),
    "quoted": ('PASSWORD="two a1B2c3 words" ok\r\n', 'PASSWORD="[REDACTED]" ok\n'),
    "url": ("db://u:a1B2c3@host/x\r\n", "db://u:[REDACTED]@host/x\n"),
    "unfinished key": (KEY, KEY.replace(KEY_LINE, "[REDACTED]").replace("\r", "")),
    "yaml block": (
        "secret: |\r\n" + "  a1B2c3 d\r\n" * 8 + "a: b",
        "secret: |\n" + "  [REDACTED]\n" * 8 + "a: b",
    ),
}


@pytest.mark.parametrize(("printed", "expected"), CASES.values(), ids=CASES)
def test_what_was_finally_on_screen_wherever_the_stream_is_cut(printed, expected):
    """X1, X4, X5, X7 and P4."""

    def holds_no_secret(saved):
        assert b"a1B2c3" not in saved
        assert KEY_LINE[:8].encode() not in saved

    data = printed.encode()
    whole = rendered(data)
    assert styled.plain(whole).decode() == expected
    for cut in range(1, len(data)):
        assert rendered(data[:cut], data[cut:], on_save=holds_no_secret) == whole, cut
    assert rendered(*(bytes([byte]) for byte in data), on_save=holds_no_secret) == whole


PARTS = [
    "word",
    " ",
    "x" * 19,
    "\r\n",
    "\r\n",
    "\r",
    "\b",
    "\t",
    "é",
    "\x1b[31m",
    "\x1b[0m",
    "\x1b[A",
    "\x1b[2K",
]


@given(st.lists(st.sampled_from(PARTS), max_size=40), st.data())
def test_cuts_change_no_word(parts, data):
    printed = "".join(parts).encode()
    cut = data.draw(st.integers(0, len(printed)))
    assert "".join(text_of(printed[:cut], printed[cut:]).split()) == "".join(text_of(printed).split())


@given(
    st.lists(
        st.binary(max_size=60) | st.sampled_from([b"\x1b[", b"\x1b]", b"\x1bP", b"9;9", b"\r\n"]), max_size=12
    )
)
def test_any_bytes_give_safe_text(pieces):
    """X2."""
    text = text_of(b"".join(pieces[:6]), b"".join(pieces[6:]))
    assert not [character for character in text if character < " " and character != "\n"]


def test_an_erased_row_of_a_wrapped_line_moves_nothing_below_it():
    before, after = b"x" * 25 + b"\r\x1b[2K\r\nkept\r\nold", b"\rnew\r\n"
    assert text_of(before, after).split() == text_of(before + after).split() == ["x" * 20, "kept", "new"]


def test_colours_are_kept_except_on_a_line_with_a_secret():
    first, second, _ = rendered(f"\x1b[31mred\r\n{TOKEN} red\r\n".encode()).split(b"\n")
    assert b"\x1b[38;5;1mred" in first
    assert second == b"[REDACTED] red"


def test_piped_output_keeps_its_tabs_and_spaces():
    assert text_of(b"a\tb  \n\tc\r\n", b"1%\r9%\nd\t", b"e", piped=True) == "a\tb  \n\tc\n9%\nd\te"


def test_a_line_of_megabytes_stays_one_line_and_is_redacted():
    unit = f'{{"id": 12345, "note": "some words", "url": "{TOKEN}"}},'
    data = (unit * 20_000).encode()
    pieces = [data[at : at + 65_521] for at in range(0, len(data), 65_521)]
    assert text_of(*pieces) == unit.replace(TOKEN, "[REDACTED]") * 20_000


def test_a_flood_of_short_lines_loses_none():
    assert text_of(b"y\r\n" * 300_000) == "y\n" * 300_000


@pytest.mark.parametrize(
    "before", ["", "half", "\x1b[31m", "a\r\nb\r\n\x1b[2A", "x" * 45 + "\r\n", "\x1b[?1049h", "\x1b[?7l"]
)
def test_many_plain_lines_at_once_come_out_as_they_do_one_by_one(before):
    lines = [b"%d %s\r\n" % (n, b"long " * (n % 9)) if n % 7 else b"\r\n" for n in range(60)]
    for after in (b"", b"end", b"\x1b[9Aup"):
        assert text_of(before.encode(), b"".join(lines), after) == text_of(before.encode(), *lines, after)


def test_an_endless_title_takes_no_room():
    sizes = []
    assert (
        text_of(b"a\x1b]0;", *[b"x" * 100_000] * 5, b"\x07b", on_save=lambda s: sizes.append(len(s))) == "ab"
    )
    assert max(sizes) < 200


def test_binary_data_is_labelled_and_the_text_around_it_kept():
    noise = random.Random(1).randbytes(600_000)
    lines = text_of(b"before\r\n" + noise + b"\x01after\r\n").split("\n")
    assert lines[0] == "before"
    assert lines[1].startswith("[BINARY: 6000")
    assert lines[2:] == ["after", ""]


def test_text_in_another_encoding_is_not_binary():
    assert text_of("caf\xe9 cr\xe8me\r\n".encode("latin-1") * 50) == "caf\ufffd cr\ufffdme\n" * 50


PLAIN = st.lists(
    st.sampled_from(["a", "word ", "  ", "\r\n", "x" * 20, "\t", "\n", TOKEN, "\r"]), max_size=12
)


@given(
    st.sampled_from(["", "\x1b[31mred\x1b[0m\r\n", "half", "a\r\n" * 7, "a\r\nb\x1b[A\r"]),
    PLAIN,
    st.booleans(),
)
def test_a_plain_ending_comes_out_as_the_emulator_would_give_it(before, words, piped):
    def ending(suffix):
        screen = Screen(ScreenState(20, 5, piped), Carry(), Redactor())
        text = screen.write(before.encode())
        return styled.plain(text + screen.write("".join(words).encode() + suffix, last=True))

    assert ending(b"") == ending(b"\x1b[0m")
