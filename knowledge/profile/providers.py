"""Where sync clients keep their folders."""

from pathlib import Path

import msgspec

from ...core.errors import UsageError, did_you_mean

_CLOUD = "Library/CloudStorage"
# A title, and patterns below the home directory. The first that exists wins.
PROVIDERS = {
    "onedrive": ("OneDrive", "OneDrive", f"{_CLOUD}/OneDrive-Personal", f"{_CLOUD}/OneDrive*", "onedrive"),
    "icloud": ("iCloud Drive", "Library/Mobile Documents/com~apple~CloudDocs", "iCloudDrive"),
    "gdrive": (
        *("Google Drive", f"{_CLOUD}/GoogleDrive*/My Drive", "Google Drive/My Drive", "Google Drive"),
        *("GoogleDrive", "google-drive", "gdrive"),
    ),
    "dropbox": ("Dropbox", f"{_CLOUD}/Dropbox", f"{_CLOUD}/Dropbox*", "Dropbox", "Dropbox (*)"),
    "custom": ("Custom path",),
}


class Provider(msgspec.Struct):
    name: str
    title: str
    # None if it was not found.
    path: str | None
    active: bool


def providers(active: str = "", sync_root: str = "") -> list[Provider]:
    return [
        Provider(name, title, (name == active and sync_root) or _detected(patterns), name == active)
        for name, (title, *patterns) in PROVIDERS.items()
    ]


def provider_named(word: str) -> Provider:
    wanted = "".join(filter(str.isalpha, word.lower()))
    for provider in providers():
        if wanted in (provider.name, provider.title.lower().replace(" ", "")):
            return provider
    raise UsageError(
        f"the provider is one of {', '.join(PROVIDERS)}, not {word[:20]!r}" + did_you_mean(word, PROVIDERS)
    )


def folder_in(sync_root: Path) -> Path:
    """The names are memsync's, so that its users keep their file."""
    hidden, shown = sync_root / ".claude-memory", sync_root / "claude-memory"
    is_icloud = {"com~apple~CloudDocs", "iCloudDrive"} & set(sync_root.parts)
    return shown if not hidden.exists() and (is_icloud or shown.exists()) else hidden


def _detected(patterns: list[str]) -> str | None:
    for pattern in patterns:
        try:
            for path in filter(Path.is_dir, sorted(Path.home().glob(pattern))):
                return str(path)
        except OSError:  # a mount whose client is not running
            continue
    return None
