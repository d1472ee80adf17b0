"""Stems, stop words, and words that stand for one another."""

import threading
from functools import cache, lru_cache
from pathlib import Path

import apsw

from ....store.stretches import TOKENIZER
from ..terms import FILLERS

# With the words that frame a question about a conversation, and are not in it.
STOP_WORDS = FILLERS | frozenset(
    """according ago all also am among anything aren around before being between both can conversation
    conversations could couldn d describe described didn discuss discussed discussing doesn doing don
    done down during each either ever gets getting hadn hasn haven having he her here hers herself him
    himself his if isn just kind kinds likely ll m many may mention mentioned mentions might more most
    much must myself no nor not off once only other ours out over please re remind s said say saying
    says shall she should shouldn since sort such t talk talked talking talks tell than their theirs
    them themselves these they things those through told too toward towards type types until up upon us
    ve very wasn weren whether who whom whose will within would wouldn""".split()  # noqa: SIM905
)

_of_thread = threading.local()


@lru_cache(50_000)
def stem(word: bytes) -> str:
    """As the index has it."""
    if not hasattr(_of_thread, "tokenizer"):
        _of_thread.tokenizer = apsw.Connection(":memory:").fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))
    found = _of_thread.tokenizer(
        word, apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False, include_colocated=False
    )
    return "".join(map(str, found))


def forms_of(word: str) -> list[str]:
    """The word, and its forms that have another stem."""
    return list(dict.fromkeys([word, *_table("forms.txt").get(stem(word.encode()), ())]))


def kin_of(word: str) -> list[str]:
    """Words of about the same meaning, and examples of a class."""
    table = _table("kin.txt")
    kin = [each for form in forms_of(word) for each in table.get(stem(form.encode()), ())]
    return list(dict.fromkeys(form for each in kin for form in forms_of(each)))


@cache
def _table(name: str) -> dict[str, list[str]]:
    """In each group, every word before a `>` leads to all the words of the group."""
    table: dict[str, list[str]] = {}
    for group in Path(__file__).with_name(name).read_text("utf-8").replace(",", "\n").splitlines():
        heads, _, examples = group.partition(">")
        for head in heads.split():
            table.setdefault(stem(head.encode()), []).extend((heads + examples).split())
    return table
