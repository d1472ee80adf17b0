"""Fuzzes the parsers, one target after another. See README.md."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from hashlib import sha1
from pathlib import Path

import mutation
import samples

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# Of CPU time, for one input.
_LONGEST_SECONDS = 4
_SMALL, _LARGE = 4_000, 40_000


class TooSlow(BaseException):
    """No `except Exception` in the product may swallow it."""


class Campaign:
    """One target. A finding does not end it: the first input for each place in the code is kept."""

    def __init__(self, name, directory, seconds):
        import targets

        self.name, self.target, self.corpus = name, targets.TARGETS[name], directory / name
        self.findings, self.seen, self.executions = directory / "findings", set(), 0
        # Building the demo takes longer than an input may.
        if name in ("queries", "requests"):
            targets.answerer()
        elif name == "notes":
            targets.template(filled=True)
        self.deadline = time.process_time() + seconds
        for number, content in enumerate(targets.OWN_SAMPLES.get(name, list)()):
            self.corpus.mkdir(exist_ok=True)
            (self.corpus / f"own-{number}").write_bytes(content)
        signal.signal(signal.SIGPROF, self._interrupt)

    def execute(self, sample):
        """Returns the CPU time that it took."""
        started, self.executions = time.process_time(), self.executions + 1
        if started > self.deadline:
            print(f"{self.name}: {self.executions:,} executions, {len(self.seen)} findings", flush=True)
            os._exit(bool(self.seen))
        signal.setitimer(signal.ITIMER_PROF, _LONGEST_SECONDS, _LONGEST_SECONDS)
        try:
            self.target(sample)
        except (Exception, TooSlow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [
                each for each in frames if "site-packages" not in each.filename and str(ROOT) in each.filename
            ]
            place = [each for each in ours if each.filename != __file__][-1]
            kind = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            self.note(kind + f" {str(error)[:70]}" * isinstance(error, AssertionError), sample)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        return time.process_time() - started

    def note(self, kind, sample):
        if kind not in self.seen:
            self.seen.add(kind)
            self.findings.mkdir(exist_ok=True)
            path = self.findings / f"{self.name}-{sha1(kind.encode()).hexdigest()[:6]}"
            path.write_bytes(sample)
            print(f"  {path}: {kind!r}", flush=True)

    def fuzz(self):
        import atheris

        def mutate(sample, largest, seed):
            label, _, content = sample.partition(b"\n")
            changed = mutation.mutated(
                content, random.Random(seed), lambda it: atheris.Mutate(it, len(it) + 32)
            )
            return (label + b"\n" + changed)[:largest]

        def execute(sample):
            # libFuzzer begins with an empty input, which has no label.
            if b"\n" in sample:
                self.execute(sample)

        options = [sys.argv[0], str(self.corpus), f"-max_len={2 * samples.LARGEST}", "-len_control=0"]
        options += ["-cross_over=0", f"-artifact_prefix={self.corpus.parent}/{self.name}-"]
        atheris.Setup(options, execute, custom_mutator=mutate)
        atheris.Fuzz()

    def measure_growth(self):
        paths, chance = sorted(self.corpus.iterdir()), random.Random()
        while True:
            label, _, content = chance.choice(paths).read_bytes().partition(b"\n")
            of_size = mutation.stretched(content, chance)
            small, large = (label + b"\n" + of_size(size) for size in (_SMALL, _LARGE))
            # The first time may include loading a library.
            if self.execute(large) > 0.2 and (seconds := self.execute(large)) > max(
                0.2, 25 * self.execute(small)
            ):
                self.note(f"{seconds:.1f} s, growing faster than its input", large)

    def _interrupt(self, _, frame):
        # Instrumenting a module as it is imported is slow, and no fault of the input.
        if not any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
            raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="all, if none is named")
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for each target")
    parser.add_argument(
        "--directory", type=Path, default=Path(tempfile.gettempdir(), f"mw-fuzz-{os.getuid()}")
    )
    parser.add_argument(
        "--growth", action="store_true", help="look for time that grows faster than the input"
    )
    parser.add_argument("--replay", type=Path, help="run one finding, and show its traceback")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.path.append(str(HERE.parent))
    if options.inside:
        return _inside(options)
    directory = options.directory.resolve()
    directory.mkdir(0o700, exist_ok=True)
    if not (directory / "hooks").exists():
        tests = [str(HERE.parent / each) for each in samples.TESTS.split()]
        environment = os.environ | {"FUZZ_DIR": str(directory), "PYTHONPATH": str(HERE)}
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "samples", *tests], env=environment)
    import targets

    names = [options.replay.name.partition("-")[0]] if options.replay else options.targets or targets.TARGETS
    return max(_start(name, options, directory) for name in names)


def _start(name, options, directory):
    # With no PATH, no input can start ssh or git.
    with tempfile.TemporaryDirectory(prefix="mwf") as home, open(directory / f"{name}.log", "wb") as log:
        environment = {"HOME": home, "PATH": home, "MEMORYWHALE_DATA_DIR": f"{home}/data", "LANG": "C.UTF-8"}
        environment |= {"MEMORYWHALE_NO_DAEMON": "1", "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, __file__, f"--inside={name}", f"--directory={directory}"]
        command += [f"--seconds={options.seconds}", *["--growth"] * options.growth]
        command += [f"--replay={options.replay.resolve()}"] if options.replay else []
        errors = None if options.replay else log
        status = subprocess.run(command, env=environment, cwd=home, stdin=subprocess.DEVNULL, stderr=errors)
    if status.returncode not in (0, 1):
        print(f"{name}: ended with status {status.returncode}; see {log.name}")
    return abs(status.returncode)


def _inside(options):
    # The product pauses to let other processes have the store, and there are none.
    time.sleep = lambda seconds: None
    os.fsync = lambda descriptor: None
    if options.replay:
        import targets

        return targets.TARGETS[options.inside](options.replay.read_bytes())
    if options.growth:
        return Campaign(options.inside, options.directory, options.seconds).measure_growth()
    import atheris

    with atheris.instrument_imports(include=["memorywhale"]):
        return Campaign(options.inside, options.directory, options.seconds).fuzz()


if __name__ == "__main__":
    sys.exit(main())
