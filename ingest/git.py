"""Running git so that nothing is written or fetched, and none of a repository's configured programs run."""

import os
import subprocess
import time

from ..core.errors import MwError

_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    "protocol.allow": "never",
}
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}


class OutOfReachError(MwError):
    """The time is up, or git cannot read the repository."""


class Git:
    """A command that shows a diff or blames also needs --no-textconv. Output is piped, so no pager runs."""

    def __init__(self, root: str, seconds: float) -> None:
        self.root, self._deadline = root, time.monotonic() + seconds
        self._settings = dict(_SETTINGS)

    def disable_filters(self) -> bool:
        """For the commands that read working files. Returns whether the config names any."""
        keys = self.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        for driver in (key.rpartition(".")[0] for key in keys):
            self._settings |= {f"{driver}.clean": "", f"{driver}.process": "", f"{driver}.required": "false"}
        return bool(keys)

    def hooks_directory(self) -> str:
        settings = {key: value for key, value in self._settings.items() if key != "core.hooksPath"}
        found = self._run(("rev-parse", "--git-path", "hooks"), b"", settings)
        return os.path.normpath(os.path.join(self.root, os.fsdecode(found).removesuffix("\n")))

    def ignored_or_filtered(self, paths: list[str], *, has_filters: bool = True) -> set[str]:
        """Those that git ignores, and those that it passes through a filter such as git-crypt."""

        def ask(some: list[str], *arguments: str) -> list[str]:
            given = b"".join(b"./%s\0" % os.fsencode(path) for path in some)
            return self.names(*arguments, "-z", "--stdin", given=given) if some else []

        found = {name.removeprefix("./") for name in ask(paths, "check-ignore", "--no-index")}
        rest = [path for path in paths if path not in found] if has_filters else []
        filters = ask(rest, "check-attr", "filter")[2::3]
        return found | {path for path, name in zip(rest, filters, strict=True) if name != "unspecified"}

    def names(self, *arguments: str, given: bytes = b"") -> list[str]:
        return os.fsdecode(self(*arguments, given=given)).split("\0")[:-1]

    def __call__(self, *arguments: str, given: bytes = b"") -> bytes:
        return self._run(arguments, given, self._settings)

    def time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfReachError(f"git takes too long in {self.root}")
        return left

    def _run(self, arguments: tuple[str, ...], given: bytes, settings: dict[str, str]) -> bytes:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= _ENVIRONMENT | {"GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            done = subprocess.run(
                ["git", "-C", self.root, *arguments],
                input=given,
                capture_output=True,
                env=environment,
                timeout=self.time_left(),
            )
        except subprocess.TimeoutExpired as error:
            raise OutOfReachError(f"git takes too long in {self.root}") from error
        except OSError as error:
            raise OutOfReachError(f"cannot run git: {error.strerror}") from error
        # 1 means that nothing matched.
        if done.returncode not in (0, 1):
            reason = done.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: ")
            raise OutOfReachError(f"git says: {reason[:300]}")
        return done.stdout
