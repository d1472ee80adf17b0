"""What is typed at a shell, and what comes back.

Most outputs are empty or tiny, the median of the others is 200 bytes, and the tail reaches megabytes.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from .texts import Texts
from .vocabulary import Vocabulary, Zipf

HABITS = {
    "git status": "On branch main\nYour branch is up to date.\n\nnothing to commit, working tree clean\n",
    "git pull": "Already up to date.\n",
    "ls": "Makefile  README.md  docs  src  tests\n",
    "cd ..": "",
    "clear": "",
    "git add -A": "",
}
_SILENT = ("cd src/{0}", "vim src/{0}/{1}.py", "git add src/{0}.py", "mkdir -p {0}/{1}", "rm {0}_{1}.log")
_SILENT += ("git checkout -q {0}-{1}", "mv {0}.json {1}.json", 'git commit -qm "{s}"')
_PRINTING = {
    "code": ("cat src/{0}/{1}.py", "sed -n 1,80p src/{0}.ts", "head -40 src/{0}.rs"),
    "diff": ("git diff", "git diff src/{0}", "git show HEAD"),
    "commits": ("git log --oneline", "git log --stat src/{0}"),
    "listing": ("ls -la", "ls -l src/{0}", "find . -name '*{0}*'"),
    "matches": ("grep -rn {0} src", "rg {0}_{1}"),
    "tests": ("pytest", "pytest tests/test_{0}.py -k {1}", "cargo test {0}", "npm test", "go test ./{0}/..."),
    "build": ("make", "cargo build --release", "npm run build", "pip install {0}", "docker build -t {0} ."),
    "log": (
        "docker compose logs {0}",
        "kubectl logs deploy/{0} -n {1}",
        "python -m {0} --{1}",
        "tail {0}.log",
    ),
    "prose": ("cat docs/{0}.md", "{0} --help"),
}
_KINDS = [(genre, shape) for genre, shapes in _PRINTING.items() for shape in shapes]
# The command, its error, its exit code, and what cures it. With no cure, a file is edited.
_TROUBLES = (
    (
        "python -m {1}",
        'Traceback (most recent call last):\n  File "src/{1}/{2}.py", line 3, in <module>\n    import {0}\n'
        "ModuleNotFoundError: No module named '{0}'",
        1,
        "pip install {0}",
    ),
    ("make", "src/{2}.c:12:5: error: '{0}' undeclared (first use in this function)", 2, ""),
    ("make {1}", "{2}.o: undefined reference to `{0}_{1}'", 2, "sudo apt install lib{0}-dev"),
    ("cargo build", "error[E0425]: cannot find value `{0}` in this scope\n --> src/{2}.rs:41:9", 101, ""),
    ("npm run build", "Error: Cannot find module '{0}-{1}'", 1, "npm install {0}-{1}"),
    ("pytest", "FAILED tests/test_{2}.py::test_{1} - KeyError: '{0}'", 1, ""),
    ("./{1}.sh", "Error: connection to {0} refused during {2}", 1, "docker compose up -d {0}"),
    ("git push origin {0}", "error: src refspec {0} does not match any", 1, "git checkout -b {0}"),
    ("{0} {1}", "bash: {0}: command not found", 127, "sudo apt install {0}"),
)
_LARGEST_OUTPUT = 4_000_000


class Ran(NamedTuple):
    command: str
    output: str = ""
    exit_code: int = 0
    # Whether it tries the last failed command again.
    is_retry: bool = False


class Trouble(NamedTuple):
    command: str
    error: str
    exit_code: int
    cure: str


def troubles(vocabulary: Vocabulary, seed: int, scale: float) -> Zipf[Trouble]:
    chance, found = Random(seed), []
    for _ in range(max(20, round(12_000 * scale**0.7))):
        words = chance.sample(vocabulary.words.items[50:20_000], 3)
        command, error, exit_code, cure = chance.choice(_TROUBLES)
        found.append(Trouble(command.format(*words), error.format(*words), exit_code, cure.format(*words)))
    return Zipf(found, 10)


class Work:
    def __init__(self, seed: int, scale: float) -> None:
        self.chance, self.vocabulary = Random(seed), Vocabulary(seed, scale)
        self.texts = Texts(self.vocabulary, self.chance, scale)
        self._troubles = troubles(self.vocabulary, seed, scale)

    def topic(self) -> list[str]:
        return self.vocabulary.words.draw(self.chance, 12)

    def runs(self, topic: list[str]) -> Iterator[Ran]:
        """Without end."""
        chance, habits, last = self.chance, list(HABITS.items()), Ran("ls")
        while True:
            if (luck := chance.random()) < 0.2:
                yield Ran(*chance.choice(habits))
            elif luck < 0.37:
                shape = chance.choice(_SILENT)
                said = self.vocabulary.sentence(chance, topic, 6) if "{s}" in shape else ""
                yield Ran(shape.format(*chance.choices(topic, k=2), s=said))
            elif luck < 0.45:
                yield last
            elif luck < 0.49:
                yield from self._episode(topic)
            else:
                (genre, shape), words = chance.choice(_KINDS), chance.choices(topic, k=2)
                yield (last := Ran(shape.format(*words), self.texts.of(genre, self._size(), words[0])))

    def _size(self) -> int:
        if self.chance.random() < 1 / 2000:
            return min(round(30_000 * self.chance.paretovariate(1)), _LARGEST_OUTPUT)
        return 1 + round(self.chance.lognormvariate(5.3, 1.5))

    def _episode(self, topic: list[str]) -> Iterator[Ran]:
        chance, trouble = self.chance, self._troubles.one(self.chance)

        def progress() -> str:
            return self.texts.of("build", round(chance.lognormvariate(5, 1.2)), topic[0])

        for again in range(chance.choice((1, 1, 1, 2))):
            yield Ran(trouble.command, f"{progress()}{trouble.error}\n", trouble.exit_code, bool(again))
        if chance.random() < 0.75:
            yield Ran(trouble.cure, progress()) if trouble.cure else Ran(f"vim src/{topic[1]}.py")
            yield Ran(trouble.command, progress(), is_retry=True)
