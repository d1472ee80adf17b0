"""Text in the manner of what tools print and people write.

It is calibrated to the output of git, ls, grep, find, cat, pip, pytest, gcc and dpkg. Medians, real / here:

    bytes of one output            500       2,000       8,000   over 30,000
    zstd ratio               1.7 / 1.8   2.3 / 2.5   3.1 / 3.0     3.8 / 3.2
    distinct words per kB    100 /  88    62 /  55    36 /  35      15 /  21

An output is a stretch of a corpus, with a name, numbers and hashes of its own. So lines recur between
outputs, as a project's do, but far apart: a compressor with a window of many MB would be flattered.
"""

from random import Random

from .vocabulary import Vocabulary

# Digits stand for words of the passage's topic, {w} for any word and {s} for a sentence.
# Each output has its own {name}, {number} and {hash}.
_GENRES = {
    "code": """def {0}_{1}(self, {2}, {3}=None):|    {0} = self.{1}_{2}({3}, {w})|    return {0}.{w}({1})
        |    if not {0} or {1}.{2} is None:|        raise {T}Error("{s}")|    # {s}|class {T}({U}):|
        |    for {0} in self.{1}s:|        {0}[{1}] = {name}.{2}({n})|from .{0} import {T}, {1}_{w}
        |  const {0}{T} = await {1}.get{U}({2});|    self.{0}_{1} = {2}|    let {0} = {1}.{w}(&{2})?;|  }}""",
    "diff": """@@ -{n},7 +{number},9 @@ def {0}_{1}(self):|+    {0} = {1}.{2}({3}, {w})|-    {0} = {1}({2})
        |     return self.{0}_{1}|+    # {s}|     if {0} is not None:|+        {name}.{0}({1}={w})
        |diff --git a/src/{0}/{1}.py b/src/{0}/{1}.py|index {hash}..{h} 100644|     {0}.{w}({1}, {2})""",
    "commits": "{h} {S}|{h} {S} (#{n})|{hash} {S}| src/{0}/{1}_{w}.py   {n} ++++--",
    "listing": """-rw-r--r--  1 dev dev {n:>7} Mar {d:>2} {d:02}:{e:02} {0}_{w}.py|./src/{0}/{1}/{w}.ts
        |drwxr-xr-x  2 dev dev    4096 Mar {d:>2} {e:02}:{d:02} {w}|./{name}/{0}/{w}-{number}.json""",
    "matches": """src/{0}/{1}.py:{n}:    {name} = self.{2}({w})|src/{0}/{1}.py:{n}:    # {name} {s}
        |tests/test_{0}.py:{n}:    assert {name}.{1} == {w}|src/{0}.ts:{n}:  return {name}({1}, {w});""",
    "tests": """tests/{0}/test_{1}.py::test_{2}_{w} PASSED                 [{d:>3}%]|test {0}::{1}_{w} ... ok
        |tests/test_{0}_{w}.py ........                                 [{d:>3}%]|  ✓ {s} ({d} ms)
        |ok      example.com/{name}/{0}/{w}   0.{n}s|=========== {n} passed in {number}ms ===========""",
    "build": """   Compiling {0}-{w} v0.{d}.{e}|[{d:>3}%] Building C object src/{0}/{1}_{w}.c.o|Collecting {w}
        |  Downloading {0}_{w}-{d}.{e}.0-py3-none-any.whl ({n} kB)|src/{0}.c:{n}:{d}: warning: unused '{w}'
        |dist/assets/{0}-{hash}.js   {n}.{d} kB|Requirement already satisfied: {w} in ./.venv/lib ({d}.{e})
        |#{d} [{name} {e}/9] RUN {0} {1} --{w}|    Finished {0} target(s) in {number}ms""",
    "log": """2026-03-{d:02}T{e:02}:{d:02}:{e:02}.{n}Z INFO  [{name}.{0}] {1} {2} {w} id={h}
        |10.0.{d}.{e} - - "GET /api/{0}/{1}/{n} HTTP/1.1" 200 {number}|{e:02}:{d:02}:{e:02} DEBUG {0}: {s}
        |{{"level":"info","{0}":"{1}","{2}_id":{n},"trace":"{hash}","msg":"{3} {w}"}}""",
    "prose": "{S}.|{S}, {s}.|{S}. {S}.|- `{0}_{1}` {s}|{S} in `src/{0}/{name}.py`.|{S}: {s}.|",
}
_OWN = {"name": "\x01", "number": "\x02", "hash": "\x03"}
_CORPUS_BYTES = 6_000_000


class Texts:
    def __init__(self, vocabulary: Vocabulary, chance: Random, scale: float) -> None:
        self._vocabulary, self._chance = vocabulary, chance
        size = round(_CORPUS_BYTES * scale**0.7)
        self._corpora = {genre: self._corpus(shapes, size) for genre, shapes in _GENRES.items()}

    def of(self, genre: str, size: int, name: str) -> str:
        """Whole lines, of about this many bytes."""
        corpus, chance, pieces = self._corpora[genre], self._chance, []
        while size > 0:
            start = corpus.find("\n", chance.randrange(len(corpus) - 500)) + 1
            piece = corpus[start : corpus.find("\n", start + min(size, 30_000)) + 1 or None]
            piece = piece.replace("\x01", name).replace("\x02", str(chance.randrange(30_000)))
            pieces.append(piece.replace("\x03", f"{chance.getrandbits(28):07x}"))
            size -= len(piece)
        return "".join(pieces)

    def _corpus(self, shapes: str, size: int) -> str:
        vocabulary, chance, lines = self._vocabulary, self._chance, []
        every = shapes.replace("\n        ", "").split("|")
        while size > 0:
            topic, count = vocabulary.words.draw(chance, 14), chance.randint(20, 160)
            some = chance.sample(every, max(2, len(every) * 2 // 3))
            others = vocabulary.words.draw(chance, count)
            for shape, other in zip(chance.choices(some, k=count), others, strict=True):
                words, bits = chance.choices(topic, k=4), chance.getrandbits(56)
                fields = {
                    "w": other,
                    "n": bits % 997,
                    "d": bits % 28 + 1,
                    "e": bits % 23,
                    "h": f"{bits >> 28:07x}",
                }
                fields |= {"T": words[2].title(), "U": words[3].title()}
                fields["s"] = vocabulary.sentence(chance, topic) if "{s}" in shape else ""
                fields["S"] = vocabulary.sentence(chance, topic).capitalize() if "{S}" in shape else ""
                lines.append(shape.format(*words, **fields, **_OWN))
                size -= len(lines[-1]) + 1
        return "\n".join(lines) + "\n"
