import pytest
from memorywhale.hooks.marks import Mark, MarkScanner, unquote

STREAM = b"a\x1b[31m\x1b]7770;tok;C\x1f1\x1f\x1f\x1f/w\x1f\x1fls%20-l\x07b"
STREAM += b"\x1b]7770;other;D\x07\x1b]7770;tok;D\x1f1\x1f3\x07\x1b"


def scanned(*reads):
    scanner = MarkScanner("tok")
    pieces = [piece for read in reads for piece in scanner.feed(read)]
    shown = (b"<%s %s%s>" % (p.kind, p.line, p.status) if isinstance(p, Mark) else p for p in pieces)
    return b"".join(shown) + scanner.give_up()


def test_marks_are_found_wherever_a_read_ends():
    """X1 and H4."""
    expected = b"a\x1b[31m<C ls -l>b\x1b]7770;other;D\x07<D 3>\x1b"
    for cut in range(len(STREAM) + 1):
        assert scanned(STREAM[:cut], STREAM[cut:]) == expected
    assert scanned(*(bytes([byte]) for byte in STREAM)) == expected


def test_half_a_mark_swallows_no_later_line():
    assert scanned(b"\x1b]7770;tok;C\x1fhal", b"\r\nnext\x07") == b"\r\nnext\x07"


@pytest.mark.parametrize(
    ("quoted", "text"),
    [
        (rb"'it'\''s \n'", rb"it's \n"),
        (rb"$'a\n\\n\'\E\a\303\251\0011\!'", b"a\n\\n'\x1b\x07\xc3\xa9\x011!"),
        (b"a%20%25%0A%C3%A9", "a %\né".encode()),
        (b"", b""),
    ],
)
def test_unquote(quoted, text):
    assert unquote(quoted) == text
