"""Regular expressions in RE2, which runs in linear time whatever the pattern."""

from typing import Any

import re2

from .errors import MwError


def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.max_mem = 32 << 20
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


def compile_user_pattern(pattern: str) -> Any:
    try:
        return compile_pattern(f"(?m){pattern}")
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")
        raise MwError(f"the redact pattern {pattern!r} is not valid: {reason}") from error
