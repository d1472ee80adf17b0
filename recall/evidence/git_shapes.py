"""The ways git commonly fails, by its English messages. The first shape that matches wins."""

from typing import NamedTuple


class Shape(NamedTuple):
    name: str
    # Matches within one line of output.
    pattern: str
    what: str
    why: str
    # No step may lose work.
    steps: tuple[str, ...]
    # A lesson with one of these is about this shape.
    words: tuple[str, ...]


SHAPES = (
    Shape(
        "host-key",
        r"^Host key verification failed",
        "SSH does not trust the server's host key.",
        "The host is not in known_hosts yet, or its key has changed.",
        (
            "ssh -T git@HOST  # compare the fingerprint with the one that the host publishes",
            "ssh-keygen -R HOST  # only if the host has announced a new key",
        ),
        ("host key", "known_hosts"),
    ),
    Shape(
        "ssh-auth",
        r"Permission denied \((?:publickey|password|keyboard-interactive)",
        "SSH authentication failed.",
        "The server accepted none of your keys: none is loaded, or your account there does not have it.",
        (
            "ssh-add -l  # is a key loaded? If not: ssh-add ~/.ssh/id_ed25519",
            "ssh -T git@HOST  # if it still fails, add the public key to your account",
        ),
        ("publickey", "ssh-add", "ssh key"),
    ),
    Shape(
        "https-auth",
        r"^fatal: (?:Authentication failed for|could not read (?:Username|Password) for)",
        "HTTPS authentication failed.",
        "The credentials are missing, wrong or expired. Most hosts want a token in place of a password.",
        (
            "git config --show-origin --get-all credential.helper  # renew the token that is stored there",
            "git remote set-url origin git@HOST:OWNER/REPO.git  # or use SSH",
        ),
        ("authentication failed", "credential.helper", "access token"),
    ),
    Shape(
        "network",
        r"^(?:fatal: unable to access .*(?:Could not resolve|Failed to connect|timed out)"
        r"|ssh: (?:Could not resolve hostname|connect to host))",
        "The remote could not be reached.",
        "The address is wrong, or the network, a VPN or a proxy is in the way.",
        ("git remote -v  # check the address", "git config --get http.proxy  # and the proxy"),
        ("could not resolve", "http.proxy"),
    ),
    Shape(
        "no-remote",
        r"does not appear to be a git repository|^(?:ERROR|remote): Repository not found"
        r"|^fatal: (?:repository '.*' (?:not found|does not exist)|No configured push destination)",
        "There is no such remote repository.",
        "The remote is not set up, its address is wrong, or your account may not see it.",
        ("git remote -v", "git remote add origin URL  # or: git remote set-url origin URL"),
        ("repository not found", "remote set-url", "remote add"),
    ),
    Shape(
        "push-declined",
        r"^ ! \[remote rejected\]",
        "The server refused the push.",
        "A hook or a rule of its own, such as a protected branch, said no. The `remote:` lines say which.",
        ("git push origin HEAD:refs/heads/NEW-BRANCH  # if the branch is protected",),
        ("remote rejected", "protected branch", "pre-receive"),
    ),
    Shape(
        "stale-lease",
        r"^ ! \[rejected\] .*\(stale info\)",
        "The forced push was stopped by its lease.",
        "The remote branch has moved since you last fetched it.",
        ("git fetch", "git log HEAD..@{upstream}  # what a forced push would now discard"),
        ("stale info", "force-with-lease"),
    ),
    Shape(
        "push-rejected",
        r"^ ! \[rejected\] .*\((?:fetch first|non-fast-forward)\)|Updates were rejected because (?:the tip|"
        r"the remote contains|a pushed branch)",
        "The push was rejected as non-fast-forward.",
        "The remote branch has commits that yours does not.",
        (
            "git pull --rebase",
            "git push",
            "# If you rewrote your own branch on purpose, use only: git push --force-with-lease",
        ),
        ("non-fast-forward", "push rejected", "fetch first", "pull --rebase"),
    ),
    Shape(
        "merge-conflict",
        r"^CONFLICT \(|^Automatic merge failed|^error: could not (?:apply|revert) ",
        "There is a merge conflict.",
        "Both sides changed the same lines or files, and git cannot choose.",
        (
            "git status  # lists the conflicts; edit each file and remove the markers",
            "git add FILE",
            "git {operation} --continue  # or go back: git {operation} --abort",
        ),
        ("merge conflict", "conflict markers", "rebase conflict"),
    ),
    Shape(
        "unfinished",
        r"because you have unmerged files|You have not concluded your|resolve your current index first"
        r"|there is already a rebase-(?:merge|apply) directory",
        "An earlier merge, rebase or cherry-pick is unfinished.",
        "Git starts nothing new until that one is completed or abandoned.",
        ("git status  # says which, and gives its --continue and --abort commands",),
        ("unmerged files", "merge_head"),
    ),
    Shape(
        "untracked-in-the-way",
        r"untracked working tree files? .*would be (?:overwritten|removed)",
        "Untracked files are in the way.",
        "The other commit has files with the same names.",
        ("git stash --include-untracked  # or move them elsewhere", "# Run the command again."),
        ("untracked",),
    ),
    Shape(
        "dirty-tree",
        r"Your local changes .*would be overwritten|: (?:You have unstaged|Your index contains uncommitted) "
        r"changes|^error: your local changes would be overwritten",
        "Uncommitted changes block the operation.",
        "It would overwrite work in the working tree that is not committed.",
        ("git stash  # or commit the changes", "# Run the command again.", "git stash pop"),
        ("would be overwritten", "git stash", "dirty working tree", "unstaged changes"),
    ),
    Shape(
        "unrelated-histories",
        r"refusing to merge unrelated histories",
        "The two histories are unrelated.",
        "They share no commit. Usually both sides were initialised separately, or the remote is wrong.",
        (
            "git remote -v  # make sure that it is the right repository",
            "git pull --no-rebase --allow-unrelated-histories  # `git merge` takes the last option too",
        ),
        ("unrelated histories", "unrelated-histories"),
    ),
    Shape(
        "diverged",
        r"Need to specify how to reconcile divergent|Not possible to fast-forward|' have diverged",
        "The branches have diverged.",
        "Each has commits that the other lacks, so neither can be fast-forwarded.",
        ("git pull --rebase  # or, for a merge commit: git pull --no-rebase",),
        ("diverge",),
    ),
    Shape(
        "no-upstream",
        r"has no upstream branch|There is no tracking information",
        "The branch has no upstream.",
        "Git does not know which remote branch it belongs with.",
        (
            "git push --set-upstream origin HEAD  # to publish it",
            "git branch --set-upstream-to=origin/BRANCH  # if it is there already",
        ),
        ("no upstream", "set-upstream", "autosetupremote"),
    ),
    Shape(
        "detached-head",
        r"You are not currently on a branch",
        "HEAD is detached.",
        "A commit is checked out, not a branch.",
        ("git switch -c NEW-BRANCH  # keeps the commits that you made here",),
        ("detached head",),
    ),
    Shape(
        "locked",
        r"Unable to create '.*\.lock': File exists",
        "The repository is locked.",
        "Another git process is running, or one crashed and left its lock file.",
        ("pgrep -l git  # wait for these", "rm LOCK-FILE  # the one named above, only if none is running"),
        ("index.lock",),
    ),
    Shape(
        "no-identity",
        r"Please tell me who you are|^(?:Author|Committer) identity unknown",
        "Git does not know who you are.",
        "A commit needs a name and an email address.",
        ('git config --global user.name "NAME"', "git config --global user.email EMAIL"),
        ("user.email", "identity unknown"),
    ),
    Shape(
        "dubious-ownership",
        r"detected dubious ownership|^fatal: unsafe repository",
        "The repository belongs to another user.",
        "Git will not run another user's hooks and settings.",
        ("git config --global --add safe.directory PATH  # only if you trust its owner",),
        ("dubious ownership", "safe.directory"),
    ),
    Shape(
        "not-a-repository",
        r"^fatal: not a git repository",
        "This is not a git repository.",
        "Neither the directory nor any above it has a .git.",
        ("cd REPOSITORY  # or start one here: git init",),
        ("not a git repository",),
    ),
    Shape(
        "unknown-name",
        r"pathspec '.*' did not match|^error: src refspec .* does not match any|^fatal: invalid reference"
        r"|unknown revision or path|couldn't find remote ref|not something we can merge",
        "Git knows no branch, commit or file of that name.",
        "It is misspelt, has not been fetched, or has no commit yet.",
        ("git fetch", "git branch --all  # for a file: git status"),
        ("pathspec", "refspec"),
    ),
    Shape(
        "unmerged-branch",
        r"branch '.*' is not fully merged",
        "The branch was not deleted.",
        "It has commits that are not merged. A squashed or rebased merge looks the same.",
        (
            "git log HEAD..BRANCH  # what would be lost",
            "git branch -D BRANCH  # only if none of it is needed",
        ),
        ("not fully merged",),
    ),
)
