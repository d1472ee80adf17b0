"""A pull request as a digest, fetched by the user's own `gh`. Nothing is saved."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress

import msgspec

from ...core.errors import MwError, UsageError
from ...core.paths import DataDir
from .digest import Digest, Draft

_LARGEST_REPLY = 16 << 20
# These would put colours or traces into the reply.
_UNWANTED_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_WAITING = ("", "EXPECTED", "PENDING")


class _Reply(msgspec.Struct, rename="camel"):
    """gh gives an empty string or null for what is not set."""


class _Author(_Reply):
    login: str = ""


class _Check(_Reply):
    """A check run, or with `context` a classic commit status."""

    name: str = ""
    workflow_name: str = ""
    status: str = ""
    conclusion: str | None = ""
    details_url: str | None = ""
    context: str = ""
    state: str = ""
    target_url: str | None = ""


class _Remark(_Reply):
    author: _Author | None = None
    body: str = ""
    # Of a review.
    state: str = ""
    is_minimized: bool = False


class _File(_Reply):
    path: str
    additions: int = 0
    deletions: int = 0


class _PullRequest(_Reply):
    number: int
    title: str = ""
    url: str = ""
    state: str = ""
    is_draft: bool = False
    author: _Author | None = None
    base_ref_name: str = ""
    head_ref_name: str = ""
    mergeable: str = ""
    review_decision: str | None = ""
    body: str = ""
    changed_files: int = 0
    status_check_rollup: list[_Check] | None = None
    reviews: list[_Remark] | None = None
    comments: list[_Remark] | None = None
    files: list[_File] | None = None


FIELDS = [field.encode_name for field in msgspec.structs.fields(_PullRequest)]


def pull_request_digest(
    data: DataDir, selector: str, *, repository: str | None = None, seconds: float = 30, budget: int
) -> Digest:
    """`selector` is a number, URL or branch. Failed checks and reviews get the budget first."""
    selector = selector.strip()
    if not selector or selector.startswith("-") or not selector.isprintable():
        raise UsageError(f"{selector[:40]!r} is not a pull request's number, URL or branch")
    draft = Draft(data, budget)
    options = [f"--repo={repository}"] if repository else []
    status, reply, complaint = _gh(
        ["pr", "view", "--json", ",".join(FIELDS), *options, "--", selector], seconds
    )
    if status:
        reason = " ".join(draft.redacted(complaint.decode(errors="replace")).split())[:300]
        raise MwError(f"gh failed: {reason or f'exit {status}'}")
    try:
        request = msgspec.json.decode(reply.decode(errors="replace"), type=_PullRequest)
    except msgspec.DecodeError as error:
        raise MwError(f"gh did not describe a pull request: {error}") from error
    _add_summary(draft, request)
    _add_checks(draft, request.status_check_rollup or [])
    _add_remarks(draft, "Review", request.reviews or [], 1.5)
    _add_remarks(draft, "Comment", request.comments or [], 6)
    if request.files:
        files = "\n".join(f"{each.path} +{each.additions} -{each.deletions}" for each in request.files)
        draft.quote(
            draft.section(f"Changed files: {request.changed_files or len(request.files)}"), "", files, 5
        )
    return draft.finish(f"Pull request {request.number}", more="`gh pr view` prints the rest.")


def _add_summary(draft: Draft, request: _PullRequest) -> None:
    section = draft.section("Summary")
    states = [request.state, request.is_draft and "DRAFT", request.review_decision]
    states.append(request.mergeable == "CONFLICTING" and request.mergeable)
    draft.quote(section, "title", request.title, 0)
    draft.quote(section, "state", ", ".join(filter(None, states)), 0)
    draft.quote(section, "url", request.url, 1)
    draft.quote(section, "author", request.author and request.author.login, 1)
    draft.quote(section, "branches", f"{request.head_ref_name} into {request.base_ref_name}", 1)
    draft.quote(section, "", request.body, 3)


def _add_checks(draft: Draft, checks: list[_Check]) -> None:
    groups: dict[str, list[str]] = {"failed": [], "pending": [], "passed": []}
    for check in checks:
        outcome = check.conclusion or check.state
        group = "passed" if outcome in _PASSED else "pending" if outcome in _WAITING else "failed"
        name = " / ".join(filter(None, (check.workflow_name, check.name, check.context)))
        link = (check.details_url or check.target_url or "") if group == "failed" else ""
        groups[group].append(f"{name}: {outcome or check.status} {link}")
    if checks:
        section = draft.section(
            f"Checks: {', '.join(f'{len(rows)} {name}' for name, rows in groups.items())}"
        )
        for (name, rows), rank in zip(groups.items(), (0.5, 2, 8), strict=True):
            draft.quote(section, name, "\n".join(rows), rank)


def _add_remarks(draft: Draft, kind: str, remarks: list[_Remark], rank: float) -> None:
    # A review with neither words nor verdict only carries comments on lines, which gh does not give.
    remarks = [each for each in remarks if not each.is_minimized and (each.body or each.state != "COMMENTED")]
    for number, remark in enumerate(remarks, 1):
        own_rank = rank + (len(remarks) - number) / 2 + 2 * (remark.state != "CHANGES_REQUESTED")
        section = draft.section(f"{kind} {number} of {len(remarks)}")
        draft.quote(
            section, "by", f"{remark.author.login if remark.author else 'ghost'} {remark.state}", own_rank
        )
        draft.quote(section, "", remark.body, own_rank)


def _gh(arguments: list[str], seconds: float) -> tuple[int, bytes, bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _UNWANTED_VARIABLES}
    environment |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
    try:
        child = subprocess.Popen(
            ["gh", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise MwError("this needs GitHub's `gh`, which is not on the PATH") from None
    with child:
        try:
            return _collect(child, time.monotonic() + seconds)
        except subprocess.TimeoutExpired:
            raise MwError(f"gh did not answer within {seconds:g} s") from None
        finally:
            if child.returncode is None:
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)


def _collect(child: "subprocess.Popen[bytes]", deadline: float) -> tuple[int, bytes, bytes]:
    assert child.stdout and child.stderr
    texts = {child.stdout.fileno(): bytearray(), child.stderr.fileno(): bytearray()}
    unfinished = list(texts)
    while unfinished:
        if (left := deadline - time.monotonic()) <= 0:
            raise subprocess.TimeoutExpired("gh", 0)
        for pipe in select.select(unfinished, (), (), left)[0]:
            texts[pipe] += (piece := os.read(pipe, 1 << 16))
            if not piece:
                unfinished.remove(pipe)
            if len(texts[pipe]) > _LARGEST_REPLY:
                raise MwError(f"gh printed more than {_LARGEST_REPLY >> 20} MiB")
    reply, complaint = map(bytes, texts.values())
    return child.wait(deadline - time.monotonic()), reply, complaint
