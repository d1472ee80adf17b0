"""Starts the user's shell on a new terminal, as their own terminal would have."""

import fcntl
import os
import resource
import shutil
import signal
import termios

from ptyprocess import PtyProcess

from ..core.errors import MwError
from ..core.process import restore_default_signals
from .terminal import OuterTerminal


def users_shell() -> str:
    wanted = os.environ.get("SHELL")
    if not wanted:
        import pwd

        try:
            wanted = pwd.getpwuid(os.getuid()).pw_shell
        except KeyError:
            pass
    found = shutil.which(wanted or "/bin/sh")
    if found is None:
        raise MwError(f"cannot run {wanted}, the shell that SHELL names")
    return os.path.abspath(found)


def spawn(program: str, argv: list[str], environment: dict[str, str], outer: OuterTerminal) -> PtyProcess:
    window, limits = outer.window(), resource.getrlimit(resource.RLIMIT_NOFILE)

    def in_child() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        restore_default_signals()
        signal.set_wakeup_fd(-1)
        if outer.modes is not None:
            termios.tcsetattr(0, termios.TCSANOW, outer.modes)
        fcntl.ioctl(0, termios.TIOCSWINSZ, window)
        inner = os.ttyname(0)
        # GPG_TTY and the like: a program that opened the outer terminal would compete with us for keys.
        environment.update({name: inner for name, value in environment.items() if outer.name == value != ""})
        environment["MW_TTY"] = inner
        # ptyprocess would overwrite argv[0], and a login shell is known by the dash in it.
        os.execve(program, argv, environment)

    inherited = [descriptor for descriptor in map(int, os.listdir("/dev/fd")) if _is_inheritable(descriptor)]
    # ptyprocess closes every descriptor up to the limit, one by one where the system makes it.
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[0], max([*inherited, 200]) + 56), limits[1]))
    try:
        rows, columns = memoryview(window).cast("H")[:2]
        return PtyProcess.spawn(
            [program], preexec_fn=in_child, dimensions=(rows, columns), pass_fds=inherited
        )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def _is_inheritable(descriptor: int) -> bool:
    try:
        return descriptor > 2 and os.get_inheritable(descriptor)
    except OSError:
        return False
