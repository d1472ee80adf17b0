"""The one project that is really on the disk: a small git repository of Python."""

import os
import subprocess
from pathlib import Path

from .work import Work

_FUNCTIONS = 8


def git(root: Path, *arguments: str, given: str = "") -> str:
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}
    argv = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
    return subprocess.run(
        argv, cwd=root, env=environment, input=given, capture_output=True, text=True, check=True
    ).stdout


def create(work: Work, root: Path, commits: int, start: int, end: int) -> None:
    """Each commit adds a function, which calls earlier ones."""
    chance, files, functions, stream = work.chance, {}, [], []
    for number in range(commits):
        topic = work.topic()
        if number % _FUNCTIONS == 0:
            files[f"{topic[0]}{number}"] = ""
        module, name = chance.choice(list(files)), f"{topic[1]}_{topic[2]}"
        called = chance.sample(functions, min(3, len(functions)))
        body = "".join(f"    from {home} import {other}\n    {other}(value)\n" for home, other in called)
        files[module] += f"def {name}(value):\n{body}    return value\n\n\n"
        functions.append((module, name))
        subject = work.vocabulary.sentence(chance, topic, 6).capitalize()
        stream += (
            "commit refs/heads/main",
            f"committer Dev <dev@example.com> {(start + (end - start) * number // commits) // 1000} +0000",
            f"data {len(subject)}\n{subject}",
            f"M 100644 inline src/{module}.py\ndata {len(files[module])}\n{files[module]}",
        )
    root.mkdir(parents=True)
    git(root, "init", "-q", "-b", "main")
    git(root, "remote", "add", "origin", f"https://example.com/dev/{root.name}.git")
    git(root, "fast-import", "--quiet", given="\n".join(stream))
    git(root, "reset", "-q", "--hard")
