"""What a check reports."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct):
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None
    check: str = ""
    # The heading that it stands under, after the first.
    section: str = ""


def fine(detail: str) -> Finding:
    return Finding("ok", detail)


def warning(detail: str, fix: str) -> Finding:
    """Recording works, but not as well as it could."""
    return Finding("warning", detail, fix)


def failed(detail: str, fix: str) -> Finding:
    return Finding("failed", detail, fix)


def named(check: str, finding: Finding, section: str = "") -> Finding:
    return msgspec.structs.replace(finding, check=check, section=section)
