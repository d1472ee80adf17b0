"""The words and projects that a seed stands for. Building and timing arrive at the same ones."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")

_GRAMMAR = """the to a of and is in that it for with not this be on as we if from by so when are but or at
an can has now was should will no then which only does all have each before after there into still"""
_COMMON = """error file test build line type value name data config module version package request server
failed warning import user path function return check update result connection found missing timeout cache
index query table client string list key default option message status source output token session running
passed change commit branch database service handler response port host field schema object method class
install library network process thread memory buffer stream socket queue worker task event state context
record column migration deploy release staging production docker image container volume cluster permission
denied refused invalid unknown expected undefined reference linker compile parse format encode decode read
write open close create delete remove start stop retry limit size count order account payment invoice
customer product price report export upload download search filter sort page route header cookie login
password certificate proxy gateway metric trace debug level logger setting variable argument parameter
template render layout button style script bundle target feature flag lock transaction rollback backup
restore snapshot replica shard partition offset batch schedule interval duration latency slow empty
duplicate conflict merge rebase review fixture mock assert coverage lint dependency upgrade deprecated"""
_SYLLABLES = [start + end for start in [*"bcdfghklmnprstvw", "br", "st", "tr", "ch"] for end in "aeiou"]
_SYLLABLES += ["an", "er", "in", "on", "ex", "con", "ter", "ing", "al", "ment", "ed", "s", "t", "ck", "ly"]
_PROJECTS = 120


class Zipf(Generic[T]):
    """Draws the first items most often, as a language uses its words."""

    def __init__(self, items: Sequence[T], flatness: float = 2) -> None:
        self.items = items
        self._weights = list(accumulate(1 / (rank + flatness) ** 1.1 for rank in range(len(items))))

    def draw(self, chance: Random, count: int) -> list[T]:
        return chance.choices(self.items, cum_weights=self._weights, k=count)

    def one(self, chance: Random) -> T:
        return self.draw(chance, 1)[0]


class Vocabulary:
    """The most frequent words are English, and the long tail is made up. A larger store has a longer tail."""

    def __init__(self, seed: int, scale: float) -> None:
        chance, self.common = Random(seed), _COMMON.split()
        self.grammar = Zipf(_GRAMMAR.split())
        made = (
            "".join(chance.choices(_SYLLABLES, k=chance.choice((2, 3, 3, 3, 4))))
            for _ in range(max(2000, round(150_000 * scale**0.5)))
        )
        self.words = Zipf(list(dict.fromkeys([*self.common, *made])), 8)
        self.projects = Zipf([f"{self.words.items[900 + n]}-{self.common[n]}" for n in range(_PROJECTS)])

    def sentence(self, chance: Random, topic: Sequence[str] = (), length: int = 0) -> str:
        """Text keeps coming back to the words of its topic."""
        length = length or chance.randint(5, 18)
        said = self.grammar.draw(chance, length * 2 // 5)
        said += chance.choices(topic, k=length // 4) if topic else ()
        said += self.words.draw(chance, length - len(said))
        chance.shuffle(said)
        return " ".join(said)
